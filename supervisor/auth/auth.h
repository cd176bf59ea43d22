/* Credentials, and the uplinks that present them. */

/*
 * uplink.c
 *
 * An instance of kigi-uplink: one origin, one client, at most one credential.
 */

/* Zero is none. */
struct uplink {
    struct child child;
    struct auth *auth; /* adopted, once it has started */
    char *service;     /* the socket of a shared key, which replaces the network */
    char *tunnel_to;   /* a URL: it connects through the proxy, which allows it that host */
    void (*crashed)(void);
};

/*
 * Replaces it with a new one, and returns the client's socket. The arguments are those of
 * SUP_ENDPOINT. The options socket and tunnels set service and tunnel_to, and the person's proxy
 * and CA variables are added to them.
 */
int uplink_start(struct uplink *uplink, struct strv *options, const struct strv *routes,
    const struct strv *headers, int proxy);
void uplink_stop(struct uplink *uplink);

/*
 * auth.c
 *
 * A model's credential: chosen for each request, and renewed when it is due or refused.
 */

struct auth;

/* model is from provider_resolve(). */
struct auth *auth_new(const struct strv *model);
/* Answers UPLINK_WANTS_KEY, at once or after a renewal. Returns false if one is still open. */
bool auth_serve(struct auth *auth, struct chan *uplink, bool refused);
/* Waits a little for a refresh in flight, whose new token would be lost. Accepts NULL. */
void auth_free(struct auth *auth);

bool auth_is_available(const struct strv *model);

/*
 * auth_file.c
 *
 * auth.json: one credential per origin, as the pairs of LOGIN_TOKEN and kind (key, oauth, command).
 */

/* Empty if there is none. Fails for a damaged file. */
struct strv *auth_file_read(const char *origin);
/*
 * Stores an entry, or with NULL removes it, or without an origin removes all. Given expected, it
 * does nothing unless that is still the entry. A damaged file is never replaced.
 */
bool auth_file_write(const char *origin, const struct strv *entry, const struct strv *expected);
/*
 * Takes the right to renew an origin's token, until the descriptor is closed. -1 and EAGAIN: busy.
 */
int auth_file_claim(const char *origin);
bool auth_file_same(const struct strv *a, const struct strv *b);

/*
 * auth_flow.c
 *
 * Obtaining one token: a kigi-login, with the listener, uplinks or command that it needs.
 */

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

/*
 * auth_shell.c
 *
 * The token command and the browser, which run unconfined, and the files that signing in trusts.
 */

/*
 * Runs sh -c, with these pairs as further variables, and with no key and nothing that tools can
 * write among the others. streams become descriptors 1 to 3 (-1 is /dev/null) in a session of its
 * own. With NULL it keeps the terminal instead, and has no PATH even into a writable home.
 */
pid_t auth_shell_run(const char *script, const struct strv *variables, const int streams[3]);
/* Seals what those commands name and the certificates, and hides the files that hold keys. */
void auth_shell_seal(struct sandbox *sandbox);

/*
 * login.c
 *
 * Signing in and out, for the subcommands and for a live session.
 */

void login_subcommand(void);
void logout_subcommand(void);
/*
 * /login [NAME] [--oauth|--device-auth|--api-key]. It only begins: its questions and notices
 * follow, and then a SUP_COMMAND_DONE named "sign-in".
 */
bool login_begin(const struct strv *words);
/* /logout [NAME] */
bool login_forget(const struct strv *words);
/* The handler of UI_SECRET. */
void login_on_secret(void *context, struct msg *msg);
/* Abandons a sign-in that is under way. */
void login_cancel(void);
