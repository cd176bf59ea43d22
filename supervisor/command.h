/* What the person can tell a live session, each a row in a table. */

/* The handler of UI_COMMAND. It answers with SUP_COMMAND_DONE. */
bool command_on_message(void *context, struct msg *msg);
