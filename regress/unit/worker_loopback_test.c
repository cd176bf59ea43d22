/* Which addresses a command in the landlock tier may name. */
#include <arpa/inet.h>
#include <atf-c.h>

#include "worker/cell/tier/loopback.h"

static bool covers(const char *text) {
    struct sockaddr_in address = { AF_INET };
    ATF_REQUIRE(inet_pton(AF_INET, text, &address.sin_addr) == 1);
    return loopback_covers(&address);
}

ATF_TC_WITHOUT_HEAD(only_the_loopback_can_be_named);
ATF_TC_BODY(only_the_loopback_can_be_named, tc) {
    ATF_CHECK(covers("127.0.0.1") && covers("127.255.0.9") && covers("0.0.0.0"));
    ATF_CHECK(!covers("126.255.255.255") && !covers("128.0.0.0") && !covers("1.0.0.127"));
    ATF_CHECK(!covers("10.0.0.1") && !covers("169.254.0.1") && !covers("0.0.0.1"));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, only_the_loopback_can_be_named);
    return atf_no_error();
}
