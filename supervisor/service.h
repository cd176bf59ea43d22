/* What the confined interface cannot do for itself. lib/protocol/ui.def lists the services. */

#define SERVICE_REPLY(id, state, name, number, data) \
    chan_send(ui.chan, SUP_REPLY, NUM(id), NUM(state), TEXT(name), NUM(number), data)

struct service_request {
    int64_t id;
    const char *const *words;
    struct bytes data;
};

/* Sends the interface its settings. With no model, it stays here for the set-up. */
void service_start(bool on_terminal);
bool service_on_request(void *context, struct msg *msg);
/* Whether a service is for the kigi that has the terminal, wherever the session runs. */
bool service_is_local(const char *name);
/* Ends a request, with the text as its result or its cause. */
void service_finish(int64_t id, bool succeeded, const char *text);
/* Once every child has gone: becomes the next session, if the person asked for one. */
void service_restart(void);

/* Before the interface starts. Returns whether there is a terminal. */
bool service_save_terminal(void);
/* After the interface has crashed. */
void service_restore_terminal(void);
void service_run_program(const struct service_request *request);
