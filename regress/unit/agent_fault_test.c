/* Telling the errors of model servers apart. */
#include <atf-c.h>

#include "worker/agent/fault.h"

static void check_kind(enum fault_kind kind, int status, const char *body) {
    AUTO_FAULT struct fault fault = { 0 };
    fault_from_server(&fault, status, &(struct strv){ 0 }, body);
    ATF_CHECK_EQ_MSG(kind, fault.kind, "%d %s is of kind %d", status, body, fault.kind);
}

/* Returns -1 if none is named. */
static int64_t delay_of(const char *const *header_pairs, const char *body) {
    AUTO_FAULT struct fault fault = { 0 };
    AUTO_STRV struct strv headers = { 0 };
    strv_add_all(&headers, header_pairs);
    fault_from_server(&fault, 429, &headers, body);
    return fault.timed ? fault.wait_ms : -1;
}

ATF_TC_WITHOUT_HEAD(the_body_counts_before_the_status);
ATF_TC_BODY(the_body_counts_before_the_status, tc) {
    check_kind(FAULT_TRANSIENT, 500, "oops");
    check_kind(FAULT_OVERFLOW, 500, "{\"error\":{\"type\":\"exceed_context_size_error\"}}");
    check_kind(FAULT_TRANSIENT, 429, "Quota exceeded, check your plan and billing: PerMinute");
    check_kind(FAULT_FINAL, 429, "{\"error\":{\"code\":\"insufficient_quota\"}}");
    check_kind(FAULT_FINAL, 429, "GenerateRequestsPerDayPerProject");
    check_kind(FAULT_FINAL, 400, "API key not valid");
    check_kind(FAULT_REJECTED, 422, "{\"message\":{\"detail\":[]}}");
    check_kind(FAULT_TRANSIENT, 200, "{\"error\":{\"type\":\"overloaded_error\"}}");
    check_kind(FAULT_REJECTED, 200, "{\"error\":{\"type\":\"invalid_request_error\"}}");
    check_kind(FAULT_FINAL, 200, "{\"error\":{\"code\":402}}");
}

ATF_TC_WITHOUT_HEAD(a_delay_is_read_in_each_form);
ATF_TC_BODY(a_delay_is_read_in_each_form, tc) {
    ATF_CHECK_EQ(2000, delay_of(WORDS("retry-after", "2"), ""));
    ATF_CHECK_EQ(30, delay_of(WORDS("retry-after", "2", "retry-after-ms", "30"), ""));
    ATF_CHECK_EQ(0, delay_of(WORDS("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), ""));
    ATF_CHECK(delay_of(WORDS("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "") > 86400000);
    ATF_CHECK_EQ(-1, delay_of(WORDS("retry-after", "soon", "retry-after-ms", "nan"), ""));
    ATF_CHECK_EQ(1250,
        delay_of(WORDS("a", "b"), "[{\"error\":{\"details\":[{},{\"retryDelay\":\"1.25s\"}]}}]"));
}

ATF_TC_WITHOUT_HEAD(the_servers_words_are_one_short_plain_line);
ATF_TC_BODY(the_servers_words_are_one_short_plain_line, tc) {
    AUTO_FAULT struct fault fault = { 0 };
    AUTO_FREE char *page = xasprintf("<html>\r\n  \033[2JBad gateway%060000d", 0);
    fault_from_server(&fault, 502, &(struct strv){ 0 }, page);
    ATF_CHECK(strstr(fault.message, "HTTP 502: <html> ") && strstr(fault.message, "Bad gateway"));
    ATF_CHECK(strpbrk(fault.message, "\033\r\n") == NULL && strlen(fault.message) < 1000);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, the_body_counts_before_the_status);
    ATF_TP_ADD_TC(tp, a_delay_is_read_in_each_form);
    ATF_TP_ADD_TC(tp, the_servers_words_are_one_short_plain_line);
    return atf_no_error();
}
