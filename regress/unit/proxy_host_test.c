/* Names, entries and address classes. Nothing here opens a socket. */
#include <atf-c.h>

#include "netproxy/proxy/registry.h"
#include "policy/host.h"

static struct host parsed(const char *text) {
    struct host host;
    ATF_REQUIRE_MSG(host_parse(&host, text, strlen(text), 443), "%s was refused", text);
    return host;
}

static void check_class(enum host_class class, const char *addresses) {
    AUTO_STRV struct strv list = { 0 };
    strv_split(&list, addresses, " ");
    STRV_EACH (text, &list) {
        struct host host = parsed(text);
        ATF_CHECK_MSG(
            host_classify(&host) == class, "%s is of class %d", text, host_classify(&host));
    }
}

static void check_listed(const char *entry, const char *matches, const char *misses) {
    AUTO_STRV struct strv entries = { 0 }, yes = { 0 }, all = { 0 };
    strv_add(&entries, entry);
    strv_split(&yes, matches, " ");
    strv_split(&all, matches, " ");
    strv_split(&all, misses, " ");
    ATF_CHECK_MSG(!host_entry_fault(entry), "%s: %s", entry, host_entry_fault(entry));
    STRV_EACH (text, &all) {
        struct host host = parsed(text);
        ATF_CHECK_MSG(
            host_listed(&entries, &host) == strv_has(&yes, text), "%s for %s", entry, text);
    }
}

static bool covers(const char *wide, const char *entry) {
    AUTO_STRV struct strv entries = { 0 };
    strv_split(&entries, wide, " ");
    return host_entries_cover(&entries, entry);
}

ATF_TC_WITHOUT_HEAD(special_ranges_end_where_they_should);
ATF_TC_BODY(special_ranges_end_where_they_should, tc) {
    check_class(HOST_LOOPBACK, "127.0.0.0 127.255.255.255 ::1 localhost LOCALHOST.");
    check_class(HOST_PRIVATE,
        "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255 "
        "100.64.0.0 100.127.255.255 fc00:: fd00:ec2::254 fec0::1 64:ff9b:1::1");
    check_class(HOST_LINK_LOCAL, "169.254.0.0 169.254.169.254 168.63.129.16 fe80::1 febf::1");
    check_class(HOST_RESERVED,
        "0.0.0.0 0.255.255.255 192.0.0.192 192.0.2.1 192.88.99.1 198.18.0.0 198.19.255.255 "
        "198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: 100::1 2001::1 "
        "2001:1ff::1 2001:db8::1 3fff::1 5f00::1 ff02::1");
    check_class(HOST_PUBLIC,
        "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 "
        "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 "
        "198.17.255.255 198.20.0.0 223.255.255.255 2001:200::1 2600::1 example.com");
}

ATF_TC_WITHOUT_HEAD(a_wrapped_address_keeps_its_class);
ATF_TC_BODY(a_wrapped_address_keeps_its_class, tc) {
    check_class(HOST_LOOPBACK, "::ffff:127.0.0.1 ::FFFF:7f00:1 64:ff9b::7f00:1 2002:7f00:1::");
    check_class(HOST_PRIVATE, "::ffff:10.0.0.1 64:ff9b::192.168.1.1 2002:ac10:1::5");
    check_class(HOST_LINK_LOCAL, "::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::");
    check_class(HOST_RESERVED, "::127.0.0.1 ::ffff:0:7f00:1 ::ffff:0.0.0.0");
    check_class(HOST_PUBLIC, "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::");
}

ATF_TC_WITHOUT_HEAD(ambiguous_names_are_refused);
ATF_TC_BODY(ambiguous_names_are_refused, tc) {
    struct host host;
    const char *const *bad = WORDS("", ".", "2130706433", "127.1", "0177.0.0.1", "0x7f000001",
        "0X7F.0.0.1", "127.0.0.0x1", "127.0.0.01", "1.2.3.4.5", "a..b", ".a", "a..", "a b", "a@b",
        "a/b", "a%00b", "a\\b", "b\xc3\xbc.de", "fe80::1%lo", "[a.b]", "[1.2.3.4]:80", "[::1",
        "a:", "a:0", "a:65536", "a:+1", "a:99999999999999999999", ":80", "a\r\nb");
    for (; *bad; bad++)
        ATF_CHECK_MSG(!host_parse(&host, *bad, strlen(*bad), 80), "%s passed", *bad);
    ATF_CHECK(!host_parse_name(&host, "evil.test\0.example.com", 22));
    char name[300];
    memset(name, 'a', sizeof(name));
    ATF_CHECK(host_parse_name(&host, name, 63) && !host_parse_name(&host, name, 64));
    name[50] = name[100] = name[150] = name[200] = '.';
    ATF_CHECK(host_parse_name(&host, name, 253) && !host_parse_name(&host, name, 254));
}

ATF_TC_WITHOUT_HEAD(a_host_has_one_spelling);
ATF_TC_BODY(a_host_has_one_spelling, tc) {
    static const char *const cases[][3] = {
        { "Example.COM.", "example.com:443", "example.com" },
        { "0xide.3m:22", "0xide.3m:22", "0xide.3m:22" },
        { "[::FFFF:10.0.0.1]:80", "10.0.0.1:80", "10.0.0.1" },
        { "[0:0::1]:81", "[::1]:81", "[::1]:81" },
        { "localhost:80", "localhost:80", "localhost:80" },
    };
    char text[HOST_TEXT_SIZE];
    for (size_t i = 0; i < NITEMS(cases); i++) {
        struct host host = parsed(cases[i][0]);
        ATF_CHECK_STREQ(cases[i][1], host_text(&host, false, text));
        ATF_CHECK_STREQ(cases[i][2], host_text(&host, true, text));
    }
}

