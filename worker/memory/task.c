#include "worker/memory/task.h"

#include <unistd.h>

#include "lib/role.h"

enum { AWAITING_JOB = CHAN_FIRST_STATE, AWAITING_EMBEDDER = 2, AWAITING_ANSWER = 4, WORKING = 8 };

struct task task = { .uplink = -1 };

static bool on_job(void *context, struct msg *msg) {
    strv_add_all(&task.arguments, strv_items(msg_list(msg)));
    /* Of a setting that comes twice, the later is the stronger. */
    PAIRS_EACH (name, value, msg_list(msg))
        pairs_set(&task.options, name, value);
    bool embeds =
        *pairs_text(&task.options, "memory.embedding.model") && pairs_get(&task.arguments, "query");
    chan_set_state(task.supervisor, embeds ? AWAITING_EMBEDDER : WORKING);
    return true;
}

static bool on_embedder(void *context, struct msg *msg) {
    task.embedding_model = xstrdup(pairs_text(msg_list(msg), "model"));
    task.uplink = msg_fd(msg);
    chan_set_state(task.supervisor, WORKING);
    return true;
}

static bool on_commit(void *context, struct msg *msg) {
    chan_set_state(task.supervisor, WORKING);
    return true;
}

static void wait_until_working(void) {
    while (chan_state(task.supervisor) != WORKING)
        if (!chan_wait(task.supervisor, -1))
            _exit(1);
}

void task_receive(void) {
    static const struct route routes[] = { { SUP_JOB, AWAITING_JOB, on_job },
        { SUP_EMBEDDER, AWAITING_EMBEDDER, on_embedder },
        { SUP_COMMIT, AWAITING_ANSWER, on_commit }, { 0 } };
    static const struct peer supervisor = { "the supervisor", routes, NULL };
    task.supervisor = chan_new(ROLE_FD, &supervisor, NULL, NULL);
    wait_until_working();
}

const char *task_argument(const char *name) {
    return pairs_text(&task.arguments, name);
}

static const char *setting(const char *name) {
    AUTO_FREE char *key = xasprintf("memory.%s", name);
    return pairs_get(&task.options, key);
}

double task_number(const char *name, double fallback) {
    const char *value = setting(name);
    return value ? strtod(value, NULL) : fallback;
}

bool task_flag(const char *name, bool fallback) {
    const char *value = setting(name);
    return value ? streq(value, "true") : fallback;
}

void task_confirm(const char *question, const char *yes, const struct buf *what) {
    chan_set_state(task.supervisor, AWAITING_ANSWER);
    chan_send(task.supervisor, JOB_CONFIRM, TEXT(question), TEXT(yes), BUF(what));
    wait_until_working();
}

void task_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    chan_send(task.supervisor, JOB_NOTICE, TEXT(text));
}

static _Noreturn void finish(int status) {
    chan_send(task.supervisor, JOB_RESULT, NUM(status), BUF(&task.text), TEXT(""), TEXT(""),
        BYTES("", 0));
    _exit(0);
}

void task_succeed(void) {
    finish(0);
}

void task_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buf_truncate(&task.text, 0);
    buf_puts(&task.text, text);
    finish(1);
}
