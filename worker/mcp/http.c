#include "worker/mcp/http.h"

#include <bsd/sys/queue.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/mcp/client.h"
#include "worker/mcp/events.h"
#include "worker/mcp/lane.h"

#define QUEUE_LIMIT 256
#define REDIRECT_LIMIT 3
#define RESUME_LIMIT 5
#define RESUME_MS 1000
#define SHORTEST_RESUME_MS 50
#define LONGEST_RESUME_MS 60000
/* A stream that lasted this long was sound, even if nothing came on it. */
#define SOUND_MS 10000
#define NOTICE_MS 10000
#define HEADER_LIMIT 4096
#define ERROR_BODY_LIMIT 65536

enum kind {
    REQUEST, /* a POST, and the GETs that resume its stream */
    NOTICE,  /* a POST that gets no reply: a notification, a response, or any of the older kind */
    LISTENER,
    FAREWELL, /* the DELETE of the session, with which this process ends */
};

struct exchange {
    TAILQ_ENTRY(exchange) link;
    enum kind kind;
    int64_t id;
    struct buf body, reply;
    struct lane *lane;
    struct event *timer;
    struct events events;
    char *challenge, *location;
    int status, redirects, resumptions;
    int64_t began_at;
    bool streams, resumes, rests, had_session;
    bool over; /* and is freed once no function is using it */
};

static TAILQ_HEAD(, exchange) exchanges = TAILQ_HEAD_INITIALIZER(exchanges);
static struct {
    bool legacy, may_fall_back, offers_no_stream;
    char *target;   /* where the server has redirected us, or NULL */
    char *endpoint; /* where the older transport takes messages */
    char *session, *revision;
    struct event *advance;
    void (*lost)(const char *why);
} http;

static void advance(evutil_socket_t fd, short what, void *unused);

static void advance_soon(void) {
    client_after(&http.advance, 0, advance, NULL);
}

static void finish(struct exchange *exchange) {
    lane_release(exchange->lane);
    exchange->lane = NULL;
    exchange->over = true;
    client_drop_timer(&exchange->timer);
    advance_soon();
}

static void exchange_free(struct exchange *exchange) {
    TAILQ_REMOVE(&exchanges, exchange, link);
    buf_free(&exchange->body);
    buf_free(&exchange->reply);
    events_free(&exchange->events);
    free(exchange->challenge);
    free(exchange->location);
    free(exchange);
}

static struct exchange *exchange_new(enum kind kind, int64_t id) {
    struct exchange *exchange = xcalloc(1, sizeof(*exchange));
    *exchange = (struct exchange){ .kind = kind, .id = id };
    TAILQ_INSERT_TAIL(&exchanges, exchange, link);
    advance_soon();
    return exchange;
}

static void fail_with(struct exchange *exchange, enum rpc_fault fault, const char *text) {
    bool carries_all = http.legacy && exchange->kind == LISTENER;
    finish(exchange);
    if (carries_all && fault == RPC_FAILED)
        http.lost(text);
    else if (carries_all || exchange->id)
        rpc_fail(exchange->id, fault, text);
}

static void on_notice_overdue(evutil_socket_t fd, short what, void *exchange) {
    finish(exchange);
}

static void add_header(struct strv *headers, const char *name, const char *value) {
    if (value && *value && strlen(value) <= HEADER_LIMIT)
        strv_adopt(headers, xasprintf("%s: %s", name, value));
}

static void submit(struct exchange *exchange) {
    AUTO_STRV struct strv headers = { 0 };
    bool posts = exchange->kind <= NOTICE && !exchange->resumes;
    const char *method = posts ? "POST" : exchange->kind == FAREWELL ? "DELETE" : "GET";
    add_header(
        &headers, "Accept", posts ? "application/json, text/event-stream" : "text/event-stream");
    add_header(&headers, "Mcp-Session-Id", http.session);
    add_header(&headers, "Mcp-Protocol-Version", http.revision);
    add_header(&headers, "Last-Event-ID", posts ? NULL : exchange->events.last_id);
    exchange->had_session = http.session != NULL;
    exchange->began_at = monotonic_ms();
    exchange->status = 0;
    exchange->streams = false;
    buf_free(&exchange->reply);
    events_rewind(&exchange->events);
    lane_request(exchange->lane, method, http.legacy && posts ? http.endpoint : http.target,
        &headers, posts ? &exchange->body : NULL);
    if (exchange->kind == NOTICE && exchange->id == 0)
        client_after(&exchange->timer, NOTICE_MS, on_notice_overdue, exchange);
}

