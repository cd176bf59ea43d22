/* Each user's share of the service. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

/* A rate that allows a minute's worth at once. Zero is unused. */
struct allowance {
    int64_t refilled_at; /* in microseconds */
};

struct account {
    LIST_ENTRY(account) link;
    uid_t uid;
    int64_t connections;
    struct allowance requests, arrivals, complaints;
};

/* Takes one from an allowance and returns 0, or else returns the seconds until that is possible. */
int64_t allowance_take(struct allowance *allowance, int64_t per_minute, int64_t now_ms);
/* Finds or makes an account. Forgets those without connections that have nothing to remember. */
struct account *account_get(uid_t uid, int64_t now_ms);
