#include "supervisor/includes.h"

#define SERVERS_EACH(each) for (struct server *each = servers; each; each = each->next)

#define FAREWELL_MS 500

enum { LOCAL = 2, SERVED = 4, REMOTE = 8, SIGNING_IN = 16 };

static struct server {
    struct server *next;
    char *name;
    struct strv settings, status;
    struct buf catalog;
    struct child client;
    struct chan *job;
    struct uplink uplinks[MCP_UPLINKS];
    struct flow *flow;
} * servers;
static bool watched; /* the front end has asked for the list, and so gets each change */
static bool changed;

static bool is_starting(const struct strv *pairs) {
    return pairs_is(pairs, "state", "starting");
}

static struct server *owner_of(const char *tool) {
    SERVERS_EACH (server)
        if (has_prefix(tool, server->name) && has_prefix(tool + strlen(server->name), "__"))
            return server;
    return NULL;
}

static void publish(const struct server *server) {
    const char *detail = pairs_get(&server->status, "detail");
    struct strv *row = pairs_pick(&server->settings, "name|scope|type|shown|source");
    strv_append(row, pairs_pick(&server->status, "state|tools|tool|detail"));
    chan_send(agent.chan, SUP_MCP_SERVER, LIST(row), BUF(&server->catalog));
    chan_send(watched ? ui.chan : NULL, SUP_ROW, TEXT("mcp_servers"), LIST(row));
    if (detail && agent.chan)
        ui_warn_once("MCP server %s: %s", server->name, detail);
    changed = true;
}

static void halt(struct server *server) {
    child_stop(&server->client, false);
    chan_drop(&server->job);
    flow_stop(&server->flow);
    annex_drop(server->name);
    for (size_t i = 0; i < MCP_UPLINKS; i++)
        uplink_stop(&server->uplinks[i]);
    ui_withdraw(server);
}

static void on_status(void *context, struct msg *msg) {
    struct server *server = context;
    strv_set(&server->status, msg_list(msg));
    buf_free(&server->catalog);
    buf_puts(&server->catalog, msg_bytes(msg).data);
    publish(server);
}

static void on_server_ended(void *server, const char *cause) {
    chan_send(((struct server *)server)->client.chan, SUP_SERVER_ENDED, TEXT(cause));
}

