/* Changing a config.toml, through the parser. key and values are as in SUP_EDIT_SETTING. */

/* Appends setting, source, section, origin and, if it is trusted, value and the detail, for each.
 */
void revise_list(unsigned origins, const char *pattern, struct strv *pairs);
/* The new text of a file, or with a NULL file of the user's own. NULL if there is none. */
char *revise_text(const char *file, const char *text, const char *const *key,
    const char *const *values, char **cause);
/* Makes text the user's config.toml. Fails for NULL, leaving the cause as it is. */
bool revise_save(const char *text, char **cause);
/* Carries out the words of `mcp add` or `mcp remove`, in the user's file or the project's. */
bool revise_servers(const char *const *words, char **cause);
