/*
 * One hook, for one event.
 *
 * The job's arguments are the event: event, session, root, mode, and the facts of hook_fire().
 * Its options are the hook: action (the command or URL), file, base (the directory that a
 * project's hook belongs to), and the fields from kigi-parse: type, event, matcher, timeout, env
 * and header.
 */
#pragma once

#include "worker/tools/call.h"

/* The most of a hook's answer that is read. */
#define ANSWER_LIMIT (1U << 20)

struct hook {
    struct call *call;
    const char *event, *action, *file;
    const char *project; /* what CLAUDE_PROJECT_DIR names */
    bool of_project, guards;
    int64_t timeout_ms;
    struct strv variables; /* pairs */
    struct buf output, errors;
};

/* Says that the hook gave no verdict, which refuses the call if it guards one, and exits. */
_Noreturn void hook_fail(struct hook *hook, const char *format, ...) PRINTF(2, 3);
void hook_collect(struct buf *answer, const char *data, size_t len);

/* Each runs a hook of its type, reports and exits. */
_Noreturn void hook_command(struct hook *hook);
_Noreturn void hook_post(struct hook *hook);
