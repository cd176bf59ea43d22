/* Has a kigi-parse that reads nothing else take command lines apart, for the permission rules. */

/* Fills a zeroed script, or returns false. The process starts with the first text. */
bool splitter_split(const char *text, struct shell_script *script);
void splitter_stop(void);
