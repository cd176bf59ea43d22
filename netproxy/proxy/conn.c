/* The life of a client's connection, and what a change of policy does to it. */
#include "netproxy/proxy/conn.h"

#include <event2/event.h>
#include <unistd.h>

#include "lib/log.h"

#define LINGER_SECONDS 5

static LIST_HEAD(, conn) conns = LIST_HEAD_INITIALIZER(conns);
static struct event_base *loop;
static size_t vacancies;

void conn_init(struct event_base *base, size_t limit) {
    loop = base;
    vacancies = limit;
}

void conn_hang_up(struct conn *conn) {
    stream_close(&conn->origin, false);
    resolve_free(conn->lookup);
    flow_clear(&conn->up);
    conn->lookup = NULL;
    conn->admitted = conn->address.numeric = false;
    conn->question = 0;
}

static void conn_free(struct conn *conn) {
    LIST_REMOVE(conn, link);
    vacancies++;
    conn_hang_up(conn);
    stream_close(&conn->client, false);
    event_free(conn->wake);
    event_free(conn->deadline);
    flow_clear(&conn->down);
    buf_free(&conn->input);
    buf_free(&conn->hello.message);
    strv_free(&conn->own);
    strv_free(&conn->granted);
    http_free(&conn->request);
    free(conn->wanted);
    free(conn);
}

static void on_wake(evutil_socket_t fd, short what, void *context) {
    struct conn *conn = context;
    for (conn_step *ran = NULL; conn->step && conn->step != ran;)
        (ran = conn->step)(conn);
    if (!conn->step)
        conn_free(conn);
}

static void on_deadline(evutil_socket_t fd, short what, void *context) {
    ((struct conn *)context)->expired = true;
    on_wake(fd, what, context);
}

/* As a timer, this runs only after the loop has polled everyone else. */
void conn_wake(struct conn *conn) {
    evtimer_add(conn->wake, &(struct timeval){ 0 });
}

void conn_next(struct conn *conn, conn_step *step, int seconds) {
    conn->step = step;
    conn->expired = false;
    evtimer_del(conn->deadline);
    if (seconds)
        evtimer_add(conn->deadline, &(struct timeval){ .tv_sec = seconds });
}

enum flow_result conn_pump(struct conn *conn, struct flow *flow) {
    enum flow_result result = flow == &conn->up ? flow_pump(flow, &conn->client, &conn->origin)
                                                : flow_pump(flow, &conn->origin, &conn->client);
    if (result != FLOW_BUSY)
        return result;
    conn_wake(conn);
    return FLOW_WAIT;
}

int conn_read_head(struct conn *conn, struct stream *from) {
    int result = 0;
    do
        result = stream_line(from, &conn->input, HTTP_HEAD_LIMIT);
    while (result > 0 && !http_head_complete(&conn->input));
    return result;
}

struct conn *conn_new(int fd) {
    if (!vacancies) {
        log_debug("too many connections: one was turned away");
        close(fd);
        return NULL;
    }
    struct conn *conn = xcalloc(1, sizeof(*conn));
    LIST_INSERT_HEAD(&conns, conn, link);
    vacancies--;
    conn->wake = conn->client.wake = conn->origin.wake = evtimer_new(loop, on_wake, conn);
    conn->deadline = evtimer_new(loop, on_deadline, conn);
    if (!conn->wake || !conn->deadline)
        fatal("out of memory");
    conn->listener = -1;
    stream_open(&conn->client, fd);
    return conn;
}

struct conn *conn_find(conn_step *step) {
    struct conn *conn = NULL, *oldest = NULL;
    LIST_FOREACH (conn, &conns, link)
        if (conn->step == step)
            oldest = conn;
    return oldest;
}

/* Closing with input unread would reset the client, perhaps before it has read the last words. */
static void linger(struct conn *conn) {
    const char *data = NULL;
    ssize_t got = stream_peek(&conn->client, FLOW_UNTIL_END, &data);
    if (conn->expired || (got <= 0 && got != STREAM_WAIT)) {
        conn->step = NULL;
    } else if (got > 0) {
        stream_skip(&conn->client, (size_t)got);
        conn_wake(conn);
    }
}

static void say_last_words(struct conn *conn) {
    if (stream_flush(&conn->client, &conn->down.pending) == STREAM_WAIT && !conn->expired)
        return;
    stream_finish(&conn->client);
    conn_next(conn, linger, LINGER_SECONDS);
}

void conn_finish(struct conn *conn) {
    conn_hang_up(conn);
    conn_next(conn, say_last_words, HANDSHAKE_SECONDS);
}

void conn_reset(struct conn *conn) {
    stream_close(&conn->client, true);
    stream_close(&conn->origin, true);
    conn_hang_up(conn);
    conn->step = NULL;
}

void conn_refuse(struct conn *conn, enum refusal refusal, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    log_debug("%s", text);
    if (conn->dialect->refuse) {
        conn->dialect->refuse(conn, refusal, text);
        conn_finish(conn);
    } else {
        conn_reset(conn);
    }
}

void conn_block(struct conn *conn, const char *reason, const struct host *remedy) {
    char target[HOST_TEXT_SIZE], entry[HOST_TEXT_SIZE] = "";
    host_text(&conn->target, false, target);
    if (remedy)
        host_text(remedy, true, entry);
    gate_report(target, reason, entry);
    if (remedy && !gate_is_shut())
        conn_refuse(conn, REFUSAL_BLOCKED,
            "the sandbox blocked %s: %s.\nTo allow it: --allow-host %s", target, reason, entry);
    else
        conn_refuse(conn, REFUSAL_BLOCKED, "the sandbox blocked %s: %s.", target, reason);
}

struct gate_ruling conn_judge(const struct conn *conn, const struct host *host, bool resolved) {
    const struct strv *own = host_listed(&conn->granted, host) ? &conn->granted : &conn->own;
    return resolved ? gate_judge_resolved(own, &conn->target, host) : gate_judge(own, host);
}

void conn_cut_listener(int64_t listener) {
    struct conn *conn = NULL, *next = NULL;
    LIST_FOREACH_SAFE (conn, &conns, link, next)
        if (conn->listener == listener) {
            conn_reset(conn);
            conn_free(conn);
        }
}

static bool still_allowed(const struct conn *conn) {
    return conn_judge(conn, &conn->target, false).verdict == GATE_PASS &&
        (!conn->address.numeric || conn_judge(conn, &conn->address, true).verdict == GATE_PASS);
}

void conn_review(void) {
    struct conn *conn = NULL;
    char target[HOST_TEXT_SIZE];
    LIST_FOREACH (conn, &conns, link) {
        gate_drop_covered(&conn->granted);
        if (conn->admitted && !still_allowed(conn)) {
            gate_report(host_text(&conn->target, false, target),
                "the policy was narrowed while it was open", "");
            conn_reset(conn);
        }
        conn_wake(conn);
    }
}

void conn_answer(int64_t question, enum network_verdict verdict) {
    struct conn *conn = NULL;
    gate_answered(question);
    LIST_FOREACH (conn, &conns, link) {
        if (!conn->question || conn->question != question)
            continue;
        if (verdict == VERDICT_YES)
            strv_add_once(&conn->granted, conn->wanted);
        gate_drop_covered(&conn->granted);
        conn->declined = verdict == VERDICT_NO;
        conn->question = 0;
        conn_wake(conn);
    }
}
