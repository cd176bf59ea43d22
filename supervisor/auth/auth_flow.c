#include "supervisor/includes.h"

/* Only a kigi-login that has read nothing foreign yet may have the command run, or a key pasted. */
enum { UNTOUCHED = CHAN_FIRST_STATE, WORKING = 2 };

struct flow {
    const char *method, *kind;
    const struct strv *model, *old;
    flow_done *done;
    void *context;
    struct child login, command;
    struct uplink uplink;
};

static void on_wants_command(void *context, struct msg *msg) {
    struct flow *flow = context;
    AUTO_CLOSE int output = msg_fd(msg), errors = msg_fd(msg), status = msg_fd(msg);
    flow->kind = "command";
    /* Not an argument, which every user could read: the command line may hold a secret. */
    const char *script = "(eval \"unset kigi_command; $kigi_command\") 3>&-; echo $? >&3";
    struct strv *variables = PAIRS("kigi_command", pairs_text(flow->model, "auth_provider_command"),
        "KIGI_AUTH_EXPIRED", flow->old ? "1" : NULL);
    flow->command.pid = auth_shell_run(script, variables, (int[]){ output, errors, status });
}

static void on_wants_secret(void *flow, struct msg *msg) {
    ((struct flow *)flow)->kind = "key";
    chan_send(ui.chan, SUP_ASK_SECRET, msg->field[0]);
}

void flow_give_secret(struct flow *flow, const char *secret) {
    chan_send(flow && streq(flow->kind, "key") ? flow->login.chan : NULL, SUP_SECRET, TEXT(secret));
}

static bool on_wants_uplink(void *context, struct msg *msg) {
    struct flow *flow = context;
    const char *method = msg_text(msg), *url = msg_text(msg);
    /* A refresh token goes only to where it came from. */
    if (streq(flow->method, "command") || streq(flow->kind, "key") ||
        !matches("@(GET|POST)", method) ||
        (flow->old && !streq(url, pairs_get(flow->old, "token_endpoint"))))
        return false;
    flow->kind = "oauth";
    /* An MCP server names these addresses, so the session's network binds them. */
    struct strv *options = PAIRS("confidential", "true", "idle_secs", "30", "extra_headers.Accept",
        "application/json", "tunnels", pairs_get(flow->model, "mcp_url") ? url : NULL);
    strv_append(options, pairs_pick(flow->model, "ca_file|client_cert|client_key"));
    AUTO_CLOSE int client = uplink_start(
        &flow->uplink, options, PAIRS("request", temp_text("%s %s", method, url)), NULL, -1);
    chan_send(flow->login.chan, SUP_UPLINK, FD(client));
    return true;
}

static bool on_visit(void *context, struct msg *msg) {
    const struct flow *flow = context;
    const char *url = msg_text(msg);
    /* Only in a sign-in that the person began: an address could carry a token anywhere. */
    if (flow->old || matches("@(command|key)", flow->kind) || !matches("http?(s)://*", url))
        return false;
    const char *script =
        "[ -z \"$BROWSER$DISPLAY$WAYLAND_DISPLAY\" ] || ${BROWSER:-xdg-open} \"$kigi_url\" &";
    return waitpid(auth_shell_run(script, PAIRS("kigi_url", url), (int[]){ -1, -1, -1 }), 0, 0) > 0;
}

/* Not ui_tell(), which logs: a command that is being traced prints its token here. */
static void on_notice(void *context, struct msg *msg) {
    chan_send(ui.chan, SUP_NOTICE, NUM(NOTICE_INFO), msg->field[0]);
}

static bool on_token(void *context, struct msg *msg) {
    struct flow *flow = context;
    const struct strv *entry = strv_append(PAIRS("kind", flow->kind), msg_list(msg));
    const char *issuer = pairs_text(flow->old ? flow->old : entry, "token_endpoint");
    if (!pairs_get(entry, "access_token") || !streq(pairs_text(entry, "token_endpoint"), issuer))
        return false;
    flow->done(flow->context, entry, NULL);
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct flow *flow = context;
    flow->done(flow->context, NULL, either(cause, "kigi-login ended unexpectedly"));
}

static const struct route routes[] = {
    { LOGIN_WANTS_COMMAND, UNTOUCHED, .take = on_wants_command, .next = WORKING },
    { LOGIN_WANTS_SECRET, UNTOUCHED, .take = on_wants_secret, .next = WORKING },
    { LOGIN_WANTS_UPLINK, ANY_STATE, on_wants_uplink, .next = WORKING },
    { LOGIN_VISIT, ANY_STATE, on_visit },
    { LOGIN_NOTICE, ANY_STATE, .take = on_notice },
    { LOGIN_TOKEN, WORKING, on_token },
    { 0 },
};
static const struct peer peer = { "kigi-login", routes, on_ended };

struct flow *flow_start(const char *method, const struct strv *model, const struct strv *old,
    flow_done *done, void *context) {
    struct flow *flow = xcalloc(1, sizeof(*flow));
    *flow = (struct flow){ method, NULL, model, old, done, context, child_start(&peer, flow) };
    /* An MCP server's challenge is among its settings. */
    if (streq(method, "mcp")) {
        flow->kind = "oauth";
        chan_set_state(flow->login.chan, WORKING);
    }
    log_debug("auth: %s flow for %s", method, pairs_text(model, "origin"));
    struct strv *settings = pairs_pick(model, "account|origin|auth_token_ttl|has_*");
    strv_append(settings, old ? pairs_pick(old, "!(access_token)") : pairs_pick(model, "oidc.*"));
    chan_send(flow->login.chan, SUP_LOGIN, TEXT(method), LIST(settings), NUM(old != NULL));
    return flow;
}

void flow_advance(struct flow *flow) {
    chan_wait(flow->uplink.child.chan, 0);
    chan_wait(flow->login.chan, 10);
}

void flow_stop(struct flow **slot) {
    AUTO_FREE struct flow *flow = *slot;
    *slot = NULL;
    if (flow == NULL)
        return;
    if (flow->command.pid && waitpid(flow->command.pid, NULL, WNOHANG) == 0) {
        kill(-flow->command.pid, SIGKILL);
        child_stop(&flow->command, false);
    }
    child_stop(&flow->login, false);
    uplink_stop(&flow->uplink);
}