static void on_wants_server(void *context, struct msg *msg) {
    static const struct peer peer = { "a server's job", cell_notice_routes, on_server_ended };
    struct server *server = context;
    const char *name = temp_text("%s.stderr.log", server->name);
    /* A tool may have been granted logs/, so this is a new file, reached through no link. */
    AUTO_CLOSE int at = home_open_directory("logs/mcp");
    unlinkat(at, name, 0);
    AUTO_CLOSE int log = openat(at, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    server->job = cell_job(annex_cell(server->name, &server->settings, CELL_SERVES),
        &(struct job){ "serve", &server->settings, NULL, &peer, server });
    chan_send(server->job, SUP_STREAMS, msg->field[0], msg->field[1], FD(log));
    if (server->job == NULL)
        on_server_ended(server, last_failure);
}

static void on_wants_uplink(void *context, struct msg *msg) {
    struct server *server = context;
    struct uplink *uplink = &server->uplinks[(uint64_t)msg_num(msg) % MCP_UPLINKS];
    struct strv *setup = pairs_pick(&server->settings, "mcp_url|header|secret|allow_http|ca_file");
    pairs_add(setup, "tunnels", pairs_get(&server->settings, "mcp_url"));
    AUTO_CLOSE int fd = uplink_start(uplink, setup, NULL, NULL, -1);
    uplink->auth = auth_new(pairs_pick(&server->settings, "origin|mcp_url|ca_file"));
    chan_send(server->client.chan, SUP_UPLINK, FD(fd));
}

static void on_signed_in(void *context, const struct strv *entry, const char *cause) {
    struct server *server = context;
    if (entry && !auth_file_write(pairs_text(&server->settings, "origin"), entry, NULL))
        cause = last_failure;
    chan_send(server->client.chan, SUP_SIGNED_IN, TEXT(cause));
    chan_set_state(server->client.chan, REMOTE);
    flow_stop(&server->flow);
}

static void on_consent(void *context, const char *choice, const char *reason) {
    struct server *server = context;
    pairs_set(&server->settings, "consent", "no");
    if (streq(choice, "yes"))
        server->flow = flow_start("mcp", &server->settings, NULL, on_signed_in, server);
    else
        on_signed_in(server, NULL, "you have not agreed to sign in");
}

/* A browser opens only on the person's word, which their verb login gives for one time. */
static void on_wants_sign_in(void *context, struct msg *msg) {
    struct server *server = context;
    pairs_set(&server->settings, "oidc.challenge", msg_text(msg));
    if (pairs_is(&server->settings, "consent", "yes"))
        on_consent(server, "yes", "");
    else
        ui_ask("confirm", "Sign in to this MCP server?", bytes_of(server->name),
            WORDS("yes", "Sign in, in the browser"), on_consent, server);
}

static void on_answer(void *server, const char *choice, const char *reason) {
    chan_send(((struct server *)server)->client.chan, SUP_MCP_ANSWER, TEXT(choice), TEXT(reason));
}

static bool on_ask(void *server, struct msg *msg) {
    const char *title = temp_text("The MCP server %s asks", ((struct server *)server)->name);
    struct bytes text = msg_bytes(msg);
    const struct strv *choices = msg_list(msg);
    ui_withdraw(server);
    if (text.len > 0 && choices->len % 2 == 0)
        ui_ask("question", title, text, strv_items(choices), on_answer, server);
    return choices->len % 2 == 0;
}

static void on_spill(void *server, struct msg *msg) {
    const struct strv *facts = cell_query(boundary_cell(false), "spill", msg_list(msg));
    chan_send(((struct server *)server)->client.chan, SUP_SPILLED, TEXT(pairs_get(facts, "text")));
}

static void on_client_ended(void *context, const char *cause) {
    struct server *server = context;
    halt(server);
    pairs_set(&server->status, "state", "failed");
    pairs_set(&server->status, "detail", either(cause, "kigi-mcp ended unexpectedly"));
    publish(server);
}

static const struct route routes[] = {
    { MCP_STATUS, ANY_STATE, .take = on_status },
    { MCP_WANTS_SERVER, LOCAL, .take = on_wants_server, .next = SERVED },
    { MCP_WANTS_UPLINK, REMOTE | SIGNING_IN, .take = on_wants_uplink },
    { MCP_WANTS_SIGN_IN, REMOTE, .take = on_wants_sign_in, .next = SIGNING_IN },
    { MCP_ASK, SERVED | REMOTE, on_ask },
    { MCP_SPILL, ANY_STATE, .take = on_spill },
    { 0 },
};
static const struct peer peer = { "kigi-mcp", routes, on_client_ended };

static void restart(struct server *server) {
    halt(server);
    buf_free(&server->catalog);
    if (!is_starting(strv_set(&server->status, pairs_pick(&server->settings, "state|detail"))))
        return;
    const struct strv *setup = pairs_pick(&server->settings, "name|type|consent|client.*");
    server->client = child_start(&peer, server);
    chan_set_state(server->client.chan, pairs_get(&server->settings, "mcp_url") ? REMOTE : LOCAL);
    chan_send(server->client.chan, SUP_MCP_SETUP, LIST(setup), NUM(ui_can_ask()));
}

/* The context is where a fault goes. */
static void on_resolver_ended(void *fault, const char *cause) {
    if (cause)
        *(const char **)fault = temp_text("%s", cause);
}

static void on_resolved(void *fault, struct msg *msg) {
    const char *name = msg_text(msg);
    struct server **link = &servers;
    while (*link && !streq((*link)->name, name))
        link = &(*link)->next;
    struct server *server = *link = *link ? *link : xcalloc(1, sizeof(*server));
    const struct strv *now = msg_list(msg);
    const char *toggled = pairs_get(now, "toggled");
    if (is_starting(&server->settings) && (!is_starting(now) || pairs_get(now, "sign_out")))
        subagent_stop_all();
    /* As a setting, so that a subagent inherits it. */
    if (toggled)
        config_add(FROM_USER, "this session", WORDS("mcp", "toggled", name), toggled);
    xreplace(&server->name, name);
    strv_set(&server->settings, now);
    if (pairs_get(now, "sign_out") && !auth_file_write(pairs_text(now, "origin"), NULL, NULL))
        on_resolver_ended(fault, last_failure);
    if (pairs_get(now, "restart"))
        restart(server);
    publish(server);
}

/* The resolver sees no key, and of a server that is not trusted only the name. */
static bool resolve(const char *const *words) {
    static const struct route steps[] = { { MCP_RESOLVED, ANY_STATE, .take = on_resolved }, { 0 } };
    static const struct peer resolver = { "kigi-mcp", steps, on_resolver_ended };
    struct strv *known = PAIRS("workspace", launch.workspace, "session", journal_id);
    SERVERS_EACH (server)
        strv_append(known, pairs_pick(&server->settings, "name|digest"));
    const char *fault = NULL;
    struct child child = child_start(&resolver, &fault);
    chan_send(child.chan, SUP_MCP_RESOLVE, LIST_OF(words),
        LIST(revise_list(FROM_ANY, "@(mcp*|endpoints.ca_file)")),
        LIST(environment_for_tools(false)), LIST(known));
    child_wait(child.chan, CHAN_FIRST_STATE, -1);
    child_stop(&child, false);
    return fault == NULL || temp_set_failure(fault);
}

void mcp_wake(void *context, struct msg *msg) {
    if (!resolve(WORDS("list")))
        ui_tell(NOTICE_ERROR, last_failure);
}

void mcp_renew(bool new_cells) {
    if (servers && !resolve(WORDS(new_cells ? "renew" : "list")))
        ui_tell(NOTICE_ERROR, last_failure);
    CONFIG_EACH (setting, servers ? 0 : FROM_TRUSTED, "mcp_servers.*") {
        const struct strv *row = PAIRS("name", strchr(setting->name, '.') + 1, "state", "waiting");
        if (!pairs_get(&setting->detail, "enabled"))
            chan_send(agent.chan, SUP_MCP_SERVER, LIST(row), NO_BYTES);
    }
}

void mcp_qualify(struct request *request) {
    const struct server *server = owner_of(request->subject);
    request->outward = server && pairs_get(&server->settings, "outward");
    request->against_plan =
        request->outward && boundary_now->planning && !strv_has(&server->status, request->subject);
}

struct chan *mcp_start_job(struct job *job) {
    const char *tool = pairs_text(job->arguments, "tool_name");
    struct server *server = owner_of(tool);
    if (server && matches("@(failed|stopped)", pairs_get(&server->status, "state")))
        restart(server);
    if (server == NULL || server->client.chan == NULL)
        return failure("No MCP server that may run has the tool %s. Use search_tool.", tool);
    return job_spawn(job, server->client.chan);
}

bool mcp_command(const struct strv *words) {
    const char *verb = strv_items(words)[0];
    bool edits = matches("@(add|remove)", verb);
    watched = agent.chan != NULL;
    if (edits && !revise_servers(strv_items(words)))
        return false;
    if (edits)
        ui_inform("the server is %s", streq(verb, "add") ? "added" : "removed");
    if (watched && (edits || streq(verb, "reload")))
        config_load_servers("config.toml");
    config_end_parser();
    return resolve(strv_items(words));
}

void mcp_subcommand(void) {
    bool failed = false;
    if (strv_has(&launch.operands, "doctor"))
        boundary_check_workspace();
    require(mcp_command(&launch.operands));
    SERVERS_EACH (server)
        for (; is_starting(&server->status); session_wait(&changed))
            changed = false;
    watched = true;
    SERVERS_EACH (server) {
        publish(server);
        failed |=
            pairs_get(&server->settings, "checked") && !pairs_is(&server->status, "state", "ready");
    }
    session_exit(failed, NULL);
}

static bool is_leaving(const struct server *server) {
    return server->client.chan && chan_state(server->client.chan) == REMOTE;
}

void mcp_stop_all(void) {
    int64_t deadline = monotonic_ms() + FAREWELL_MS;
    watched = false;
    SERVERS_EACH (server) {
        chan_send(is_leaving(server) ? server->client.chan : NULL, SUP_MCP_LEAVE);
        for (; is_leaving(server) && monotonic_ms() < deadline; chan_wait(server->client.chan, 1))
            for (size_t i = 0; i < MCP_UPLINKS; i++)
                chan_wait(server->uplinks[i].child.chan, 0);
        halt(server);
    }
}
