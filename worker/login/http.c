#include "worker/login/http.h"

#include "lib/log.h"
#include "worker/login/form.h"

#define REPLY_LIMIT (1U << 20)

struct chan *supervisor;

static struct chan *uplink;
static char *uplink_url;
static struct buf body, why;
static struct http_reply reply;
static bool awaited;

void http_notice(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    chan_send(supervisor, LOGIN_NOTICE, TEXT(text));
}

static bool on_head(void *context, struct msg *msg) {
    msg_num(msg);
    reply.status = msg_num(msg);
    return true;
}

static bool on_data(void *context, struct msg *msg) {
    msg_num(msg);
    struct bytes data = msg_bytes(msg);
    buf_add(&body, data.data, data.len);
    if (body.len > REPLY_LIMIT)
        fatal("%s sent more than %u MiB", uplink_url, REPLY_LIMIT >> 20);
    return true;
}

static bool on_end(void *context, struct msg *msg) {
    msg_num(msg);
    int64_t outcome = msg_num(msg);
    buf_puts(&why, msg_text(msg));
    if (outcome == UPLINK_REFUSED)
        fatal("%s", buf_text(&why));
    if (outcome != UPLINK_COMPLETE)
        reply.status = 0;
    awaited = false;
    return true;
}

static void on_uplink_ended(void *context, const char *cause) {
    fatal("%s", cause ? cause : "kigi-uplink ended unexpectedly");
}

static const struct route routes[] = {
    { UPLINK_HEAD, ANY_STATE, on_head },
    { UPLINK_DATA, ANY_STATE, on_data },
    { UPLINK_END, ANY_STATE, on_end },
    { 0 },
};
static const struct peer uplink_peer = { "kigi-uplink", routes, on_uplink_ended };

bool http_on_uplink(void *context, struct msg *msg) {
    if (uplink)
        return false;
    uplink = chan_new(msg_fd(msg), &uplink_peer, NULL, NULL);
    return true;
}

static void reach(const char *method, const char *url) {
    if (streq(url, uplink_url))
        return;
    xreplace(&uplink_url, url);
    chan_free(uplink);
    uplink = NULL;
    chan_send(supervisor, LOGIN_WANTS_UPLINK, TEXT(method), TEXT(url));
    while (uplink == NULL)
        chan_wait(supervisor, -1);
}

struct http_reply http_request(const char *url, const struct strv *form) {
    static int64_t id;
    reach(form ? "POST" : "GET", url);
    AUTO_BUF struct buf encoded = { 0 };
    if (form)
        form_encode(&encoded, form);
    json_cleanup(&reply.json);
    reply = (struct http_reply){ 0 };
    buf_free(&body);
    buf_free(&why);
    chan_send(uplink, CLIENT_REQUEST, NUM(++id), TEXT("request"),
        TEXT(form ? "application/x-www-form-urlencoded" : ""), BUF(&encoded));
    for (awaited = true; awaited;)
        chan_wait(uplink, -1);
    reply.json = json_parse(buf_text(&body), body.len, NULL);
    reply.why = buf_text(&why);
    return reply;
}
