#include "worker/agent/fetch.h"

#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/display.h"
#include "worker/agent/model.h"

#define DEFAULT_RETRIES 8
#define UNREACHABLE_RETRIES 2
#define FIRST_DELAY_MS 500
#define LONGEST_DELAY_MS 30000
#define LONGEST_NAMED_DELAY_MS 120000

/* The second is a borrowed model's, and stands in for the first while it is there. */
static struct link {
    struct chan *chan;
    bool lost;
} links[2], *uplink = links;

/* The request under way. */
static struct {
    int64_t id;
    struct fetch *fetch;
    bool wants_more, ended;
    enum uplink_outcome outcome;
    char *cause;
} current;

static bool is_current(struct msg *msg) {
    return msg_num(msg) == current.id && current.fetch;
}

static bool on_head(void *context, struct msg *msg) {
    if (is_current(msg)) {
        current.fetch->status = (int)msg_num(msg);
        strv_add_all(&current.fetch->headers, strv_items(msg_list(msg)));
    }
    return true;
}

static bool on_data(void *context, struct msg *msg) {
    if (!is_current(msg) || !current.wants_more)
        return true;
    struct fetch *fetch = current.fetch;
    struct bytes data = msg_bytes(msg);
    buf_add(&fetch->body, data.data, MIN(data.len, fetch->keep - fetch->body.len));
    if (fetch->stream && fetch->status == 200)
        current.wants_more = fetch->stream(fetch->context, data);
    else
        current.wants_more = fetch->body.len < fetch->keep;
    return true;
}

static bool on_end(void *context, struct msg *msg) {
    if (is_current(msg)) {
        current.ended = true;
        current.outcome = (enum uplink_outcome)msg_num(msg);
        xreplace(&current.cause, msg_text(msg));
    }
    return true;
}

static void on_lost(void *link, const char *cause) {
    ((struct link *)link)->lost = true;
}

static const struct route routes[] = {
    { UPLINK_HEAD, ANY_STATE, on_head },
    { UPLINK_DATA, ANY_STATE, on_data },
    { UPLINK_END, ANY_STATE, on_end },
    { 0 },
};
static const struct peer uplink_peer = { "kigi-uplink", routes, on_lost };

void fetch_attach(int socket) {
    chan_free(uplink->chan);
    *uplink = (struct link){ chan_new(socket, &uplink_peer, uplink, agent.base) };
}

void fetch_borrow(int socket) {
    uplink = &links[1];
    fetch_attach(socket);
}

void fetch_give_back(void) {
    chan_free(links[1].chan);
    links[1].chan = NULL;
    uplink = links;
}

static void exchange(const char *route, const struct buf *body) {
    chan_send(uplink->chan, CLIENT_REQUEST, NUM(current.id), TEXT(route),
        TEXT(body->len ? "application/json" : ""), BUF(body));
    while (current.wants_more && !current.ended && !uplink->lost && !agent.cancelled &&
        !agent.abandoned)
        agent_wait(-1);
    if (!current.ended)
        chan_send(uplink->chan, CLIENT_ABORT, NUM(current.id));
    display_flush();
}

/* The uplink's cause begins with the origin. */
static bool report_network(struct fault *fault) {
    switch (current.outcome) {
    case UPLINK_COMPLETE:
        return true;
    case UPLINK_UNREACHABLE:
        return fault_set(fault, FAULT_UNREACHABLE,
            "cannot reach %s; check base_url, the network, and that the server is running",
            current.cause);
    case UPLINK_BROKEN:
        return fault_set(fault, FAULT_TRANSIENT, "the answer was cut short: %s", current.cause);
    case UPLINK_NO_KEY:
        return fault_set(fault, FAULT_FINAL, "%s: %s; %s", pairs_text(&model.settings, "account"),
            current.cause, model_auth_hint());
    default:
        return fault_set(fault, FAULT_FINAL, "%s", current.cause);
    }
}

bool fetch_run(
    struct fetch *fetch, const char *route, const struct buf *body, struct fault *fault) {
    current.id++;
    current.fetch = fetch;
    current.wants_more = true;
    current.ended = false;
    exchange(route, body);
    current.fetch = NULL;

    if (agent.cancelled)
        return false;
    if (agent.abandoned)
        return fault_set(fault, FAULT_FINAL, "it was given up");
    if (current.ended && (current.outcome == UPLINK_REFUSED || current.outcome == UPLINK_NO_KEY))
        return report_network(fault);
    if (fetch->status != 0 && fetch->status != 200)
        return fault_from_server(fault, fetch->status, &fetch->headers, buf_text(&fetch->body));
    if (!current.wants_more)
        return true;
    if (!current.ended)
        return fault_set(
            fault, FAULT_TRANSIENT, "the process that talks to %s ended", model_origin());
    return report_network(fault);
}

void fetch_free(struct fetch *fetch) {
    strv_free(&fetch->headers);
    buf_free(&fetch->body);
}

/* Doubles each time, with jitter so that sessions do not all come back together. */
static int64_t backoff_ms(int retries) {
    uint32_t delay = MIN(FIRST_DELAY_MS << MIN(retries, 10), LONGEST_DELAY_MS);
    return delay / 2 + arc4random_uniform(delay / 2);
}

bool fetch_retry(struct fault *fault, int *retries, bool patient) {
    int64_t limit = pairs_num(&model.settings, "max_retries", DEFAULT_RETRIES);
    if (fault->kind == FAULT_UNREACHABLE && !patient)
        limit = MIN(limit, UNREACHABLE_RETRIES);
    /* A borrowed uplink is not started again. */
    if (agent.cancelled || agent.in_background || (uplink != links && uplink->lost) ||
        *retries >= limit || (fault->kind != FAULT_TRANSIENT && fault->kind != FAULT_UNREACHABLE))
        return false;
    int64_t delay = fault->timed ? fault->wait_ms : backoff_ms(*retries);
    if (delay > LONGEST_NAMED_DELAY_MS)
        return fault_set(fault, FAULT_FINAL, "%s; it asks for a wait of %jd minutes",
            fault->message, (delay + 59999) / 60000);

    AUTO_FREE char *notice = xasprintf(
        "%s (retry %d of %jd in %.1f s)", fault->message, ++*retries, limit, (double)delay / 1000);
    chan_send(agent.supervisor, AGENT_RETRY, TEXT(notice));
    fault_clear(fault);
    /* A new uplink or another model ends the wait. */
    int64_t deadline = monotonic_ms() + delay;
    for (int64_t left;
         !agent.cancelled && agent.next_uplink < 0 && (left = deadline - monotonic_ms()) > 0;)
        agent_wait(left);
    return !agent.cancelled;
}
