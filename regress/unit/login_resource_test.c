#include <atf-c.h>

#include "worker/login/resource.h"

ATF_TC_WITHOUT_HEAD(a_challenge_gives_its_own_fields_only);
ATF_TC_BODY(a_challenge_gives_its_own_fields_only, tc) {
    static const char *const cases[][2] = {
        { "Bearer scope=\"a b\"", "a b" },
        { "Bearer realm=x,SCOPE = plain, error=\"y\"", "plain" },
        { "Bearer error_description=\"no \\\"scope=wrong\\\"\", scope=\"right\"", "right" },
        { "Bearer other_scope=\"wrong\"", "none" },
        { "Bearer scope=\"unclosed\\", "unclosed\\" },
        { "=", "none" },
    };
    for (size_t i = 0; i < NITEMS(cases); i++) {
        AUTO_FREE char *scope = resource_challenge_field(cases[i][0], "scope");
        ATF_CHECK_STREQ(cases[i][1], scope ? scope : "none");
    }
}

ATF_TC_WITHOUT_HEAD(a_server_cannot_point_the_sign_in_at_this_machine_or_a_bare_address);
ATF_TC_BODY(a_server_cannot_point_the_sign_in_at_this_machine_or_a_bare_address, tc) {
    const char *server = "https://mcp.example.test/mcp";
    ATF_CHECK(resource_may_name(server, "https://mcp.example.test:8443/token"));
    ATF_CHECK(resource_may_name(server, "https://Login.Other.test/a?b=c@d"));
    ATF_CHECK(resource_may_name("http://127.0.0.1:1/mcp", "http://localhost:2/token"));
    ATF_CHECK(!resource_may_name("http://127.0.0.1:1/mcp", "http://other.test/token"));
    for (const char *const *url = WORDS("http://mcp.example.test/token", "https://localhost/",
             "https://a.localhost/", "https://localhost./", "https://127.0.0.1/", "https://[::1]/",
             "https://192.0.2.1/", "https://0x7f.0x1/", "https://2130706433/",
             "https://mcp.example.test:@localhost/", "file:///etc/passwd", "");
         *url; url++)
        ATF_CHECK_MSG(!resource_may_name(server, *url), "%s", *url);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, a_challenge_gives_its_own_fields_only);
    ATF_TP_ADD_TC(tp, a_server_cannot_point_the_sign_in_at_this_machine_or_a_bare_address);
    return atf_no_error();
}
