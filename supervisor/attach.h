/* The leader's client: it finds or starts the leader, and relays between it and a front end. */

/* A connection that has said hello (see CLIENT_HELLO), or -1. */
int attach_dial(const char *verb, const struct strv *flags);
/* Relays for the front end until the leader's side ends, and exits. */
_Noreturn void attach_run(const char *verb);
/* Takes what a front end sends meanwhile. */
bool attach_on_message(void *context, struct msg *msg);
/* A value from the last SUP_STATUS of the attached session, or NULL. */
const char *attach_status(const char *name);

/* Subcommands. */
void attach_leader(void);
void attach_dashboard(void);
