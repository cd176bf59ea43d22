/* Copying Claude Code's permission rules and MCP servers into config.toml, after asking. */

bool import_command(const struct strv *words, char **reply);
int import_subcommand(void);
