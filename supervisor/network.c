#include "supervisor/includes.h"

#include <linux/netlink.h>
#include <netinet/in.h>

/* A host and the others of its package registry. */
#define QUESTION_HOST_LIMIT 4

struct inquiry {
    LIST_ENTRY(inquiry) link;
    int64_t id;
    struct strv entries;
};

const char *const network_choices[] = { "once", "Yes, once", "session", "Yes, for this session",
    "project", "Yes, for this project", "all", "Yes, for all projects", NULL };

static struct child proxy;
static LIST_HEAD(, inquiry) inquiries = LIST_HEAD_INITIALIZER(inquiries);
struct strv network_answers;

void network_add_remembered(const char *kind, struct strv *hosts) {
    AUTO_STRV struct strv stored = { 0 };
    store_load(project_identity(), &stored);
    store_load(NULL, &stored);
    PAIRS_EACH (name, entry, &stored)
        if (streq(name, kind))
            strv_add_once(hosts, entry);
}

bool network_may_grant(const char *entry, char **cause) {
    if (boundary_sandbox()->network == NETWORK_DENY)
        return fail(cause, "the network mode is \"deny\"; only --network or /network changes that");
    AUTO_STRV struct strv ceiling = { 0 };
    config_values(FROM_REQUIREMENTS, "sandbox.allowed_hosts", &ceiling);
    return !config_required("sandbox.allowed_hosts") || host_entries_cover(&ceiling, entry) ||
        fail(cause, "the administrator does not allow %s", entry);
}

bool network_grant(const char *const *entries, const char *scope, char **cause) {
    struct sandbox draft = { 0 };
    boundary_draft(&draft);
    for (; *entries; entries++) {
        AUDIT("grant", "host", *entries, "scope", scope);
        if (streq(scope, "session") ||
            !store_amend(
                streq(scope, "all") ? NULL : project_identity(), NULL, WORDS("host", *entries)))
            strv_add_once(&draft.hosts, *entries);
    }
    return boundary_change(&draft, "network", cause);
}

static void close_inquiry(struct inquiry *inquiry, enum network_verdict verdict) {
    chan_send(proxy.chan, SUP_VERDICT, NUM(inquiry->id), NUM(verdict));
    ui_withdraw(inquiry);
    LIST_REMOVE(inquiry, link);
    strv_free(&inquiry->entries);
    free(inquiry);
}

void network_update(void) {
    const struct sandbox *sandbox = boundary_sandbox();
    chan_send(proxy.chan, SUP_NETWORK, NUM(sandbox->enabled ? sandbox->network : NETWORK_ALLOW),
        LIST(&sandbox->hosts));

    struct inquiry *inquiry = NULL, *next = NULL;
    LIST_FOREACH_SAFE (inquiry, &inquiries, link, next)
        if (sandbox->network != NETWORK_ALLOWLIST ||
            host_entries_cover(&sandbox->hosts, inquiry->entries.item[0]))
            close_inquiry(inquiry, VERDICT_WITHDRAWN);
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct inquiry *inquiry = context;
    AUTO_STRV struct strv lasting = { 0 };
    AUTO_FREE char *cause = NULL;
    AUDIT("approval", "subject", inquiry->entries.item[0], "choice", choice);
    STRV_EACH (entry, &inquiry->entries)
        if (!streq(choice, "no") && !streq(choice, "once"))
            strv_add(&lasting, entry);
        else if (call_is_running())
            pairs_set(&network_answers, entry, choice);
    close_inquiry(inquiry, streq(choice, "no") ? VERDICT_NO : VERDICT_YES);
    if (lasting.len && !network_grant(strv_items(&lasting), choice, &cause))
        ui_notice(NOTICE_ERROR, "%s", cause);
}

static bool on_ask(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const struct strv *entries = msg_list(msg);
    AUTO_FREE char *cause = NULL;
    if (entries->len == 0 || entries->len > QUESTION_HOST_LIMIT)
        return false;
    STRV_EACH (entry, entries) {
        if (host_entry_fault(entry))
            return false;
        if (cause == NULL)
            network_may_grant(entry, &cause);
    }
    const char *name = msg_text(msg), *answer = pairs_get(&network_answers, entries->item[0]);
    if (cause || !ui_can_ask() || answer) {
        chan_send(proxy.chan, SUP_VERDICT, NUM(id),
            NUM(!cause && streq(answer, "once") ? VERDICT_YES : VERDICT_NO));
        return true;
    }
    struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));
    inquiry->id = id;
    strv_add_all(&inquiry->entries, strv_items(entries));
    LIST_INSERT_HEAD(&inquiries, inquiry, link);
    AUTO_FREE char *request = strv_join(&inquiry->entries, "\n");
    AUTO_FREE char *title =
        xasprintf("Let tools connect to this %s%s?", *name ? "local address of " : "host", name);
    ui_ask("host", title, (struct bytes){ request, strlen(request) }, network_choices, on_answer,
        inquiry);
    return true;
}

