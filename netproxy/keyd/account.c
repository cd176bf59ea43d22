#include "netproxy/keyd/account.h"

#include <sys/param.h>

#include "lib/util.h"

#define SECOND 1000000
#define MINUTE (60LL * SECOND)

static LIST_HEAD(, account) accounts = LIST_HEAD_INITIALIZER(accounts);

int64_t allowance_take(struct allowance *allowance, int64_t per_minute, int64_t now_ms) {
    int64_t now = now_ms * 1000;
    int64_t refilled_at = MAX(allowance->refilled_at, now) + MINUTE / per_minute;
    int64_t overdrawn = refilled_at - now - MINUTE;
    if (overdrawn > 0)
        return (overdrawn + SECOND - 1) / SECOND;
    allowance->refilled_at = refilled_at;
    return 0;
}

static bool is_idle(const struct account *account, int64_t now) {
    return account->connections == 0 && account->requests.refilled_at <= now &&
        account->arrivals.refilled_at <= now && account->complaints.refilled_at <= now;
}

struct account *account_get(uid_t uid, int64_t now_ms) {
    struct account *account = LIST_FIRST(&accounts);
    while (account && account->uid != uid) {
        struct account *passed = account;
        account = LIST_NEXT(account, link);
        if (is_idle(passed, now_ms * 1000)) {
            LIST_REMOVE(passed, link);
            free(passed);
        }
    }
    if (account)
        return account;
    account = xcalloc(1, sizeof(*account));
    account->uid = uid;
    LIST_INSERT_HEAD(&accounts, account, link);
    return account;
}
