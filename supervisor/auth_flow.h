/* Obtaining one token: a kigi-login, with the listener, uplinks or command that it needs. */

struct flow;

/* Gets an entry for auth.json, or else the cause. The flow is still its owner's to stop. */
typedef void flow_done(void *context, const struct strv *entry, const char *cause);

/*
 * method is one of SUP_LOGIN. model is from provider_resolve(), and old is the entry to renew or
 * NULL. All three must outlive the flow.
 */
struct flow *flow_start(const char *method, const struct strv *model, const struct strv *old,
    flow_done *done, void *context);
/* Passes on what the person pasted, if the flow asked for it. Accepts NULL. */
void flow_give_secret(struct flow *flow, const char *secret);
/* Lets the flow go on for a moment without the event loop. */
void flow_advance(struct flow *flow);
/* Ends whatever is still running, frees the flow if there is one, and leaves NULL. */
void flow_stop(struct flow **slot);
