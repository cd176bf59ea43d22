/* Whose connection a published port has accepted, as the kernel tells it. */
#include <atf-c.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker/cell/net/net.h"

static bool belongs_to(int accepted, uid_t user) {
    AUTO_CLOSE int owners = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
    return net_visitor_is(accepted, owners, user);
}

ATF_TC_WITHOUT_HEAD(only_the_owner_of_a_live_socket_is_welcome);
ATF_TC_BODY(only_the_owner_of_a_live_socket_is_welcome, tc) {
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    ATF_REQUIRE(bind(listener, &address, sizeof(address)) == 0 && listen(listener, 1) == 0 &&
        getsockname(listener, &address, &(socklen_t){ sizeof(address) }) == 0 &&
        connect(client, &address, sizeof(address)) == 0);
    AUTO_CLOSE int accepted = accept(listener, NULL, NULL);
    ATF_CHECK(belongs_to(accepted, geteuid()));
    ATF_CHECK(!belongs_to(accepted, geteuid() + 1));
    /* A client that has only finished sending still has its socket. */
    shutdown(client, SHUT_WR);
    ATF_CHECK(belongs_to(accepted, geteuid()));
    close(client);
    ATF_CHECK(!belongs_to(accepted, geteuid()));
    ATF_CHECK(!belongs_to(accepted, 0));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, only_the_owner_of_a_live_socket_is_welcome);
    return atf_no_error();
}
