/* The flags of the command line. */

/* Fills launch.flags, and launch.operands with all the other words. */
void options_parse(int argc, char **argv);
/* Whether word may stand for a form such as a|b|c. Without a choice, any word may. */
bool options_allow(const char *form, const char *word);
