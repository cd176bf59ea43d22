#include "supervisor/includes.h"

#include <linux/netlink.h>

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

struct strv *network_remembered(const char *kind) {
    return strv_append(store_recall(project_identity(), kind), store_recall(NULL, kind));
}

bool network_remember(const char *kind, const char *value, const char *scope) {
    return matches("@(project|all)", scope) &&
        store_amend(streq(scope, "all") ? NULL : project_identity(), NULL, PAIRS(kind, value));
}

bool network_may_grant(const char *entry) {
    if (boundary_now->network == NETWORK_DENY)
        return failure("the network mode is \"deny\"; only --network or /network changes that");
    return site_allows_host("sandbox.allowed_hosts", entry) ||
        failure("the administrator does not allow %s", entry);
}

bool network_grant(const char *const *entries, const char *scope) {
    struct sandbox *draft = temp_sandbox(&boundary_snapshot);
    for (; *entries; entries++) {
        AUDIT("grant", "host", *entries, "scope", scope);
        if (!network_remember("host", *entries, scope))
            strv_add_once(&draft->hosts, *entries);
    }
    return boundary_change(draft, "network");
}

static void close_inquiry(struct inquiry *inquiry, enum network_verdict verdict) {
    chan_send(proxy.chan, SUP_VERDICT, NUM(inquiry->id), NUM(verdict));
    ui_withdraw(inquiry);
    LIST_REMOVE(inquiry, link);
    strv_free(&inquiry->entries);
    free(inquiry);
}

void network_update(void) {
    const struct sandbox *now = boundary_now;
    chan_send(proxy.chan, SUP_NETWORK, NUM(profile_network(now)), LIST(&now->hosts));
    LIST_EACH (inquiry, one, &inquiries)
        if (now->network != NETWORK_ALLOWLIST ||
            host_entries_cover(&now->hosts, *one->entries.item))
            close_inquiry(one, VERDICT_WITHDRAWN);
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct inquiry *inquiry = context;
    const struct strv *entries = temp_copy(&inquiry->entries);
    bool lasts = !matches("@(no|once)", choice);
    AUDIT("approval", "subject", entries->item[0], "choice", choice);
    STRV_EACH (entry, !lasts && call_is_running() ? entries : NULL)
        pairs_set(&network_answers, entry, choice);
    close_inquiry(inquiry, streq(choice, "no") ? VERDICT_NO : VERDICT_YES);
    if (lasts && !network_grant(strv_items(entries), choice))
        ui_tell(NOTICE_ERROR, last_failure);
}

static bool on_ask(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const struct strv *entries = msg_list(msg);
    bool well_formed = entries->len > 0 && entries->len <= QUESTION_HOST_LIMIT, grantable = true;
    STRV_EACH (entry, entries) {
        well_formed = well_formed && !host_entry_fault(entry);
        grantable = grantable && well_formed && network_may_grant(entry);
    }
    if (!well_formed)
        return false;
    const char *name = msg_text(msg), *answer = pairs_get(&network_answers, entries->item[0]);
    if (!grantable || !ui_can_ask() || answer) {
        chan_send(proxy.chan, SUP_VERDICT, NUM(id),
            NUM(grantable && streq(answer, "once") ? VERDICT_YES : VERDICT_NO));
        return true;
    }
    struct inquiry *inquiry = NEW(struct inquiry, .id = id);
    strv_set(&inquiry->entries, entries);
    LIST_INSERT_HEAD(&inquiries, inquiry, link);
    ui_ask("host",
        temp_text("Let tools connect to this %s%s?", *name ? "local address of " : "host", name),
        bytes_of(temp_join(entries, "\n")), network_choices, on_answer, inquiry);
    return true;
}

static void on_connected(void *context, struct msg *msg) {
    AUDIT("connection", "subject", MSG_TEXT(msg, 0));
    agent_add_to_receipt("contacted", msg_text(msg));
}

void network_stop(void) {
    child_stop(&proxy, false);
    LIST_EACH (inquiry, inquiry, &inquiries)
        close_inquiry(inquiry, VERDICT_NO);
}

