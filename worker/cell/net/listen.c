/* The sockets that the keeper opens in the cell for the proxy to serve. */
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/log.h"
#include "policy/host.h"
#include "worker/cell/environment.h"
#include "worker/cell/net/door.h"
#include "worker/cell/net/net.h"
#include "worker/cell/tier/broker.h"
#include "worker/cell/tier/tier.h"

#define DNS_PORT 53
#define WIDEST_BLOCK 8

static const int usual_ports[] = { 22, 80, 443 };

static struct chan *supervisor; /* NULL until the network is open */
static struct strv waiting;     /* entries, until then */
static struct strv tried, held; /* ports */

/* The listeners for the proxy's port and the usual ones, if init has opened them. */
static int ahead[1 + NITEMS(usual_ports)];
static bool opened_ahead;

static int bound(int family, int type, const void *address, socklen_t size) {
    int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(fd, address, size) == 0 && (type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0))
        return fd;
    log_debug("cannot listen in the cell: %m");
    cleanup_fd(&fd);
    return -1;
}

static int listen_at(int type, uint32_t address, int port) {
    struct sockaddr_in local = { AF_INET, htons((uint16_t)port), { htonl(address) } };
    return tier_is_landlock() ? broker_listen(port) : bound(AF_INET, type, &local, sizeof(local));
}

static int listen_as_proxy(void) {
    return opened_ahead ? ahead[0] : listen_at(SOCK_STREAM, INADDR_LOOPBACK, PROXY_PORT);
}

static int listen_at_port(int port) {
    for (size_t i = 0; opened_ahead && i < NITEMS(usual_ports); i++)
        if (usual_ports[i] == port)
            return ahead[1 + i];
    return listen_at(SOCK_STREAM, INADDR_ANY, port);
}

static int hold(int port, int listener) {
    if (listener >= 0)
        strv_adopt(&held, xasprintf("%d", port));
    return listener;
}

/* By a relative name, because the directory is writable through this handle alone. */
static int listen_as_agent(int own) {
    struct sockaddr_un local = { AF_UNIX, NET_FOLDER "/" NET_AGENT_SOCKET };
    int fd = fchdir(own) == 0 ? bound(AF_UNIX, SOCK_STREAM, &local, sizeof(local)) : -1;
    if (chdir("/") < 0)
        fatal("cannot return to the cell's root: %m");
    return fd;
}

/* An IPv4 address or block becomes the cell's own, so that dialling it arrives at a listener. */
static void claim_addresses(const struct host *host, long bits) {
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr to;
        uint32_t address;
        struct rtattr through;
        uint32_t interface;
    } request = {
        { sizeof(request), RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE },
        { .rtm_family = AF_INET,
            .rtm_dst_len = (uint8_t)bits,
            .rtm_table = RT_TABLE_LOCAL,
            .rtm_scope = RT_SCOPE_HOST,
            .rtm_type = RTN_LOCAL },
        { RTA_LENGTH(sizeof(uint32_t)), RTA_DST },
        0,
        { RTA_LENGTH(sizeof(uint32_t)), RTA_OIF },
        if_nametoindex("lo"),
    };
    memcpy(&request.address, host->address + 12, sizeof(request.address));
    request.address &= htonl(UINT32_MAX << (32 - bits));
    AUTO_CLOSE int routes = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (send(routes, &request, sizeof(request), 0) < 0)
        log_debug("cannot lead %s to the proxy: %m", host->name);
}

/* getaddrinfo(AI_ADDRCONFIG) takes a machine with only 127.0.0.1 to have no IPv4. */
static void add_second_address(void) {
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK + 1) } };
    struct ifreq alias = { .ifr_name = "lo:names" };
    memcpy(&alias.ifr_addr, &address, sizeof(address));
    AUTO_CLOSE int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (ioctl(any, SIOCSIFADDR, &alias) < 0)
        log_debug("cannot give the loopback a second address: %m");
}

static bool offer(int port, int fd) {
    if (fd >= 0)
        door_add(port, fd);
    return fd >= 0;
}

static void open_port(int port) {
    AUTO_FREE char *name = xasprintf("%d", port);
    if (strv_has(&tried, name))
        return;
    strv_add(&tried, name);
    if (offer(port, hold(port, listen_at_port(port))))
        return;
    AUTO_FREE char *notice =
        xasprintf("cannot forward port %d: it is taken inside the sandbox", port);
    chan_send(supervisor, CELL_NOTICE, TEXT(notice));
}

/*
 * The supervisor has checked its form: NAME, *.NAME, ADDRESS or ADDRESS/BITS, then perhaps :PORT.
 */
static void open_entry(const char *entry) {
    struct host host;
    const char *start = entry + strspn(entry, "*."), *slash = strchrnul(start, '/');
    char *port = NULL;
    long bits = *slash ? strtol(slash + 1, &port, 10) : 32;
    /* In a cell, a loopback address means the cell. */
    if (!host_parse(&host, start, (size_t)(slash - start),
            port && *port ? (int)strtol(port + 1, NULL, 10) : 0) ||
        (host.numeric &&
            (!host_is_ipv4(&host) || host_classify(&host) == HOST_LOOPBACK || bits < WIDEST_BLOCK ||
                bits > 32)))
        return;
    if (tier_is_landlock() && !streq(host.name, "localhost"))
        return;
    if (host.numeric)
        claim_addresses(&host, bits);
    if (host.port)
        open_port(host.port);
}

void net_listen(const struct strv *entries) {
    STRV_EACH (entry, entries)
        if (supervisor)
            open_entry(entry);
        else
            strv_add(&waiting, entry);
}

void net_open(struct chan *to, const struct view *view, bool agent) {
    supervisor = to;
    offer(LISTEN_PROXY, hold(PROXY_PORT, listen_as_proxy()));
    net_listen(&waiting);
    strv_free(&waiting);
    /* The rest takes a network of the cell's own. */
    if (tier_is_landlock())
        return;
    if (!opened_ahead)
        add_second_address();
    offer(LISTEN_NAMES, listen_at(SOCK_DGRAM, INADDR_LOOPBACK, DNS_PORT));
    if (agent)
        offer(LISTEN_SSH_AGENT, listen_as_agent(view->own));
    for (size_t i = 0; i < NITEMS(usual_ports); i++)
        open_port(usual_ports[i]);
}

void net_open_ahead(struct chan *keeper) {
    add_second_address();
    ahead[0] = listen_as_proxy();
    for (size_t i = 0; i < NITEMS(usual_ports); i++)
        ahead[1 + i] = listen_at_port(usual_ports[i]);
    chan_send(keeper, INIT_LISTENERS, FD(ahead[0]), FD(ahead[1]), FD(ahead[2]), FD(ahead[3]));
    for (size_t i = 0; i < NITEMS(ahead); i++)
        cleanup_fd(&ahead[i]);
}

bool net_on_listeners(void *context, struct msg *msg) {
    for (size_t i = 0; i < NITEMS(ahead); i++)
        ahead[i] = msg_fd(msg);
    return opened_ahead = true;
}

bool net_holds(int port) {
    AUTO_FREE char *name = xasprintf("%d", port);
    return strv_has(&held, name);
}
