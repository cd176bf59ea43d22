/* The name server's replies, and which addresses a name may lead to. */
#include <arpa/inet.h>
#include <atf-c.h>

#include "netproxy/proxy/gate.h"
#include "netproxy/proxy/names.h"

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define QUERY(name, type) \
    ((struct bytes){ HEADER name "\0\0" type "\0\1", sizeof(HEADER name) + 4 })

/* Returns the reply's code, or -1 without one. */
static int ask(struct bytes query, uint32_t *address) {
    AUTO_BUF struct buf reply = { 0 };
    AUTO_FREE char *exact = memcpy(xcalloc(query.len + !query.len, 1), query.data, query.len);
    names_answer((struct bytes){ exact, query.len }, &reply);
    *address = 0;
    if (reply.len && reply.data[7])
        memcpy(address, reply.data + reply.len - sizeof(*address), sizeof(*address));
    *address = ntohl(*address);
    return reply.len ? reply.data[3] & 0xf : -1;
}

ATF_TC_WITHOUT_HEAD(each_name_keeps_an_address_of_its_own);
ATF_TC_BODY(each_name_keeps_an_address_of_its_own, tc) {
    uint32_t first = 0, again = 0, other = 0;
    ATF_CHECK_EQ(0, ask(QUERY("\1x\4test", "\1"), &first));
    ATF_CHECK_EQ(0, ask(QUERY("\1X\4TeSt", "\1"), &again));
    ATF_CHECK_EQ(0, ask(QUERY("\1y\4test", "\1"), &other));
    ATF_CHECK(first == again && first != other);
    ATF_CHECK_STREQ("x.test", names_find(first));
    ATF_CHECK_EQ(0, ask(QUERY("\1x\4test", "\x1c"), &other));
    ATF_CHECK_EQ(0, other);
    ATF_CHECK_EQ(0, ask(QUERY("\1x\11localhost", "\1"), &other));
    ATF_CHECK_EQ(INADDR_LOOPBACK, other);
    ATF_CHECK(!names_find(INADDR_LOOPBACK));
}

ATF_TC_WITHOUT_HEAD(a_bad_query_gets_no_address);
ATF_TC_BODY(a_bad_query_gets_no_address, tc) {
    uint32_t address = 0;
    ATF_CHECK_EQ(3, ask(QUERY("\3x y\4test", "\1"), &address));
    ATF_CHECK_EQ(3, ask(QUERY("\3x\0y\4test", "\1"), &address));
    ATF_CHECK_EQ(3, ask(QUERY("", "\1"), &address));
    ATF_CHECK_EQ(1, ask(QUERY("\6x.test", "\1"), &address));
    ATF_CHECK_EQ(1, ask(QUERY("\xc0\x0c", "\1"), &address));
    for (struct bytes cut = QUERY("\1x\4test", "\1"); cut.len-- > 0;)
        ATF_CHECK_EQ(cut.len < sizeof(HEADER) - 1 ? -1 : 1, ask(cut, &address));
}

static enum gate_verdict leads_to(const char *name, const char *address) {
    struct host named, resolved;
    ATF_REQUIRE(host_parse(&named, name, strlen(name), 443));
    ATF_REQUIRE(host_parse(&resolved, address, strlen(address), 443));
    return gate_judge_resolved(&(struct strv){ 0 }, &named, &resolved).verdict;
}

ATF_TC_WITHOUT_HEAD(an_internal_domain_opens_private_addresses_only);
ATF_TC_BODY(an_internal_domain_opens_private_addresses_only, tc) {
    AUTO_STRV struct strv settings = { 0 };
    pairs_add(&settings, "sandbox.internal_domains", "Corp.test");
    gate_setup(&settings);
    gate_set(NETWORK_ALLOW, &(struct strv){ 0 });
    ATF_CHECK_EQ(GATE_PASS, leads_to("corp.test", "10.0.0.1"));
    ATF_CHECK_EQ(GATE_PASS, leads_to("a.b.corp.test:22", "[fd00::1]:22"));
    ATF_CHECK_EQ(GATE_ASK, leads_to("notcorp.test", "10.0.0.1"));
    ATF_CHECK_EQ(GATE_ASK, leads_to("corp.test", "127.0.0.1"));
    ATF_CHECK_EQ(GATE_CLOSED, leads_to("corp.test", "169.254.0.1"));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, each_name_keeps_an_address_of_its_own);
    ATF_TP_ADD_TC(tp, a_bad_query_gets_no_address);
    ATF_TP_ADD_TC(tp, an_internal_domain_opens_private_addresses_only);
    return atf_no_error();
}
