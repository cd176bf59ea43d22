/* Prints the median microseconds that the slowest of several calls takes against 1,000 rules. */
#include <stdio.h>
#include <time.h>

#include "regress/unit/rules.h"

#define REPEATS 101

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_us(const struct permissions *permissions, const struct request *request) {
    double times[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        double start = now_us();
        struct decision decision = permissions_decide(permissions, request);
        decision_free(&decision);
        times[i] = now_us() - start;
    }
    qsort(times, REPEATS, sizeof(*times), compare);
    return times[REPEATS / 2];
}

int main(void) {
    static const char *const forms[][2] = { { "Bash(git sub", " *)" }, { "Bash(tool", ":*)" },
        { "Bash(* --flag", " *)" }, { "Read(**/*.key", ")" }, { "Edit(src/dir", "/**)" } };
    /* None matches a rule, so each is held against them all. */
    const struct request *requests[] = {
        &(struct request){ ACTION_BASH, "git status", NULL, true },
        &(struct request){ ACTION_BASH,
            "cd src && CC=gcc timeout 60 make -j4 test 2>&1 | tail -n 20", NULL, true },
        &(struct request){
            ACTION_BASH, "sh -c 'grep -rn main src/lib/a.c $(git ls-files) > found'", NULL, false },
        &(struct request){
            ACTION_EDIT, "/home/a/project/src/lib/a.c", "/home/a/project/link/a.c", true },
    };
    struct permissions permissions = {
        .workspace = "/home/a/project", .home = "/home/a", .split = shell_split
    };
    for (size_t i = 0; i < 1000; i++) {
        const char *const *form = forms[i % NITEMS(forms)];
        AUTO_FREE char *rule = xasprintf("%s%zu%s", form[0], i, form[1]), *cause = NULL;
        if (add_written_rule(&permissions, i % 3, rule, permissions.workspace, &cause))
            return 1;
    }
    double slowest = 0;
    for (size_t i = 0; i < NITEMS(requests); i++) {
        double time = median_us(&permissions, requests[i]);
        slowest = time > slowest ? time : slowest;
    }
    printf("%.0f\n", slowest);
    permissions_free(&permissions);
    return 0;
}
