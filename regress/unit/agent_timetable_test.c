/* When schedules fire, and their form in words. */
#include <atf-c.h>

#include "worker/agent/timetable.h"

ATF_TC_WITHOUT_HEAD(intervals_have_a_number_and_a_unit);
ATF_TC_BODY(intervals_have_a_number_and_a_unit, tc) {
    ATF_CHECK_EQ(90, timetable_parse_interval("90s"));
    ATF_CHECK_EQ(300, timetable_parse_interval("5M"));
    ATF_CHECK_EQ(86400, timetable_parse_interval("1d"));
    for (const char *const *bad =
             WORDS("", "5", "m", "-5m", "5min", "1.5h", "99999999999999999999d");
         *bad; bad++)
        ATF_CHECK_EQ_MSG(-1, timetable_parse_interval(*bad), "%s", *bad);
}

ATF_TC_WITHOUT_HEAD(words_read_back_and_stay_within_bounds);
ATF_TC_BODY(words_read_back_and_stay_within_bounds, tc) {
    struct timetable table = { 7200, 86400, 172800 }, read;
    AUTO_FREE char *words = timetable_print(&table, "from a: until b\n");
    ATF_CHECK_STREQ(
        "every 2h from 1970-01-02 00:00:00 UTC until 1970-01-03 00:00:00 UTC: from a: until b\n",
        words);
    ATF_CHECK(streq("from a: until b\n", timetable_parse(words, &read)));
    ATF_CHECK(memcmp(&table, &read, sizeof(read)) == 0);
    for (const char *const *bad = WORDS("", "once", "once from today until then: x",
             "every 5s from 1970-01-02 00:00:00 UTC until 1970-01-03 00:00:00 UTC: x",
             "every 5m from 1970-01-02 00:00:00 UTC until 1971-01-03 00:00:00 UTC: x");
         *bad; bad++)
        ATF_CHECK_MSG(timetable_parse(*bad, &read) == NULL, "%s", *bad);
}

ATF_TC_WITHOUT_HEAD(only_a_single_firing_is_made_up_for);
ATF_TC_BODY(only_a_single_firing_is_made_up_for, tc) {
    ATF_CHECK_EQ(1000, timetable_next(&(struct timetable){ 60, 1000, 9000 }, 940));
    ATF_CHECK_EQ(1180, timetable_next(&(struct timetable){ 60, 1000, 9000 }, 1130));
    ATF_CHECK_EQ(1000, timetable_next(&(struct timetable){ 0, 1000, 9000 }, 1130));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, intervals_have_a_number_and_a_unit);
    ATF_TP_ADD_TC(tp, words_read_back_and_stay_within_bounds);
    ATF_TP_ADD_TC(tp, only_a_single_firing_is_made_up_for);
    return atf_no_error();
}
