#include <atf-c.h>

#include "lib/json.h"

static void check_reprinted(const char *input, const char *expected) {
    AUTO_JSON cJSON *json = json_parse(input, strlen(input), NULL);
    AUTO_BUF struct buf printed = { 0 };
    ATF_REQUIRE_MSG(json, "%s was refused", input);
    json_print(&printed, json);
    ATF_CHECK_STREQ(expected, printed.data);
}

ATF_TC_WITHOUT_HEAD(nul_survives_a_round_trip);
ATF_TC_BODY(nul_survives_a_round_trip, tc) {
    check_reprinted("[\"a\\u0000b\\n\", \"\\\\u0000\"]", "[\"a\\u0000b\\n\",\"\\\\u0000\"]");
}

ATF_TC_WITHOUT_HEAD(broken_text_is_replaced);
ATF_TC_BODY(broken_text_is_replaced, tc) {
    check_reprinted("\"\\ud83d x \xff \xc0\x80 \\ud83d\\ude00\"", "\"� x � �� 😀\"");
    check_reprinted("\xef\xbb\xbf{\"a\":1}\r\n", "{\"a\":1}");
}

ATF_TC_WITHOUT_HEAD(large_integers_stay_exact);
ATF_TC_BODY(large_integers_stay_exact, tc) {
    check_reprinted("[1234567890123456, 0.5, true, null]", "[1234567890123456,0.5,true,null]");
}

ATF_TC_WITHOUT_HEAD(malformed_documents_are_refused);
ATF_TC_BODY(malformed_documents_are_refused, tc) {
    size_t fault = 0;
    ATF_CHECK(json_parse("{} x", 4, &fault) == NULL);
    ATF_CHECK_EQ(3, fault);
    ATF_CHECK(json_parse("\"a\\uZZZZb\"", 10, NULL) == NULL);
    ATF_CHECK(json_parse("{}\0x", 4, NULL) == NULL);
    ATF_CHECK(json_parse("", 0, NULL) == NULL);
}

ATF_TC_WITHOUT_HEAD(members_are_found_by_exact_name);
ATF_TC_BODY(members_are_found_by_exact_name, tc) {
    const char *text = "{\"Path\":\"a\",\"path\":\"b\",\"n\":1e300}";
    AUTO_JSON cJSON *json = json_parse(text, strlen(text), NULL);
    ATF_CHECK_STREQ("b", json_text(json, "path"));
    ATF_CHECK_EQ(7, json_int(json, "n", 7));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, nul_survives_a_round_trip);
    ATF_TP_ADD_TC(tp, broken_text_is_replaced);
    ATF_TP_ADD_TC(tp, large_integers_stay_exact);
    ATF_TP_ADD_TC(tp, malformed_documents_are_refused);
    ATF_TP_ADD_TC(tp, members_are_found_by_exact_name);
    return atf_no_error();
}