static void on_ended(void *context, const char *cause) {
    ui_warn("the proxy ended and its connections were cut: %s", either(cause, "it was killed"));
    network_stop();
    LIST_EACH (cell, cell, &cells)
        chan_send(cell_is_alive(cell) ? cell->child.chan : NULL, SUP_PROXY_ENDED);
}

static const struct route routes[] = { { PROXY_ASK, ANY_STATE, on_ask },
    { PROXY_CONNECTED, ANY_STATE, .take = on_connected },
    { PROXY_BLOCKED, ANY_STATE, .take = call_on_blocked },
    { PROXY_HANDOVER, ANY_STATE, aide_on_handover }, { 0 } };
static const struct peer peer = { "kigi-proxy", routes, on_ended };

static struct chan *running_proxy(void) {
    if (proxy.chan)
        return proxy.chan;
    proxy = child_start(&peer, NULL);
    struct strv *options = PAIRS("ca_file", config_get("endpoints.ca_file"));
    strv_append(strv_append(options, environment_proxy_options()), aide_describe());
    strv_append(options, config_pairs(FROM_REQUIREMENTS, "sandbox.*"));
    chan_send(proxy.chan, SUP_PROXY_SETUP, LIST(options));
    network_update();
    return proxy.chan;
}

void network_on_listener(void *context, struct msg *msg) {
    const struct cell *cell = context;
    chan_send(cell_is_alive(cell) ? running_proxy() : proxy.chan, SUP_LISTENER,
        NUM(cell->child.pid), msg->field[0], LIST(&cell->hosts), msg->field[1]);
}

void network_drop_listeners(const struct cell *cell) {
    chan_send(proxy.chan, SUP_UNLISTEN, NUM(cell->child.pid));
}

int network_connect(const struct strv *hosts) {
    AUTO_CLOSE int theirs = -1;
    int ours = child_socketpair(&theirs);
    chan_send(running_proxy(), SUP_CLIENT, LIST(hosts), FD(theirs));
    return ours;
}

int network_connect_to(const char *host) {
    bool plain = host && !host_entry_fault(host) && !strpbrk(host, "*/");
    return network_connect(plain ? temp_words(WORDS(host)) : NULL);
}

void network_on_visitor(void *context, struct msg *msg) {
    chan_send(running_proxy(), SUP_JOIN, msg->field[0], msg->field[1]);
}

static void on_visitor(evutil_socket_t fd, short what, void *port) {
    AUTO_CLOSE int visitor = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    /* With this the keeper tells whether the visitor is the person's. */
    AUTO_CLOSE int owners = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const struct cell *cell = boundary_cell(false);
    if (cell)
        chan_send(cell->child.chan, SUP_VISITOR, NUM(*(int *)port), FD(visitor), FD(owners));
}

bool network_publish(const char *ports, bool open) {
    static struct event *listeners[UINT16_MAX + 1];
    static int insides[UINT16_MAX + 1];
    char *end = NULL;
    long port = strtol(ports, &end, 10), inside = *end == ':' ? strtol(end + 1, &end, 10) : port;
    if (*end || port < 1 || port > UINT16_MAX || inside < 1 || inside > UINT16_MAX)
        return failure("cannot publish \"%s\": give PORT or HOST_PORT:PORT", ports);
    if (!boundary_now->enabled)
        return failure("cannot publish a port: the sandbox is off");
    if (streq(config_required("sandbox.allow_publish"), "false"))
        return failure("cannot publish a port: the administrator does not allow it");
    struct event **visited = &listeners[port];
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
        return failure("cannot publish on port %ld: %m; give another HOST_PORT:%ld", port, inside);
    }
    insides[port] = (int)inside;
    *visited = event_new(launch_loop(), fd, EV_READ | EV_PERSIST, on_visitor, &insides[port]);
    event_add(*visited, NULL);
    return command_succeed(
        "Port %ld of the sandbox is at http://127.0.0.1:%ld/, for you alone.", inside, port);
}

void network_collect_reports(void) {
    chan_wait(proxy.chan, 0);
    strv_free(&network_answers);
}
