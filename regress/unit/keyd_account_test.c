#include <atf-c.h>

#include "netproxy/keyd/account.h"

ATF_TC_WITHOUT_HEAD(an_allowance_refills_steadily_up_to_a_minutes_worth);
ATF_TC_BODY(an_allowance_refills_steadily_up_to_a_minutes_worth, tc) {
    struct allowance allowance = { 0 };
    for (int64_t start = 5; start < 10000000; start += 3600000) {
        for (int i = 0; i < 6; i++)
            ATF_CHECK_EQ(0, allowance_take(&allowance, 6, start));
        ATF_CHECK_EQ(10, allowance_take(&allowance, 6, start));
        ATF_CHECK_EQ(1, allowance_take(&allowance, 6, start + 9999));
        ATF_CHECK_EQ(0, allowance_take(&allowance, 6, start + 10000));
        ATF_CHECK_EQ(10, allowance_take(&allowance, 6, start + 10000));
    }
}

ATF_TC_WITHOUT_HEAD(a_spent_allowance_is_remembered_without_a_connection);
ATF_TC_BODY(a_spent_allowance_is_remembered_without_a_connection, tc) {
    ATF_CHECK_EQ(0, allowance_take(&account_get(1, 0)->requests, 1, 0));
    ATF_CHECK_EQ(0, allowance_take(&account_get(2, 1000)->requests, 1, 1000));
    ATF_CHECK_EQ(59, allowance_take(&account_get(1, 1000)->requests, 1, 1000));
    account_get(3, 60000);
    ATF_CHECK_EQ(0, account_get(1, 60000)->requests.refilled_at);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, an_allowance_refills_steadily_up_to_a_minutes_worth);
    ATF_TP_ADD_TC(tp, a_spent_allowance_is_remembered_without_a_connection);
    return atf_no_error();
}
