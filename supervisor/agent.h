/* The agent process and its turns. */

/* Starts it from the journal, with the rules, the sandbox and the model. */
void agent_start(void);
void agent_stop(void);
void agent_prompt(struct bytes blocks);
void agent_cancel(void);
struct chan *agent_chan(void);
bool agent_is_busy(void);
void agent_send_rules(const char *path, struct bytes text);
void agent_send_sandbox(void);
void agent_send_request(const char *verb, struct bytes data);
/* Connects it to the chosen model through a new uplink. */
void agent_send_model(void);
