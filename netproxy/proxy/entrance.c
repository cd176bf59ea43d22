/* Where a new client is bound, going by the listener and the address that it came to. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "netproxy/proxy/conn.h"
#include "netproxy/proxy/names.h"

#define SOCKS_VERSION 5
#define IDLE_SECONDS 300

static const struct dialect forwarded = { .tunnels = true, .connected = tunnel_relay };
static const struct dialect transparent = { .tunnels = true, .connected = tunnel_start };

static void choose_dialect(struct conn *conn) {
    const char *first = NULL;
    ssize_t got = stream_peek(&conn->client, 1, &first);
    if (got > 0)
        conn_next(conn, *first == SOCKS_VERSION ? socks_start : exchange_start, HANDSHAKE_SECONDS);
    else if (got != STREAM_WAIT || conn->expired)
        conn->step = NULL;
}

/* A client that knows of no proxy: the address that it dialled stands for its target. */
static void follow_address(struct conn *conn, int fd, int port) {
    struct sockaddr_in local = { 0 };
    getsockname(fd, &local, &(socklen_t){ sizeof(local) });
    uint32_t address = ntohl(local.sin_addr.s_addr);
    const char *name = names_cover(address) ? names_find(address) : "localhost";
    if (address >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET) {
        host_set_address(&conn->target, &local.sin_addr, sizeof(local.sin_addr));
    } else if (!name || !host_parse_name(&conn->target, name, strlen(name))) {
        conn_reset(conn);
        return;
    }
    conn->target.port = port;
    /* A port that is not forwarded asks nobody: the client meant a server in the cell. */
    conn->declined = streq(conn->target.name, "localhost");
    conn->dialect = conn->declined ? &forwarded : &transparent;
    conn->direct = port == 80 && !conn->declined;
    conn_next(conn, conn->direct ? exchange_start : dial_start, conn->direct ? IDLE_SECONDS : 0);
}

void entrance_admit(int fd, const struct entrance *entrance) {
    struct conn *conn = conn_new(fd);
    if (!conn)
        return;
    conn->listener = entrance->listener;
    strv_add_all(&conn->own, strv_items(&entrance->own));
    if (entrance->port == LISTEN_SSH_AGENT) {
        conn->aide = "";
        tunnel_relay(conn);
    } else if (entrance->port == LISTEN_PROXY) {
        conn_next(conn, choose_dialect, IDLE_SECONDS);
    } else {
        follow_address(conn, fd, entrance->port);
    }
    conn_wake(conn);
}
