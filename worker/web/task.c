#include "worker/web/task.h"

#include <sys/param.h>
#include <unistd.h>

#include "lib/role.h"
#include "lib/text.h"

#define DEFAULT_SECONDS 60
#define BODY_LIMIT ((size_t)BODY_LIMIT_MIB << 20)

enum { AWAITING_JOB = CHAN_FIRST_STATE, AWAITING_UPLINK = 2, WORKING = 4 };

struct exchange {
    struct response *response;
    bool (*wants_body)(const struct response *response);
    bool over;
};

struct task task;
static struct chan *supervisor;
static int uplink_socket = -1;

static bool on_job(void *context, struct msg *msg) {
    strv_add_all(&task.arguments, strv_items(msg_list(msg)));
    /* Of a setting that comes twice, the later is the stronger. */
    PAIRS_EACH (name, value, msg_list(msg))
        pairs_set(&task.options, name, value);
    chan_set_state(supervisor, WORKING);
    return true;
}

static bool on_uplink(void *context, struct msg *msg) {
    uplink_socket = msg_fd(msg);
    chan_set_state(supervisor, WORKING);
    return true;
}

static void on_hang_up(void *context, const char *cause) {
    _exit(0);
}

static void wait_until_working(void) {
    while (chan_state(supervisor) != WORKING)
        chan_wait(supervisor, -1);
}

void task_receive(void) {
    static const struct route routes[] = { { SUP_JOB, AWAITING_JOB, on_job },
        { SUP_UPLINK, AWAITING_UPLINK, on_uplink }, { 0 } };
    static const struct peer peer = { "the supervisor", routes, on_hang_up };
    supervisor = chan_new(ROLE_FD, &peer, NULL, NULL);
    wait_until_working();
}

bool task_ask(const char *subject) {
    chan_set_state(supervisor, AWAITING_UPLINK);
    chan_send(supervisor, JOB_WANTS_WEB, TEXT(subject));
    wait_until_working();
    return uplink_socket >= 0;
}

static bool on_head(void *context, struct msg *msg) {
    struct exchange *exchange = context;
    exchange->response->status = (int)msg->field[1].number;
    strv_add_all(&exchange->response->headers, strv_items(&msg->list[2]));
    exchange->over = !exchange->wants_body(exchange->response);
    return true;
}

static bool on_data(void *context, struct msg *msg) {
    struct exchange *exchange = context;
    struct response *response = exchange->response;
    struct bytes data = msg->field[1].bytes;
    size_t room = BODY_LIMIT - response->body.len;
    if (exchange->over)
        return true;
    buf_add(&response->body, data.data, MIN(data.len, room));
    exchange->over = response->cut = data.len > room;
    return true;
}

static bool on_end(void *context, struct msg *msg) {
    struct exchange *exchange = context;
    if (!exchange->over && msg->field[1].number != UPLINK_COMPLETE)
        task_fail("The request failed: %s", msg->field[2].bytes.data);
    exchange->over = true;
    return true;
}

static void on_lost(void *context, const char *cause) {
    if (!((struct exchange *)context)->over)
        task_fail("The request failed: %s", cause ? cause : "its process ended");
}

void task_get(struct response *response, bool (*wants_body)(const struct response *response)) {
    static const struct route routes[] = { { UPLINK_HEAD, ANY_STATE, on_head },
        { UPLINK_DATA, ANY_STATE, on_data }, { UPLINK_END, ANY_STATE, on_end }, { 0 } };
    static const struct peer peer = { "kigi-uplink", routes, on_lost };
    /* All hops share the time, which stands still while the person decides on one. */
    static int64_t spent_ms;
    AUTO_FREE char *setting =
        xasprintf("toolset.%s.timeout_secs", pairs_text(&task.options, "job"));
    int64_t seconds = pairs_num(&task.options, setting, DEFAULT_SECONDS);
    int64_t began = monotonic_ms() - spent_ms;
    struct exchange exchange = { response, wants_body };
    strv_free(&response->headers);
    buf_free(&response->body);

    struct chan *uplink = chan_new(uplink_socket, &peer, &exchange, NULL);
    chan_send(uplink, CLIENT_REQUEST, NUM(1), TEXT("get"), TEXT(""), BYTES("", 0));
    for (; !exchange.over; spent_ms = monotonic_ms() - began) {
        if (spent_ms >= seconds * 1000)
            task_fail("There was no whole answer in %d s (%s).", (int)seconds, setting);
        chan_wait(uplink, (int)(seconds * 1000 - spent_ms));
    }
    chan_free(uplink);
}

static _Noreturn void finish(int status, const char *data, size_t len) {
    AUTO_BUF struct buf text = { 0 };
    text_add_valid(&text, data, len);
    chan_send(supervisor, JOB_RESULT, NUM(status), BUF(&text), TEXT(""), TEXT(""), BYTES("", 0));
    _exit(0);
}

void task_succeed(const struct buf *text) {
    finish(0, buf_text(text), text->len);
}

void task_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    finish(1, text, strlen(text));
}
