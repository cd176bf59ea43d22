/* Schedules that outlast a session. They speak in later ones, so the person approves each. */

/* Sends SUP_SCHEDULES. */
void durable_announce(void);
/* The handler of AGENT_SCHEDULE. */
bool durable_on_request(void *context, struct msg *msg);
