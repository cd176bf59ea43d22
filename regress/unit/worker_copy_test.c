/* What is left of the URLs in the person's settings. */
#include <atf-c.h>

#include "worker/cell/net/copy.h"

static void check(const char *text, const char *expected) {
    AUTO_BUF struct buf out = { 0 };
    copy_without_secrets(&out, text);
    ATF_CHECK_STREQ(expected, buf_text(&out));
}

ATF_TC_WITHOUT_HEAD(secrets_are_removed);
ATF_TC_BODY(secrets_are_removed, tc) {
    check("https://me:it's@a.test/x", "https://a.test/x");
    check("\"sparse+https://me:p@ss@a.test/?key=1\"", "\"sparse+https://a.test/\"");
    check("https://me:base64/@a.test/@corp/", "https://a.test/@corp/");
    check("https://a.test/?user=me@corp&key=1", "https://");
    check("https://a.test/#key https://key@b.test", "https://a.test/ https://b.test");
    check("https://a.test/x7Kq2mZp9RtW4bNc/simple", "https://a.test/hidden-by-kigi/simple");
    check("ssh://git:pass@a.test/", "ssh://a.test/");
}

ATF_TC_WITHOUT_HEAD(the_rest_stays);
ATF_TC_BODY(the_rest_stays, tc) {
    for (const char *const *text = WORDS("ssh://git@a.test:2222/", "git@a.test:", "https://",
             "'https://a.test:8443/@corp/'", "file:///srv/wheels/", "http://[::1]:4873/@corp/",
             "https://corp1234567890123.test/MyCompanyPackages/pypi3-virtual/simple");
         *text; text++)
        check(*text, *text);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, secrets_are_removed);
    ATF_TP_ADD_TC(tp, the_rest_stays);
    return atf_no_error();
}
