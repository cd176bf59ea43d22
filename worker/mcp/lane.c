#include "worker/mcp/lane.h"

#include "worker/mcp/client.h"

static struct lane {
    struct chan *uplink;
    int64_t request;
    void *context; /* NULL if it is free */
} lanes[MCP_UPLINKS];

static struct lane *awaited;
static const struct lane_user *user;
static void (*on_freed)(void);

void lane_start(const struct lane_user *chosen, void (*freed)(void)) {
    user = chosen;
    on_freed = freed;
}

static void end_request(struct lane *lane, enum uplink_outcome outcome, const char *cause) {
    void *context = lane->context;
    lane->context = NULL;
    if (context)
        user->end(context, outcome, cause);
    on_freed();
}

static bool on_reply(void *context, struct msg *msg) {
    struct lane *lane = context;
    if (msg_num(msg) != lane->request || lane->context == NULL)
        return true;
    if (msg->type == UPLINK_DATA) {
        user->data(lane->context, msg_bytes(msg));
        return true;
    }
    int number = (int)msg_num(msg);
    if (msg->type == UPLINK_HEAD)
        user->head(lane->context, number, msg_list(msg));
    else
        end_request(lane, (enum uplink_outcome)number, msg_text(msg));
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct lane *lane = context;
    chan_free(lane->uplink);
    lane->uplink = NULL;
    end_request(lane, UPLINK_REFUSED, cause ? cause : "kigi-uplink ended unexpectedly");
}

static const struct route routes[] = {
    { UPLINK_HEAD, ANY_STATE, on_reply },
    { UPLINK_DATA, ANY_STATE, on_reply },
    { UPLINK_END, ANY_STATE, on_reply },
    { 0 },
};
static const struct peer peer = { "kigi-uplink", routes, on_ended };

bool lane_on_uplink(void *context, struct msg *msg) {
    if (awaited == NULL)
        return false;
    awaited->uplink = chan_new(msg_fd(msg), &peer, awaited, client.loop);
    awaited = NULL;
    on_freed();
    return true;
}

struct lane *lane_take(bool urgent, void *context) {
    struct lane *vacant = NULL;
    size_t busy = 0;
    for (size_t i = 0; i < NITEMS(lanes); i++)
        busy += lanes[i].context != NULL;
    if (busy + !urgent >= NITEMS(lanes))
        return NULL;
    for (struct lane *lane = lanes; lane < lanes + NITEMS(lanes); lane++) {
        if (lane->uplink && lane->context == NULL) {
            lane->context = context;
            return lane;
        }
        vacant = vacant || lane->uplink ? vacant : lane;
    }
    if (vacant && awaited == NULL) {
        awaited = vacant;
        chan_send(client.supervisor, MCP_WANTS_UPLINK, NUM(vacant - lanes));
    }
    return NULL;
}

void lane_request(struct lane *lane, const char *method, const char *target,
    const struct strv *headers, const struct buf *body) {
    chan_send(lane->uplink, CLIENT_STEER, TEXT(target), LIST(headers));
    chan_send(lane->uplink, CLIENT_REQUEST, NUM(++lane->request), TEXT(method),
        TEXT(body ? "application/json" : ""), body ? BUF(body) : BYTES("", 0));
}

void lane_release(struct lane *lane) {
    if (lane == NULL)
        return;
    lane->context = NULL;
    chan_send(lane->uplink, CLIENT_ABORT, NUM(lane->request));
}

void lane_close_free(void) {
    for (struct lane *lane = lanes; lane < lanes + NITEMS(lanes); lane++)
        if (lane->context == NULL) {
            chan_free(lane->uplink);
            lane->uplink = NULL;
        }
}
