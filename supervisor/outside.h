/* One exact command outside the sandbox, which only the person can allow. */

/*
 * Calls answered now or later, with the choice once, always, remembered or no.
 * ui_withdraw(context) drops the question.
 */
void outside_ask(const char *command, ui_answered *answered, void *context);
/* Records the choice. Unless it is no, returns an unconfined cell for the caller to free. */
struct cell *outside_open(const char *command, const char *choice, char **cause);