/* A notification is not overtaken: a server refuses what comes before "initialized". */
static void advance(evutil_socket_t fd, short what, void *unused) {
    struct exchange *exchange = NULL, *next = NULL;
    bool held = false;
    TAILQ_FOREACH_SAFE (exchange, &exchanges, link, next) {
        if (exchange->over) {
            exchange_free(exchange);
            continue;
        }
        bool can_go = !http.legacy || http.endpoint || exchange->kind == LISTENER;
        if (!held && can_go && !exchange->lane && !exchange->rests &&
            (exchange->lane =
                    lane_take(exchange->kind == NOTICE || exchange->kind == FAREWELL, exchange)))
            submit(exchange);
        held |= can_go && exchange->kind == NOTICE && exchange->id == 0;
    }
}

static void on_head(void *context, int status, const struct strv *headers) {
    struct exchange *exchange = context;
    exchange->status = status;
    exchange->streams =
        status / 100 == 2 && strcasestr(pairs_text(headers, "content-type"), "text/event-stream");
    xreplace(&exchange->location, pairs_get(headers, "location"));
    xreplace(&exchange->challenge, "");
    PAIRS_EACH (name, value, headers)
        if (streq(name, "www-authenticate") && strcasestr(value, "bearer"))
            xreplace(&exchange->challenge, value);
    if (status / 100 != 2)
        return;
    http.may_fall_back = false;
    if (http.session == NULL && http.revision == NULL)
        xreplace(&http.session, pairs_get(headers, "mcp-session-id"));
}

static void on_data(void *context, struct bytes data) {
    struct exchange *exchange = context;
    struct events *events = &exchange->events;
    if (!exchange->streams &&
        (exchange->status / 100 == 2 || exchange->reply.len < ERROR_BODY_LIMIT))
        buf_add(&exchange->reply, data.data, data.len);
    while (exchange->streams && !exchange->over && events_next(events, &data)) {
        exchange->resumptions = 0;
        if (streq(events->name, "endpoint") && http.legacy) {
            xreplace(&http.endpoint, events->data.data);
            advance_soon();
        } else if (streq(events->name, "message")) {
            rpc_receive(events->data.data, events->data.len);
        }
    }
    if (!exchange->over &&
        exchange->reply.len + events->line.len + events->pending.len > RPC_MESSAGE_LIMIT)
        fail_with(exchange, RPC_FAILED, "it sent a message of more than 32 MiB");
}

static void on_rested(evutil_socket_t fd, short what, void *exchange) {
    ((struct exchange *)exchange)->rests = false;
    advance_soon();
}

/* A stream goes on with a GET, after the delay that the server named, or else a growing one. */
static bool resume(struct exchange *exchange) {
    const struct events *events = &exchange->events;
    /* A server that polls closes the stream again and again until it has the answer. */
    bool polls = exchange->kind == REQUEST && exchange->streams && events->retry_ms > 0;
    if (polls || monotonic_ms() - exchange->began_at > SOUND_MS)
        exchange->resumptions = 0;
    if (http.legacy || exchange->kind == NOTICE || exchange->resumptions >= RESUME_LIMIT ||
        (exchange->kind == REQUEST && is_empty(events->last_id)))
        return false;
    int64_t delay = MIN(events->retry_ms ? events->retry_ms : RESUME_MS, LONGEST_RESUME_MS);
    exchange->resumes = exchange->rests = true;
    client_after(&exchange->timer, MAX(delay, SHORTEST_RESUME_MS) << exchange->resumptions++,
        on_rested, exchange);
    return true;
}

static void fall_back(struct exchange *first) {
    http.legacy = true;
    http.may_fall_back = false;
    first->kind = NOTICE;
    exchange_new(LISTENER, 0);
}

static void report_status(struct exchange *exchange) {
    AUTO_JSON cJSON *json = json_parse(buf_text(&exchange->reply), exchange->reply.len, NULL);
    const char *said =
        json ? json_text(json_get(json, "error"), "message") : buf_text(&exchange->reply);
    AUTO_FREE char *excerpt = client_excerpt(*said == '<' ? "" : said, 300);
    AUTO_FREE char *text = xasprintf("it answered with HTTP %d%s%s%s", exchange->status,
        exchange->status / 100 == 2 ? ", but not in MCP" : "", *excerpt ? ": " : "", excerpt);
    /* The specification says 404; many servers say 400. */
    bool forgotten = exchange->had_session && !exchange->resumes &&
        (exchange->status == 404 || (exchange->status == 400 && strcasestr(said, "session")));
    http.offers_no_stream |= exchange->kind == LISTENER;
    fail_with(exchange, forgotten ? RPC_EXPIRED : RPC_FAILED, text);
}

