/* The session's proxy: its listeners, its policy, and the person's word on new hosts. */

/* The answers about a host, as pairs. The first is "once". */
extern const char *const network_choices[];
/* Subjects with "once" or "no", as pairs. Those answers stand for the rest of the call. */
extern struct strv network_answers;

/* The handler of CELL_LISTENER. Starts the proxy, if it does not run. */
void network_on_listener(void *context, struct msg *msg);
void network_drop_listeners(const struct cell *cell);
/* A connection to the proxy for one of kigi's own clients, with hosts allowed to it alone. */
int network_connect(const struct strv *hosts);
/* The same for one plain host, or NULL. */
int network_connect_to(const char *host);
/* The handler of CELL_VISITOR. */
void network_on_visitor(void *context, struct msg *msg);
/* Opens PORT or HOST_PORT:PORT on the host's loopback for the shell's cell, or closes it again. */
bool network_publish(const char *ports, bool open);
/* Hands the proxy the session's present policy. */
void network_update(void);
/* A call has ended: handles what the proxy has reported, and forgets "once" and "no". */
void network_collect_reports(void);
void network_stop(void);

/* The grants of a kind, host or credential, for this project and for all. */
struct strv *network_remembered(const char *kind);
/* Stores one if its scope is project or all. Returns whether it did. */
bool network_remember(const char *kind, const char *value, const char *scope);
/* Whether the mode and the administrator leave the person this choice. */
bool network_may_grant(const char *entry);
/* scope is session, project or all. */
bool network_grant(const char *const *entries, const char *scope);
