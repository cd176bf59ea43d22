/* Which model a session talks to, where, and with which key. */

#define MODEL_EFFORTS "none|minimal|low|medium|high|xhigh|max"

/* By -m, then the resumed session's (which may be NULL), then the default. Having none is fatal. */
void model_choose(const char *resumed);
/* name may be NULL for the default. On failure the model is unchanged. */
bool model_switch(const char *name, char **cause);
/* The name that -m would take for it. */
const char *model_name(void);
/* Adds pairs: model, effort, context_window. */
void model_status(struct strv *pairs);
/* The agent picked this from the provider's list. Returns false if it had nothing to pick. */
bool model_note_picked(const char *id);
/* Starts an uplink and sends SUP_MODEL. again is called if the uplink dies. */
void model_connect(struct chan *agent, void (*again)(void));
void model_disconnect(void);
/* Sends SUP_EMBEDDER or SUP_FLUSH_MODEL. An unknown name is asked of the session's endpoint. */
void model_connect_other(struct chan *client, enum msg_type type, const char *name);
/* Whether a variable may hold a credential for any model or provider. */
bool model_is_key_variable(const char *name);
/* /models: rows for the choices at once, and for the provider's list when the agent has it. */
bool model_list(const struct strv *words, char **reply);
/* The handler of AGENT_MODELS. */
bool model_on_list(void *context, struct msg *msg);
/* kigi models. */
int model_report(void);
