#include "worker/mcp/session.h"

#include <ctype.h>

#include "worker/mcp/call.h"
#include "worker/mcp/catalog.h"
#include "worker/mcp/client.h"
#include "worker/mcp/elicit.h"
#include "worker/mcp/http.h"
#include "worker/mcp/stdio.h"

#define LISTED_TOOLS 200
#define SUMMARY_LIMIT 100
#define CHALLENGE_LIMIT 4096

static const char *const state_names[] = { "starting", "ready", "sign-in", "failed", "stopped" };
/* The first is the one that kigi asks for. */
static const char *const revisions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05",
    NULL };

static struct {
    enum session_state state;
    char *detail, *challenge;
    bool remote, was_ready, signing_in;
    bool invited; /* the person has asked for a sign-in that has not yet been tried */
    struct event *deadline;
    struct buf published;
} session;

enum session_state session_state(void) {
    return session.state;
}

const char *session_detail(void) {
    return session.detail ? session.detail : "";
}

static void add_tools(struct strv *status) {
    const cJSON *tools = json_get(catalog_whole(), "tools");
    int left = pairs_get(&client.settings, "brief") ? 0 : LISTED_TOOLS;
    if (tools)
        pairs_add_num(status, "tools", cJSON_GetArraySize(tools));
    for (const cJSON *tool = json_first(tools); tool && left-- > 0; tool = tool->next) {
        AUTO_FREE char *summary = client_excerpt(json_text(tool, "description"), SUMMARY_LIMIT);
        AUTO_FREE char *line = xasprintf("%s: %s", json_text(tool, "name"), summary);
        pairs_add(status, "tool", line);
    }
    JSON_EACH (tool, tools) {
        AUTO_FREE char *whole =
            xasprintf("%s__%s", pairs_text(&client.settings, "name"), json_text(tool, "name"));
        pairs_add(status, "reads", json_get(tool, "reads") ? whole : NULL);
    }
}

/* Only a change is sent, so that a server which keeps announcing one costs the others nothing. */
static void publish(void) {
    AUTO_STRV struct strv status = { 0 };
    AUTO_BUF struct buf catalog = { 0 }, all = { 0 };
    pairs_add(&status, "state", state_names[session.state]);
    add_tools(&status);
    pairs_add(&status, "detail", session.detail);
    if (catalog_whole())
        json_print(&catalog, catalog_whole());
    buf_printf(&all, "%d %s %s", session.state, session_detail(), buf_text(&catalog));
    if (streq(all.data, session.published.data))
        return;
    chan_send(client.supervisor, MCP_STATUS, LIST(&status), BUF(&catalog));
    chan_flush(client.supervisor);
    buf_free(&session.published);
    buf_puts(&session.published, all.data);
}

/* The status goes first, so that it has arrived by the time that the model acts on a result. */
static void enter(enum session_state state, const char *detail) {
    session.state = state;
    xreplace(&session.detail, detail);
    client_drop_timer(&session.deadline);
    publish();
    call_advance();
}

static void on_lost(const char *why) {
    AUTO_FREE char *kept = xstrdup(why);
    catalog_stop();
    elicit_drop(NULL);
    if (session.remote)
        http_close();
    enter(session.was_ready ? SESSION_STOPPED : SESSION_FAILED, kept);
    rpc_fail(0, RPC_FAILED, kept);
}

static void want_sign_in(const char *failure) {
    const char *name = pairs_text(&client.settings, "name");
    AUTO_FREE char *advice = pairs_get(&client.settings, "brief") || !client.attended
        ? xasprintf("run `kigi mcp login %s`", name)
        : xasprintf("use /mcps login %s", name);
    AUTO_FREE char *detail = failure ? xasprintf("cannot sign in: %s", failure)
                                     : xasprintf("it wants you to sign in: %s", advice);
    enter(SESSION_SIGN_IN, detail);
}

void session_sign_in(void) {
    session.invited = false;
    session.signing_in = true;
    enter(SESSION_STARTING, NULL);
    chan_send(client.supervisor, MCP_WANTS_SIGN_IN, TEXT(session.challenge));
}

static void connect_anew(void);

bool session_on_signed_in(void *context, struct msg *msg) {
    const char *failure = msg_text(msg);
    session.signing_in = false;
    if (*failure == '\0') {
        connect_anew();
        return true;
    }
    /* Refused more access, the person keeps what they had. */
    if (session.was_ready && session.challenge && strstr(session.challenge, "insufficient_scope")) {
        call_fail_waiting("It wants more access than your sign-in gives");
        enter(SESSION_READY, NULL);
    } else {
        call_fail_waiting(client.attended ? failure : "It needs a sign-in, with `kigi mcp login`");
        want_sign_in(client.attended ? failure : NULL);
    }
    return true;
}

static void on_unauthorized(const char *challenge) {
    free(session.challenge);
    session.challenge = xstrndup(challenge, CHALLENGE_LIMIT);
    if (session.invited || call_wants_sign_in())
        session_sign_in();
    else
        want_sign_in(NULL);
}

