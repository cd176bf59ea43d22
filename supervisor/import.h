/* Copying Claude Code's permission rules and MCP servers into config.toml, after asking. */

bool import_command(const struct strv *words);
void import_subcommand(void);
