/* A client of a published port. The keeper connects it and reads none of its bytes. */
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "worker/cell/net/net.h"
#include "worker/cell/tier/broker.h"
#include "worker/cell/tier/tier.h"

/* A refusal on loopback is immediate. If the server's queue is full, the proxy does the waiting. */
#define PATIENCE_US 10000

bool net_visitor_is(int client, int owners, uid_t user) {
    struct sockaddr_in theirs = { 0 }, ours = { 0 };
    if (getpeername(client, &theirs, &(socklen_t){ sizeof(theirs) }) < 0 ||
        getsockname(client, &ours, &(socklen_t){ sizeof(ours) }) < 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
        { .sdiag_family = AF_INET,
            .sdiag_protocol = IPPROTO_TCP,
            .idiag_states = ~0U,
            .id = { theirs.sin_port, ours.sin_port, { theirs.sin_addr.s_addr },
                { ours.sin_addr.s_addr }, 0, { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = { 0 };
    /* A closed socket seems to be root's, and in place of a missing one a listener is found. */
    return send(owners, &request, sizeof(request), 0) > 0 &&
        recv(owners, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
        reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.idiag_inode != 0 &&
        reply.body.idiag_state != TCP_LISTEN && reply.body.idiag_uid == user;
}

static int connected(int family, const void *address, socklen_t size) {
    const struct timeval patience = { .tv_usec = PATIENCE_US };
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
        (connect(fd, address, size) == 0 || errno == EINPROGRESS))
        return fd;
    cleanup_fd(&fd);
    return -1;
}

int net_visit(int port) {
    struct sockaddr_in v4 = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    struct sockaddr_in6 v6 = { AF_INET6, v4.sin_port, 0, in6addr_loopback };
    /* Such a port may lead back to the published one. */
    if (net_holds(port))
        return -1;
    if (tier_is_landlock())
        return broker_visit(port);
    int fd = connected(AF_INET, &v4, sizeof(v4));
    return fd >= 0 ? fd : connected(AF_INET6, &v6, sizeof(v6));
}