static bool may_sign_in(const struct rpc_reply *failure) {
    return failure->fault == RPC_UNAUTHORIZED &&
        !streq(pairs_get(&client.settings, "oauth"), "false");
}

static void fail_to_start(const struct rpc_reply *failure) {
    if (session.state > SESSION_SIGN_IN)
        return;
    if (may_sign_in(failure))
        on_unauthorized(failure->text);
    else
        on_lost(failure->fault == RPC_UNAUTHORIZED ? "it refuses the Authorization header"
                                                   : failure->text);
}

bool session_recover(const struct rpc_reply *failure) {
    bool can = may_sign_in(failure) || failure->fault == RPC_EXPIRED;
    if (!can || session.state != SESSION_READY)
        return can && session.state == SESSION_STARTING;
    if (failure->fault == RPC_EXPIRED)
        connect_anew();
    else
        on_unauthorized(failure->text);
    return true;
}

void session_note_success(void) {
    if (session.remote && session.state == SESSION_READY)
        http_listen();
}

static void on_listed(const struct rpc_reply *failure) {
    if (session.state == SESSION_READY || session.signing_in) {
        publish();
        call_note_listed();
    } else if (failure) {
        fail_to_start(failure);
    } else if (session.invited) {
        session_sign_in();
    } else {
        session.was_ready = true;
        if (session.remote)
            http_listen();
        enter(SESSION_READY, NULL);
    }
}

static void on_greeted(void *unused, const struct rpc_reply *reply) {
    const char *revision = json_text(reply->result, "protocolVersion");
    if (reply->result == NULL) {
        fail_to_start(reply);
    } else if (word_index(revisions, revision) < 0) {
        AUTO_FREE char *why = xasprintf("it speaks revision \"%.20s\" of MCP, and kigi %s to %s",
            revision, revisions[NITEMS(revisions) - 2], revisions[0]);
        on_lost(why);
    } else {
        if (session.remote)
            http_set_revision(revision);
        rpc_notify("notifications/initialized", NULL);
        catalog_start(reply->result, on_listed);
    }
}

static cJSON *list_roots(void) {
    cJSON *result = cJSON_CreateObject(), *roots = cJSON_AddArrayToObject(result, "roots");
    PAIRS_EACH (name, path, &client.settings) {
        if (!streq(name, "root"))
            continue;
        AUTO_BUF struct buf uri = { 0 };
        buf_puts(&uri, "file://");
        for (const unsigned char *at = (const unsigned char *)path; *at; at++)
            buf_printf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
        cJSON *root = cJSON_CreateObject();
        cJSON_AddStringToObject(root, "uri", uri.data);
        cJSON_AddItemToArray(roots, root);
    }
    return result;
}

static void on_message(const char *method, const cJSON *params, const cJSON *id) {
    if (id && streq(method, "ping"))
        rpc_respond(id, NULL);
    else if (id && streq(method, "elicitation/create"))
        elicit_begin(params, id);
    else if (id && streq(method, "roots/list") && pairs_get(&client.settings, "root"))
        rpc_respond(id, list_roots());
    else if (id)
        rpc_refuse(id, RPC_NO_SUCH_METHOD, "kigi does not offer this");
    else if (streq(method, "notifications/progress"))
        call_on_progress(params);
    else if (streq(method, "notifications/cancelled") && json_get(params, "requestId"))
        elicit_drop(json_get(params, "requestId"));
    else if (streq(method, "notifications/tools/list_changed") ||
        streq(method, "notifications/prompts/list_changed"))
        catalog_refresh();
}

/* It is left to go on: a first npx may still be downloading. */
static void on_overdue(evutil_socket_t fd, short what, void *unused) {
    AUTO_FREE char *why =
        xasprintf("it did not start within %g s; raise its startup_timeout_sec if it needs longer",
            (double)pairs_num(&client.settings, "startup_ms", 0) / 1000);
    enter(SESSION_FAILED, why);
}

static void connect_anew(void) {
    static const char offered[] =
        "{\"capabilities\":{\"elicitation\":{}},"
        "\"clientInfo\":{\"name\":\"kigi\",\"version\":\"" KIGI_VERSION "\"}}";
    cJSON *params = json_parse(offered, strlen(offered), NULL);
    cJSON_AddStringToObject(params, "protocolVersion", revisions[0]);
    if (pairs_get(&client.settings, "root"))
        cJSON_AddObjectToObject(json_get(params, "capabilities"), "roots");
    catalog_stop();
    enter(SESSION_STARTING, NULL);
    rpc_fail(0, RPC_FAILED, "the server's session ended");
    if (session.remote)
        http_open(streq(pairs_get(&client.settings, "type"), "sse"), on_lost);
    client_after(&session.deadline, pairs_num(&client.settings, "startup_ms", 0), on_overdue, NULL);
    rpc_request("initialize", params, on_greeted, NULL);
}

void session_start(void) {
    session.remote = !streq(pairs_get(&client.settings, "type"), "stdio");
    session.invited = streq(pairs_get(&client.settings, "consent"), "yes");
    rpc_start(session.remote ? &http_transport : &stdio_transport, on_message);
    if (!session.remote)
        stdio_open(on_lost);
    connect_anew();
}
