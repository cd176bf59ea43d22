/* Changing a config.toml, through the parser. */

/* For each setting: setting, source, section, origin and, if it is trusted, value and detail. */
struct strv *revise_list(unsigned origins, const char *pattern);
/* Changes the user's file. key and values are as in SUP_EDIT_SETTING. */
bool revise_own(const char *const *key, const char *const *values);
/* Carries out the words of `mcp add` or `mcp remove`, in the user's file or the project's. */
bool revise_servers(const char *const *words);
