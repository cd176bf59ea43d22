/* The one job of a kigi-web, and its requests. */
#pragma once

#include "lib/chan.h"

#define BODY_LIMIT_MIB 8

struct task {
    struct strv arguments, options;
};

struct response {
    int status;
    struct strv headers; /* with names in lower case */
    struct buf body;
    bool cut; /* at the limit */
};

extern struct task task;

/* Waits for SUP_JOB. */
void task_receive(void);
/* Has the supervisor decide on a URL or a query. Returns whether an uplink came with its yes. */
bool task_ask(const char *subject);
/*
 * Makes that uplink's request, in place of an earlier response. The body is read only if
 * wants_body says so. A fault of the network fails the job.
 */
void task_get(struct response *response, bool (*wants_body)(const struct response *response));
_Noreturn void task_succeed(const struct buf *text);
_Noreturn void task_fail(const char *format, ...) PRINTF(1, 2);
