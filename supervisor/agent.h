/* The agent process and its turns. */

extern struct child agent;

/* Starts it from the journal, with the rules, the sandbox and the model. */
void agent_start(void);
void agent_stop(void);
/* The handlers of UI_PROMPT and UI_CANCEL. The latter uses neither argument. */
void agent_on_prompt(void *context, struct msg *msg);
void agent_cancel(void *context, struct msg *msg);
bool agent_is_busy(void);
void agent_send_rules(const char *path, struct bytes text);
void agent_send_sandbox(void);
void agent_send_request(const char *verb, struct bytes data);