ATF_TC_WITHOUT_HEAD(entries_match_whole_labels_and_the_port);
ATF_TC_BODY(entries_match_whole_labels_and_the_port, tc) {
    check_listed("Example.com", "example.com example.com:80 EXAMPLE.com.",
        "example.com:22 a.example.com badexample.com example.com.evil.test example.co");
    check_listed("*.example.com:22", "a.example.com:22 a.b.example.com:22",
        "example.com:22 badexample.com:22 a.example.com");
    check_listed("localhost:5432", "localhost:5432 127.0.0.1:5432 [::1]:5432",
        "localhost:5433 127.0.0.2:5432");
    check_listed("10.1.0.0/17:81", "10.1.127.255:81 [::ffff:10.1.0.1]:81",
        "10.1.128.0:81 10.1.0.1 [64:ff9b::10.1.0.1]:81");
    check_listed("fd00::/8", "fd12::1", "fc00::1 [fd12::1]:22");
    check_listed("[fd00::]/8:22", "[fd12::1]:22", "fd12::1");
    check_listed("::1", "[::1]:80", "127.0.0.1");
}

ATF_TC_WITHOUT_HEAD(a_wide_block_leaves_special_addresses_out);
ATF_TC_BODY(a_wide_block_leaves_special_addresses_out, tc) {
    check_listed("0.0.0.0/0", "11.0.0.1", "10.0.0.1 127.0.0.1 169.254.169.254 0.0.0.0 2600::1");
    check_listed("::/0", "2600::1", ":: ::1 fd00::1 11.0.0.1 64:ff9b::7f00:1");
    check_listed("64:ff9b::/96", "64:ff9b::11.0.0.1", "64:ff9b::10.0.0.1");
}

ATF_TC_WITHOUT_HEAD(malformed_entries_are_explained);
ATF_TC_BODY(malformed_entries_are_explained, tc) {
    static const char *const cases[][2] = { { "https://a.b", "scheme" }, { "*", "wildcard" },
        { "a.*.b", "wildcard" }, { "a.b/c", "path" }, { "localhost", "localhost:5432" },
        { "10.0.0.0/33", "prefix" }, { "10.0.0.0/", "prefix" }, { "::/129", "prefix" },
        { "::ffff:1.2.3.4/8", "prefix" }, { "10.0.0.0/8:0", "port" }, { "", "expected" },
        { "*.1.2.3.4", "expected" }, { "a:b", "expected" } };
    for (size_t i = 0; i < NITEMS(cases); i++) {
        const char *fault = host_entry_fault(cases[i][0]);
        ATF_CHECK_MSG(fault && strstr(fault, cases[i][1]), "%s: %s", cases[i][0], fault);
    }
}

ATF_TC_WITHOUT_HEAD(cover_needs_every_host_and_port);
ATF_TC_BODY(cover_needs_every_host_and_port, tc) {
    ATF_CHECK(covers("*.a.b", "*.a.b") && covers("*.a.b", "*.c.a.b") && covers("a.b", "a.b:80"));
    ATF_CHECK(!covers("a.b", "*.a.b") && !covers("*.a.b", "a.b") && !covers("", "a.b"));
    ATF_CHECK(!covers("a.b:443", "a.b") && covers("a.b:443 a.b:80", "a.b"));
    ATF_CHECK(covers("10.0.0.0/8", "10.1.0.0/16") && !covers("10.1.0.0/16", "10.1.0.0/15"));
    ATF_CHECK(covers("0.0.0.0/0", "0.0.0.0/0") && !covers("0.0.0.0/0", "10.0.0.0/8"));
    ATF_CHECK(!covers("localhost:80", "127.0.0.1/8:80"));
}

ATF_TC_WITHOUT_HEAD(a_registry_is_offered_whole);
ATF_TC_BODY(a_registry_is_offered_whole, tc) {
    AUTO_STRV struct strv hosts = { 0 };
    registry_companions("files.pythonhosted.org", &hosts);
    registry_companions("crates.io:22", &hosts);
    AUTO_FREE char *joined = strv_join(&hosts, " ");
    ATF_CHECK_STREQ("files.pythonhosted.org pypi.org crates.io:22", joined);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, special_ranges_end_where_they_should);
    ATF_TP_ADD_TC(tp, a_wrapped_address_keeps_its_class);
    ATF_TP_ADD_TC(tp, ambiguous_names_are_refused);
    ATF_TP_ADD_TC(tp, a_host_has_one_spelling);
    ATF_TP_ADD_TC(tp, entries_match_whole_labels_and_the_port);
    ATF_TP_ADD_TC(tp, a_wide_block_leaves_special_addresses_out);
    ATF_TP_ADD_TC(tp, malformed_entries_are_explained);
    ATF_TP_ADD_TC(tp, cover_needs_every_host_and_port);
    ATF_TP_ADD_TC(tp, a_registry_is_offered_whole);
    return atf_no_error();
}
