/* Has a kigi-parse that reads nothing else take permission rules and command lines apart. */

/* Fills a zeroed script, or returns false. The process starts with the first text. */
bool splitter_split(const char *text, struct shell_script *script);
/* Appends the pairs of a PARSE_RULE. No process that has read a command reads a rule. */
void splitter_read_rule(const char *text, bool restricts, struct strv *parts);
void splitter_stop(void);
