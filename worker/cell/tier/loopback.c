/*
 * Every TCP socket of the cell signs its segments with the cell's own key (RFC 2385). The kernel
 * drops a segment that lacks its socket's key, or has one that the socket does not expect. So the
 * cell's sockets talk to each other, and to nothing else.
 */
#include "worker/cell/tier/loopback.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/buf.h"
#include "worker/cell/tier/broker.h"

#define KEY_SIZE 32
#define ANSWER_SIZE 8192

static struct buf bound;    /* the inode of each socket that the broker has bound */
static struct buf forwards; /* a struct forward for each port that lies elsewhere on the host */

struct forward {
    in_port_t named, real;
};

int loopback_socket(int flags) {
    static struct tcp_md5sig key = { .tcpm_addr = { AF_INET },
        .tcpm_flags = TCP_MD5SIG_FLAG_PREFIX };
    if (key.tcpm_keylen == 0)
        arc4random_buf(key.tcpm_key, key.tcpm_keylen = KEY_SIZE);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0 ||
        (setsockopt(fd, IPPROTO_TCP, TCP_MD5SIG_EXT, &key, sizeof(key)) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) == 0))
        return fd;
    cleanup_fd(&fd);
    return -1;
}

bool loopback_covers(const struct sockaddr_in *address) {
    uint32_t host = ntohl(address->sin_addr.s_addr);
    return host == INADDR_ANY || host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static struct forward *find_forward(in_port_t port) {
    struct forward *all = (void *)forwards.data;
    for (size_t i = 0; i < forwards.len / sizeof(*all); i++)
        if (all[i].named == port)
            return &all[i];
    return NULL;
}

static bool was_bound_here(ino_t inode) {
    const ino_t *all = (const void *)bound.data;
    for (size_t i = bound.len / sizeof(*all); i-- > 0;)
        if (all[i] == inode)
            return true;
    return false;
}

/* Whether the cell has a listener at this address. A kernel that cannot tell gets a yes. */
static bool leads_inside(const struct sockaddr_in *address) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = { { sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
        { AF_INET, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN,
            .id.idiag_sport = address->sin_port } };
    union {
        struct nlmsghdr header;
        char room[ANSWER_SIZE];
    } answer = { .header.nlmsg_type = NLMSG_ERROR };
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    ssize_t len =
        send(fd, &question, sizeof(question), 0) < 0 ? -1 : recv(fd, &answer, sizeof(answer), 0);
    if (len < 0 || answer.header.nlmsg_type == NLMSG_ERROR ||
        (answer.header.nlmsg_type == NLMSG_DONE && *(int *)NLMSG_DATA(&answer.header) < 0))
        return true;
    for (const struct nlmsghdr *row = &answer.header;
         NLMSG_OK(row, len) && row->nlmsg_type == SOCK_DIAG_BY_FAMILY; row = NLMSG_NEXT(row, len)) {
        const struct inet_diag_msg *listener = NLMSG_DATA(row);
        in_addr_t host = listener->id.idiag_src[0];
        if ((host == INADDR_ANY || host == address->sin_addr.s_addr) &&
            was_bound_here(listener->idiag_inode))
            return true;
    }
    return false;
}

/* Where the host has the port, as with one that is published, any free one stands in for it. */
static int bind_as(int fd, struct sockaddr_in address, in_port_t named) {
    struct stat info;
    if (bind(fd, &address, sizeof(address)) < 0 || fstat(fd, &info) < 0 ||
        getsockname(fd, &address, &(socklen_t){ sizeof(address) }) < 0)
        return -errno;
    buf_add(&bound, &info.st_ino, sizeof(info.st_ino));
    struct forward *known = find_forward(named), forward = { named, address.sin_port };
    if (known)
        *known = forward;
    else if (named != 0 && named != forward.real)
        buf_add(&forwards, &forward, sizeof(forward));
    return 0;
}

static struct sockaddr_in locate(struct sockaddr_in address) {
    const struct forward *forward = find_forward(address.sin_port);
    if (address.sin_addr.s_addr == INADDR_ANY)
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (forward)
        address.sin_port = forward->real;
    return address;
}

int loopback_bind(int fd, struct sockaddr_in address) {
    in_port_t named = address.sin_port;
    struct sockaddr_in real = locate(address);
    if (!loopback_covers(&address))
        return -EADDRNOTAVAIL;
    if (real.sin_port != named && leads_inside(&real))
        return -EADDRINUSE;
    int result = bind_as(fd, address, named);
    if (result != -EADDRINUSE || leads_inside(&real))
        return result;
    address.sin_port = 0;
    return bind_as(fd, address, named);
}

int loopback_connect(int fd, struct sockaddr_in address) {
    if (!loopback_covers(&address))
        return -ENETUNREACH;
    address = locate(address);
    /* No signed answer would come from anywhere else, and the command would wait for minutes. */
    if (!leads_inside(&address))
        return -ECONNREFUSED;
    return broker_result(connect(fd, &address, sizeof(address)));
}

int broker_listen(int port) {
    struct sockaddr_in any_port = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    int fd = loopback_socket(SOCK_NONBLOCK);
    if (bind_as(fd, any_port, htons((uint16_t)port)) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    cleanup_fd(&fd);
    return -1;
}

int broker_visit(int port) {
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    int fd = loopback_socket(SOCK_NONBLOCK), result = loopback_connect(fd, address);
    if (result == 0 || result == -EINPROGRESS)
        return fd;
    cleanup_fd(&fd);
    return -1;
}
