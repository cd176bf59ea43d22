/* What the person can tell a live session, each a row in a table. */

/* Sets what the present command tells the person. Its value is true. */
#define command_succeed(...) ((command_reply = temp_text(__VA_ARGS__)) != NULL)

extern const char *command_reply;

/* The handler of UI_COMMAND. It answers with SUP_COMMAND_DONE. */
bool command_on_message(void *context, struct msg *msg);
