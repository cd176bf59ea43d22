/* Which model a session talks to, where, and with which key. */

#define MODEL_EFFORTS "none|minimal|low|medium|high|xhigh|max"

/* By -m, then the resumed session's (which may be NULL), then the default. Having none is fatal. */
void model_choose(const char *resumed);
/* name may be NULL for the default. On failure the model is unchanged. */
bool model_switch(const char *name);
/* The name that -m would take for it. */
const char *model_name(void);
/* Pairs: model, effort, context_window. */
struct strv *model_status(void);
/* The handler of AGENT_PICKED. */
bool model_on_picked(void *context, struct msg *msg);
/* Starts an uplink and sends SUP_MODEL, and does so again if the uplink dies. */
void model_connect(struct chan *client);
void model_disconnect(void);
/* Sends SUP_EMBEDDER or SUP_FLUSH_MODEL. An unknown name is asked of the session's endpoint. */
void model_connect_other(struct chan *client, enum msg_type type, const char *name);
/* Whether a variable may hold a credential for any model or provider. */
bool model_is_key_variable(const char *name);
/* /models: rows for the choices at once, and for the provider's list when the agent has it. */
bool model_list(const struct strv *words);
/* The handler of AGENT_MODELS. */
void model_on_list(void *context, struct msg *msg);
/* kigi models. */
void model_report(void);