static bool on_connected(void *context, struct msg *msg) {
    const char *host = msg_text(msg);
    AUDIT("connection", "subject", host);
    session_add_to_receipt("contacted", host);
    return true;
}

void network_stop(void) {
    child_stop(&proxy, false);
    while (!LIST_EMPTY(&inquiries))
        close_inquiry(LIST_FIRST(&inquiries), VERDICT_NO);
}

static void on_ended(void *context, const char *cause) {
    ui_notice(NOTICE_WARNING, "the proxy ended and its connections were cut%s%s", cause ? ": " : "",
        cause ? cause : "");
    network_stop();
    struct cell *cell = NULL;
    LIST_FOREACH (cell, &cells, link)
        chan_send(cell_is_alive(cell) ? cell->child.chan : NULL, SUP_PROXY_ENDED);
}

static const struct route routes[] = {
    { PROXY_ASK, ANY_STATE, on_ask },
    { PROXY_CONNECTED, ANY_STATE, on_connected },
    { PROXY_BLOCKED, ANY_STATE, call_on_blocked },
    { PROXY_HANDOVER, ANY_STATE, aide_on_handover },
    { 0 },
};
static const struct peer peer = { "kigi-proxy", routes, on_ended };

static void start_proxy(void) {
    AUTO_STRV struct strv options = { 0 };
    if (proxy.chan)
        return;
    proxy = child_start(&peer, NULL, false);
    pairs_add(&options, "ca_file", config_get("endpoints.ca_file"));
    environment_add_proxy_options(&options);
    strv_add_all(&options, strv_items(aide_describe()));
    CONFIG_EACH (setting, FROM_REQUIREMENTS, NULL)
        pairs_add(
            &options, setting->name, has_prefix(setting->name, "sandbox.") ? setting->value : NULL);
    chan_send(proxy.chan, SUP_PROXY_SETUP, LIST(&options));
    network_update();
}

bool network_on_listener(void *context, struct msg *msg) {
    const struct cell *cell = context;
    if (cell_is_alive(cell))
        start_proxy();
    chan_send(proxy.chan, SUP_LISTENER, NUM(cell->child.pid), msg->field[0], LIST(&cell->hosts),
        msg->field[1]);
    return true;
}

void network_drop_listeners(const struct cell *cell) {
    chan_send(proxy.chan, SUP_UNLISTEN, NUM(cell->child.pid));
}

int network_connect(const struct strv *hosts) {
    int ends[2];
    child_socketpair(ends);
    start_proxy();
    chan_send(proxy.chan, SUP_CLIENT, LIST(hosts), FD(ends[1]));
    close(ends[1]);
    return ends[0];
}

bool network_on_visitor(void *context, struct msg *msg) {
    AUTO_CLOSE int visitor = msg_fd(msg), server = msg_fd(msg);
    start_proxy();
    chan_send(proxy.chan, SUP_JOIN, FD(visitor), FD(server));
    return true;
}

static void on_visitor(evutil_socket_t fd, short what, void *port) {
    AUTO_FREE char *cause = NULL;
    AUTO_CLOSE int visitor = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    /* With this the keeper tells whether the visitor is the person's. */
    AUTO_CLOSE int owners = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const struct cell *cell = boundary_cell(false, &cause);
    if (cell)
        chan_send(cell->child.chan, SUP_VISITOR, NUM(*(int *)port), FD(visitor), FD(owners));
}

bool network_publish(const char *ports, bool open, char **reply) {
    static struct {
        struct event *visited;
        int inside;
    } published[UINT16_MAX + 1];
    char *end = NULL;
    long port = strtol(ports, &end, 10), inside = *end == ':' ? strtol(end + 1, &end, 10) : port;
    if (*end || port < 1 || port > UINT16_MAX || inside < 1 || inside > UINT16_MAX)
        return fail(reply, "cannot publish \"%s\": give PORT or HOST_PORT:PORT", ports);
    if (!boundary_sandbox()->enabled || streq(config_required("sandbox.allow_publish"), "false"))
        return fail(reply, "cannot publish a port: %s",
            boundary_sandbox()->enabled ? "the administrator does not allow it"
                                        : "the sandbox is off");
    struct event **visited = &published[port].visited;
    if (*visited) {
        AUTO_CLOSE int old = event_get_fd(*visited);
        event_free(*visited);
        *visited = NULL;
    }
    AUDIT(open ? "grant" : "revocation", "publish", ports);
    if (!open)
        return true;
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(fd, &address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0) {
        cleanup_fd(&fd);
        return fail(reply, "cannot publish on port %ld: %m; choose another with HOST_PORT:%ld",
            port, inside);
    }
    published[port].inside = (int)inside;
    *visited =
        event_new(launch.loop, fd, EV_READ | EV_PERSIST, on_visitor, &published[port].inside);
    *reply = xasprintf(
        "Port %ld of the sandbox is at http://127.0.0.1:%ld/, for you alone.", inside, port);
    return event_add(*visited, NULL) == 0;
}

void network_collect_reports(void) {
    chan_wait(proxy.chan, 0);
    strv_free(&network_answers);
}
