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
    return streq(pairs_get(pairs, "state"), "starting");
}

static struct server *owner_of(const char *tool) {
    SERVERS_EACH (server)
        if (has_prefix(tool, server->name) && has_prefix(tool + strlen(server->name), "__"))
            return server;
    return NULL;
}

static void publish(const struct server *server) {
    AUTO_STRV struct strv row = { 0 };
    const char *detail = pairs_get(&server->status, "detail");
    provider_pick(&server->settings, "name|scope|type|shown|source", &row);
    provider_pick(&server->status, "state|tools|tool|detail", &row);
    chan_send(agent_chan(), SUP_MCP_SERVER, LIST(&row), BUF(&server->catalog));
    chan_send(watched ? ui_chan() : NULL, SUP_ROW, TEXT("mcp_servers"), LIST(&row));
    if (detail && agent_chan())
        session_warn_once("MCP server %s: %s", server->name, detail);
    changed = true;
}

static void halt(struct server *server) {
    child_stop(&server->client, false);
    chan_free(server->job);
    flow_free(server->flow);
    server->job = NULL;
    server->flow = NULL;
    annex_drop(server->name, NULL);
    for (size_t i = 0; i < MCP_UPLINKS; i++)
        uplink_stop(&server->uplinks[i]);
    ui_withdraw(server);
}

static bool on_status(void *context, struct msg *msg) {
    struct server *server = context;
    strv_free(&server->status);
    strv_add_all(&server->status, strv_items(msg_list(msg)));
    buf_free(&server->catalog);
    buf_puts(&server->catalog, msg_bytes(msg).data);
    publish(server);
    return true;
}

static void on_server_ended(void *server, const char *cause) {
    chan_send(((struct server *)server)->client.chan, SUP_SERVER_ENDED, TEXT(cause));
}

