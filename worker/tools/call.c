/* The messages and arguments that every job shares. */
#include "worker/tools/call.h"

#include <errno.h>
#include <unistd.h>

#include "lib/text.h"

enum { AWAITING_JOB = CHAN_FIRST_STATE, WORKING = 2, AWAITING_COMMIT = 4, AWAITING_START = 8 };

static bool on_job(void *context, struct msg *msg) {
    struct call *call = context;
    strv_add_all(&call->arguments, strv_items(msg_list(msg)));
    strv_add_all(&call->options, strv_items(msg_list(msg)));
    chan_set_state(call->chan, WORKING);
    return true;
}

static bool on_commit(void *context, struct msg *msg) {
    chan_set_state(((struct call *)context)->chan, WORKING);
    return true;
}

static bool on_detach(void *context, struct msg *msg) {
    ((struct call *)context)->moved = true;
    return true;
}

static bool on_script(void *context, struct msg *msg) {
    struct call *call = context;
    strv_add(&call->scripts, msg_text(msg));
    struct bytes sent = msg_bytes(msg);
    call->copies = xreallocarray(call->copies, call->scripts.len, sizeof(*call->copies));
    struct buf *copy = &call->copies[call->scripts.len - 1];
    *copy = (struct buf){ 0 };
    buf_add(copy, sent.data, sent.len);
    return true;
}

static bool on_start(void *context, struct msg *msg) {
    ((struct call *)context)->uplink = msg_fd(msg);
    return on_commit(context, msg);
}

static bool on_streams(void *context, struct msg *msg) {
    struct call *call = context;
    for (size_t i = 0; i < NITEMS(call->streams); i++)
        call->streams[i] = msg_fd(msg);
    call->has_streams = true;
    return true;
}

static bool on_spawn(void *context, struct msg *msg) {
    msg_text(msg);
    buf_add(&((struct call *)context)->spawned, &(int){ msg_fd(msg) }, sizeof(int));
    return true;
}

int call_take_spawned(struct call *call) {
    int socket = -1;
    if (call->spawned.len > 0) {
        memcpy(&socket, call->spawned.data, sizeof(socket));
        buf_consume(&call->spawned, sizeof(socket));
    }
    return socket;
}

/* The channel is read to its end only while nothing is running or half done. */
static void on_hang_up(void *context, const char *cause) {
    _exit(0);
}

static const struct route routes[] = {
    { SUP_JOB, AWAITING_JOB, on_job },
    { SUP_COMMIT, AWAITING_COMMIT, on_commit },
    { SUP_SPAWN, WORKING, on_spawn },
    { SUP_DETACH, WORKING, on_detach },
    { SUP_STREAMS, WORKING, on_streams },
    { SUP_SCRIPT, AWAITING_START, on_script },
    { SUP_HOOK_START, AWAITING_START, on_start },
    { 0 },
};
static const struct peer supervisor = { "the supervisor", routes, on_hang_up };

static void await(struct call *call, unsigned state) {
    chan_set_state(call->chan, state);
    while (chan_state(call->chan) == state)
        chan_wait(call->chan, -1);
}

void call_begin(struct call *call, int socket, const struct job_context *cell) {
    *call = (struct call){ .cell = cell, .chan = chan_new(socket, &supervisor, call, NULL) };
    await(call, AWAITING_JOB);
}

void call_await_commit(struct call *call, const char *path, const struct buf *diff) {
    chan_send(
        call->chan, JOB_PREPARED, TEXT(path), TEXT(call->hash), diff ? BUF(diff) : BYTES("", 0));
    await(call, AWAITING_COMMIT);
}

void call_await_confirm(
    struct call *call, const char *title, const char *yes, const struct buf *what) {
    chan_send(call->chan, JOB_CONFIRM, TEXT(title), TEXT(yes), BUF(what));
    await(call, AWAITING_COMMIT);
}

void call_await_go(struct call *call) {
    await(call, AWAITING_COMMIT);
}

void call_await_start(
    struct call *call, const char *url, const char *host, const struct strv *headers) {
    chan_send(call->chan, JOB_MATCHED, TEXT(url), TEXT(host), LIST(headers));
    await(call, AWAITING_START);
}

void call_report(struct call *call, int status) {
    AUTO_STRV struct strv notices = { 0 };
    if (call->may_have_written)
        call->cell->check_git(&notices);
    STRV_EACH (notice, &notices)
        call_notice(call, "%s", notice);
    AUTO_BUF struct buf text = { 0 };
    text_add_valid(&text, buf_text(&call->text), call->text.len);
    chan_send(call->chan, JOB_RESULT, NUM(status), BUF(&text), TEXT(status ? "" : call->hash),
        TEXT(call->image_type), BYTES(call->image.data, call->image.len));
    chan_free(call->chan);
    call->chan = NULL;
}

void call_finish(struct call *call, int status) {
    call_report(call, status);
    _exit(0);
}

void call_fail(struct call *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buf_truncate(&call->text, 0);
    buf_puts(&call->text, text);
    call_finish(call, 1);
}

void call_remark(struct call *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    bool mid_line = call->text.len > 0 && call->text.data[call->text.len - 1] != '\n';
    buf_printf(&call->text, "%s[%s]", mid_line ? "\n" : "", text);
}

void call_notice(struct call *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    chan_send(call->chan, JOB_NOTICE, TEXT(text));
}

const char *call_text(struct call *call, const char *name) {
    const char *text = pairs_get(&call->arguments, name);
    if (text == NULL)
        call_fail(call, "The argument %s is required.", name);
    return text;
}

int64_t call_number(struct call *call, const char *name, int64_t fallback) {
    const char *text = pairs_text(&call->arguments, name);
    if (*text == '\0')
        return fallback;
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || number < 0 || (*end && !streq(end, ".0")))
        call_fail(
            call, "The argument %s must be a whole number, 0 or more, not \"%.40s\".", name, text);
    return number;
}

bool call_flag(struct call *call, const char *name) {
    const char *text = pairs_text(&call->arguments, name);
    bool set = strcasecmp(text, "true") == 0;
    if (*text && !set && strcasecmp(text, "false") != 0)
        call_fail(call, "The argument %s must be true or false, not \"%.40s\".", name, text);
    return set;
}

bool call_compat(const struct call *call, const char *kind) {
    PAIRS_EACH (name, value, &call->options)
        if (streq(name, "compat") && streq(value, kind))
            return true;
    return kind == NULL;
}

bool call_conceals(const struct call *call, const char *path) {
    PAIRS_EACH (name, pattern, &call->options)
        if (streq(name, "exclude") && call->cell->glob_covers(pattern, path))
            return true;
    return call->cell->is_denied(path);
}