static void on_complete(struct exchange *exchange) {
    int status = exchange->status;
    bool lacks_scope = status == 403 && strstr(exchange->challenge, "insufficient_scope");
    if (status / 100 == 3 && exchange->location && exchange->redirects++ < REDIRECT_LIMIT) {
        xreplace(http.legacy && exchange->kind != LISTENER ? &http.endpoint : &http.target,
            exchange->location);
    } else if ((status == 401 || lacks_scope) && !exchange->resumes) {
        fail_with(exchange, RPC_UNAUTHORIZED, exchange->challenge);
    } else if (http.may_fall_back && (status == 400 || status == 404 || status == 405)) {
        fall_back(exchange);
    } else if (status / 100 == 2 && exchange->kind == NOTICE) {
        finish(exchange);
    } else if (exchange->streams) {
        if (!resume(exchange))
            fail_with(exchange, RPC_FAILED, "it closed the connection");
    } else if (!(exchange->resumes && status / 100 == 5 && resume(exchange))) {
        if (status / 100 == 2)
            rpc_receive(buf_text(&exchange->reply), exchange->reply.len);
        if (!exchange->over)
            report_status(exchange);
    }
}

static void on_end(void *context, enum uplink_outcome outcome, const char *cause) {
    struct exchange *exchange = context;
    exchange->lane = NULL;
    if (exchange->kind == FAREWELL)
        _exit(0);
    if (outcome == UPLINK_COMPLETE)
        on_complete(exchange);
    else if (outcome == UPLINK_NO_KEY)
        fail_with(exchange, exchange->resumes ? RPC_FAILED : RPC_UNAUTHORIZED,
            exchange->resumes ? cause : "");
    else if (outcome == UPLINK_REFUSED || !resume(exchange))
        fail_with(exchange, RPC_FAILED, cause);
}

static void send_message(int64_t id, const struct buf *message) {
    struct exchange *exchange = NULL;
    size_t count = 0;
    TAILQ_FOREACH (exchange, &exchanges, link)
        count++;
    /* Only a server that floods us with requests gets this far, and loses their answers. */
    if (id == 0 && count > QUEUE_LIMIT)
        return;
    exchange = exchange_new(id && !http.legacy ? REQUEST : NOTICE, id);
    buf_add(&exchange->body, message->data, message->len);
}

static void forget(int64_t id) {
    struct exchange *exchange = NULL;
    TAILQ_FOREACH (exchange, &exchanges, link)
        if (exchange->id == id)
            finish(exchange);
}

const struct rpc_transport http_transport = { send_message, forget };

static void finish_all(void) {
    struct exchange *exchange = NULL;
    TAILQ_FOREACH (exchange, &exchanges, link)
        finish(exchange);
}

void http_open(bool legacy, void (*lost)(const char *why)) {
    static const struct lane_user user = { on_head, on_data, on_end };
    lane_start(&user, advance_soon);
    finish_all();
    xreplace(&http.endpoint, NULL);
    xreplace(&http.session, NULL);
    xreplace(&http.revision, NULL);
    http.legacy = legacy;
    http.may_fall_back = !legacy;
    http.offers_no_stream = false;
    http.lost = lost;
    if (legacy)
        exchange_new(LISTENER, 0);
}

void http_set_revision(const char *revision) {
    xreplace(&http.revision, revision);
}

void http_listen(void) {
    struct exchange *exchange = NULL;
    TAILQ_FOREACH (exchange, &exchanges, link)
        if (exchange->kind == LISTENER && !exchange->over)
            return;
    if (!http.legacy && !http.offers_no_stream)
        exchange_new(LISTENER, 0);
}

void http_close(void) {
    xreplace(&http.session, NULL);
    finish_all();
    lane_close_free();
}

bool http_on_leave(void *context, struct msg *msg) {
    if (http.session == NULL)
        _exit(0);
    exchange_new(FAREWELL, 0);
    return true;
}