static bool on_wants_server(void *context, struct msg *msg) {
    static const struct route routes[] = { { JOB_NOTICE, ANY_STATE, cell_on_notice }, { 0 } };
    static const struct peer peer = { "a server's job", routes, on_server_ended };
    struct server *server = context;
    AUTO_FREE char *cause = NULL, *logs = home_state_directory("logs/mcp"),
                   *path = logs ? xasprintf("%s/%s.stderr.log", logs, server->name) : xstrdup("");
    AUTO_CLOSE int input = msg_fd(msg), output = msg_fd(msg),
                   log = open(path,
                       O_WRONLY | O_APPEND | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct cell *cell = annex_cell(server->name, &server->settings, CELL_SERVES, &cause);
    server->job = cell ? cell_job(cell, "serve", &server->settings, NULL, &peer, server) : NULL;
    chan_send(server->job, SUP_STREAMS, FD(input), FD(output), FD(log));
    chan_set_state(server->client.chan, SERVED);
    if (cell == NULL)
        on_server_ended(server, cause);
    return true;
}

static bool on_wants_uplink(void *context, struct msg *msg) {
    struct server *server = context;
    struct uplink *uplink = &server->uplinks[(uint64_t)msg_num(msg) % MCP_UPLINKS];
    AUTO_STRV struct strv account = { 0 };
    uplink_stop(uplink);
    provider_pick(&server->settings, "origin|mcp_url|ca_file", &account);
    uplink->auth = auth_new(&account);
    xreplace(&uplink->tunnel_to, pairs_get(&server->settings, "mcp_url"));
    provider_pick(&server->settings, "mcp_url|header|secret|allow_http|ca_file", &uplink->options);
    AUTO_CLOSE int fd = uplink_start(uplink, &(struct strv){ 0 }, &(struct strv){ 0 }, -1);
    chan_send(server->client.chan, SUP_UPLINK, FD(fd));
    return true;
}

static void on_signed_in(void *context, const struct strv *entry, const char *failure) {
    struct server *server = context;
    AUTO_FREE char *cause = NULL;
    if (entry)
        auth_file_write(pairs_text(&server->settings, "origin"), entry, NULL, &cause);
    chan_send(server->client.chan, SUP_SIGNED_IN, TEXT(cause ? cause : failure));
    chan_set_state(server->client.chan, REMOTE);
    flow_free(server->flow);
    server->flow = NULL;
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
static bool on_wants_sign_in(void *context, struct msg *msg) {
    struct server *server = context;
    pairs_set(&server->settings, "oidc.challenge", msg_text(msg));
    chan_set_state(server->client.chan, SIGNING_IN);
    bool agreed = streq(pairs_get(&server->settings, "consent"), "yes");
    if (agreed || !ui_can_ask())
        on_consent(server, agreed ? "yes" : "no", "");
    else
        ui_ask("confirm", "Sign in to this MCP server?",
            (struct bytes){ server->name, strlen(server->name) },
            WORDS("yes", "Sign in, in the browser"), on_consent, server);
    return true;
}

static void on_answer(void *server, const char *choice, const char *reason) {
    chan_send(((struct server *)server)->client.chan, SUP_MCP_ANSWER, TEXT(choice), TEXT(reason));
}

static bool on_ask(void *server, struct msg *msg) {
    AUTO_FREE char *title = xasprintf("The MCP server %s asks", ((struct server *)server)->name);
    struct bytes text = msg_bytes(msg);
    const struct strv *choices = msg_list(msg);
    ui_withdraw(server);
    if (text.len > 0 && ui_can_ask() && choices->len % 2 == 0)
        ui_ask("question", title, text, strv_items(choices), on_answer, server);
    return choices->len % 2 == 0;
}

static bool on_spill(void *server, struct msg *msg) {
    AUTO_FREE char *cause = NULL;
    AUTO_STRV struct strv facts = { 0 };
    struct cell *cell = boundary_cell(false, &cause);
    if (cell)
        cell_query(cell, "spill", msg_list(msg), &facts, NULL, &cause);
    chan_send(((struct server *)server)->client.chan, SUP_SPILLED, TEXT(pairs_get(&facts, "text")));
    return true;
}

static void on_client_ended(void *context, const char *cause) {
    struct server *server = context;
    halt(server);
    pairs_set(&server->status, "state", "failed");
    pairs_set(&server->status, "detail", cause ? cause : "kigi-mcp ended unexpectedly");
    publish(server);
}

static const struct route routes[] = {
    { MCP_STATUS, ANY_STATE, on_status },
    { MCP_WANTS_SERVER, LOCAL, on_wants_server },
    { MCP_WANTS_UPLINK, REMOTE | SIGNING_IN, on_wants_uplink },
    { MCP_WANTS_SIGN_IN, REMOTE, on_wants_sign_in },
    { MCP_ASK, SERVED | REMOTE, on_ask },
    { MCP_SPILL, ANY_STATE, on_spill },
    { 0 },
};
static const struct peer peer = { "kigi-mcp", routes, on_client_ended };

static void restart(struct server *server) {
    AUTO_STRV struct strv setup = { 0 };
    halt(server);
    strv_free(&server->status);
    buf_free(&server->catalog);
    provider_pick(&server->settings, "state|detail", &server->status);
    if (!is_starting(&server->settings))
        return;
    provider_pick(&server->settings, "name|type|consent|client.*", &setup);
    server->client = child_start(&peer, server, false);
    chan_set_state(server->client.chan, pairs_get(&server->settings, "mcp_url") ? REMOTE : LOCAL);
    chan_send(server->client.chan, SUP_MCP_SETUP, LIST(&setup), NUM(ui_can_ask()));
}

static bool on_resolved(void *cause, struct msg *msg) {
    const char *name = msg_text(msg);
    struct server **link = &servers;
    while (*link && !streq((*link)->name, name))
        link = &(*link)->next;
    struct server *server = *link = *link ? *link : xcalloc(1, sizeof(*server));
    const struct strv *now = msg_list(msg);
    if (is_starting(&server->settings) && (!is_starting(now) || pairs_get(now, "sign_out")))
        subagent_stop_all();
    /* As a setting, so that a subagent inherits it. */
    if (pairs_get(now, "toggled"))
        config_add(
            FROM_USER, "this session", WORDS("mcp", "toggled", name), pairs_get(now, "toggled"));
    xreplace(&server->name, name);
    strv_free(&server->settings);
    strv_add_all(&server->settings, strv_items(now));
    if (pairs_get(&server->settings, "sign_out"))
        auth_file_write(pairs_text(&server->settings, "origin"), NULL, NULL, cause);
    if (pairs_get(&server->settings, "restart"))
        restart(server);
    publish(server);
    return true;
}

static void on_resolver_ended(void *kept, const char *cause) {
    if (cause)
        xreplace(kept, cause);
}

/* The resolver sees no key, and of a server that is not trusted only the name. */
static bool resolve(const char *const *words, char **cause) {
    static const struct route steps[] = { { MCP_RESOLVED, ANY_STATE, on_resolved }, { 0 } };
    static const struct peer resolver = { "kigi-mcp", steps, on_resolver_ended };
    AUTO_STRV struct strv settings = { 0 }, variables = { 0 }, known = { 0 };
    revise_list(FROM_ANY, "@(mcp*|endpoints.ca_file)", &settings);
    strv_add_all(&known, WORDS("workspace", launch.workspace, "session", journal_id()));
    SERVERS_EACH (server)
        provider_pick(&server->settings, "name|digest", &known);
    environment_for_tools(false, &variables);
    struct child child = child_start(&resolver, cause, false);
    chan_send(child.chan, SUP_MCP_RESOLVE, LIST_OF(words), LIST(&settings), LIST(&variables),
        LIST(&known));
    while (chan_wait(child.chan, -1))
        continue;
    child_stop(&child, false);
    return *cause == NULL;
}

static void update(const char *verb) {
    AUTO_FREE char *cause = NULL;
    if (!resolve(WORDS(verb), &cause))
        ui_notice(NOTICE_ERROR, "%s", cause);
}

bool mcp_wake(void *context, struct msg *msg) {
    update("list");
    return true;
}

void mcp_renew(bool new_cells) {
    if (servers)
        update(new_cells ? "renew" : "list");
    CONFIG_EACH (setting, servers ? 0 : FROM_TRUSTED, NULL)
        if (has_prefix(setting->name, "mcp_servers.") && !pairs_get(&setting->detail, "enabled"))
            chan_send(agent_chan(), SUP_MCP_SERVER,
                LIST_OF(WORDS("name", strchr(setting->name, '.') + 1, "state", "waiting")),
                BYTES("", 0));
}

void mcp_qualify(struct request *request) {
    const struct server *server = owner_of(request->subject);
    request->outward = server && pairs_get(&server->settings, "outward");
    request->against_plan = request->outward && boundary_sandbox()->planning &&
        !strv_has(&server->status, request->subject);
}

struct chan *mcp_start_job(struct job *job, char **cause) {
    const char *tool = pairs_text(job->arguments, "tool_name");
    struct server *server = owner_of(tool);
    if (server && word_index(WORDS("failed", "stopped"), pairs_text(&server->status, "state")) >= 0)
        restart(server);
    if (server == NULL || server->client.chan == NULL) {
        fail(cause, "No MCP server that may run has the tool %s. Use search_tool.", tool);
        return NULL;
    }
    struct chan *chan = child_spawn_job(server->client.chan, job->name, job->peer, job->context);
    chan_send(chan, SUP_JOB, LIST(job->arguments), LIST(&job->options));
    return chan;
}

bool mcp_command(const struct strv *words, char **reply) {
    const char *verb = strv_items(words)[0];
    bool edits = streq(verb, "add") || streq(verb, "remove");
    watched = agent_chan() != NULL;
    if (edits && !revise_servers(strv_items(words), reply))
        return false;
    if (edits)
        ui_notice(NOTICE_INFO, "the server is %s", streq(verb, "add") ? "added" : "removed");
    if (watched && (edits || streq(verb, "reload")))
        config_load_servers("config.toml");
    config_end_parser();
    return resolve(strv_items(words), reply);
}

int mcp_subcommand(void) {
    char *cause = NULL;
    bool failed = false;
    boundary_survey();
    boundary_choose();
    if (strv_has(&launch.operands, "doctor"))
        boundary_check_workspace();
    if (!mcp_command(&launch.operands, &cause))
        fatal("%s", cause);
    SERVERS_EACH (server)
        for (; is_starting(&server->status); session_wait(&changed))
            changed = false;
    watched = true;
    SERVERS_EACH (server) {
        publish(server);
        failed |= pairs_get(&server->settings, "checked") &&
            !streq(pairs_get(&server->status, "state"), "ready");
    }
    return failed;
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
