#include "supervisor/includes.h"

/* Only a kigi-login that has read nothing foreign yet may have the command run, or a key pasted. */
enum { UNTOUCHED = CHAN_FIRST_STATE, WORKING = 2 };

struct flow {
    const char *method, *kind;
    const struct strv *model, *old;
    struct child login, command;
    struct uplink uplink;
    flow_done *done;
    void *context;
};

static void turn_to(struct flow *flow, const char *kind) {
    flow->kind = kind;
    chan_set_state(flow->login.chan, WORKING);
}

static bool on_wants_command(void *context, struct msg *msg) {
    struct flow *flow = context;
    AUTO_CLOSE int output = msg_fd(msg), errors = msg_fd(msg), status = msg_fd(msg);
    AUTO_FREE char *command =
        xasprintf("KIGI_COMMAND=%s", pairs_text(flow->model, "auth_provider_command"));
    turn_to(flow, "command");
    /* Not an argument, which every user could read: the command line may hold a secret. */
    flow->command.pid =
        auth_shell_run("(eval \"unset KIGI_COMMAND; $KIGI_COMMAND\") 3>&-; echo $? >&3",
            WORDS(command, flow->old ? "KIGI_AUTH_EXPIRED=1" : NULL),
            (int[]){ output, errors, status });
    return true;
}

static bool on_wants_secret(void *context, struct msg *msg) {
    turn_to(context, "key");
    chan_send(ui_chan(), SUP_ASK_SECRET, TEXT(msg_text(msg)));
    return true;
}

void flow_give_secret(struct flow *flow, const char *secret) {
    if (flow && streq(flow->kind, "key"))
        chan_send(flow->login.chan, SUP_SECRET, TEXT(secret));
}

static bool on_wants_uplink(void *context, struct msg *msg) {
    struct flow *flow = context;
    const char *method = msg_text(msg), *url = msg_text(msg);
    /* A refresh token goes only to where it came from. */
    if (streq(flow->method, "command") || streq(flow->kind, "key") ||
        word_index(WORDS("GET", "POST"), method) < 0 ||
        (flow->old && !streq(url, pairs_get(flow->old, "token_endpoint"))))
        return false;
    AUTO_STRV struct strv route = { 0 };
    strv_add(&route, "request");
    strv_adopt(&route, xasprintf("%s %s", method, url));
    turn_to(flow, "oauth");
    uplink_stop(&flow->uplink);
    strv_add_all(&flow->uplink.options,
        WORDS(
            "confidential", "true", "idle_secs", "30", "extra_headers.Accept", "application/json"));
    provider_pick(flow->model, "ca_file|client_cert|client_key", &flow->uplink.options);
    /* An MCP server names these addresses, so the session's network binds them. */
    xreplace(&flow->uplink.tunnel_to, pairs_get(flow->model, "mcp_url") ? url : NULL);
    AUTO_CLOSE int client = uplink_start(&flow->uplink, &route, &(struct strv){ 0 }, -1);
    chan_send(flow->login.chan, SUP_UPLINK, FD(client));
    return true;
}

static bool on_visit(void *context, struct msg *msg) {
    AUTO_FREE char *url = xasprintf("KIGI_URL=%s", msg_text(msg));
    const struct flow *flow = context;
    /* Only in a sign-in that the person began: an address could carry a token anywhere. */
    if (flow->old || streq(flow->kind, "command") || streq(flow->kind, "key") ||
        (!has_prefix(url, "KIGI_URL=https://") && !has_prefix(url, "KIGI_URL=http://")))
        return false;
    const char *script =
        "[ -z \"$BROWSER$DISPLAY$WAYLAND_DISPLAY\" ] || ${BROWSER:-xdg-open} \"$KIGI_URL\" &";
    return waitpid(auth_shell_run(script, WORDS(url), (int[]){ -1, -1, -1 }), NULL, 0) > 0;
}

/* Not ui_notice(), which logs: a command that is being traced prints its token here. */
static bool on_notice(void *context, struct msg *msg) {
    chan_send(ui_chan(), SUP_NOTICE, NUM(NOTICE_INFO), TEXT(msg_text(msg)));
    return true;
}

static bool on_token(void *context, struct msg *msg) {
    struct flow *flow = context;
    AUTO_STRV struct strv entry = { 0 };
    pairs_add(&entry, "kind", flow->kind);
    strv_add_all(&entry, strv_items(msg_list(msg)));
    const char *issuer = pairs_text(flow->old ? flow->old : &entry, "token_endpoint");
    if (!pairs_get(&entry, "access_token") || !streq(pairs_text(&entry, "token_endpoint"), issuer))
        return false;
    flow->done(flow->context, &entry, NULL);
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct flow *flow = context;
    flow->done(flow->context, NULL, cause ? cause : "kigi-login ended unexpectedly");
}

static const struct route routes[] = {
    { LOGIN_WANTS_COMMAND, UNTOUCHED, on_wants_command },
    { LOGIN_WANTS_SECRET, UNTOUCHED, on_wants_secret },
    { LOGIN_WANTS_UPLINK, ANY_STATE, on_wants_uplink },
    { LOGIN_VISIT, ANY_STATE, on_visit },
    { LOGIN_NOTICE, ANY_STATE, on_notice },
    { LOGIN_TOKEN, WORKING, on_token },
    { 0 },
};
static const struct peer peer = { "kigi-login", routes, on_ended };

struct flow *flow_start(const char *method, const struct strv *model, const struct strv *old,
    flow_done *done, void *context) {
    AUTO_STRV struct strv settings = { 0 };
    struct flow *flow = xcalloc(1, sizeof(*flow));
    *flow = (struct flow){ method, NULL, model, old, child_start(&peer, flow, false), .done = done,
        .context = context };
    /* An MCP server's challenge is among its settings. */
    if (streq(method, "mcp"))
        turn_to(flow, "oauth");
    log_debug("auth: %s flow for %s", method, pairs_text(model, "origin"));
    provider_pick(model, "account|origin|auth_token_ttl|has_*", &settings);
    provider_pick(old ? old : model, old ? "!(access_token)" : "oidc.*", &settings);
    chan_send(flow->login.chan, SUP_LOGIN, TEXT(method), LIST(&settings), NUM(old != NULL));
    return flow;
}

void flow_advance(struct flow *flow) {
    chan_wait(flow->uplink.child.chan, 0);
    chan_wait(flow->login.chan, 10);
}

void flow_free(struct flow *flow) {
    if (flow == NULL)
        return;
    if (flow->command.pid && waitpid(flow->command.pid, NULL, WNOHANG) == 0) {
        kill(-flow->command.pid, SIGKILL);
        child_stop(&flow->command, false);
    }
    child_stop(&flow->login, false);
    uplink_stop(&flow->uplink);
    free(flow->uplink.tunnel_to);
    free(flow);
}
