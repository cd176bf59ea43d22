#include "worker/login/http.h"

#include "lib/log.h"
#include "worker/login/form.h"

#define REPLY_LIMIT (1U << 20)

struct chan *supervisor;

static struct chan *uplink;
static char *uplink_url;
static struct buf body, why;
static struct http_reply reply;
static bool awaited, probing;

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
    if (outcome == UPLINK_REFUSED && !probing)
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

/* Without a type, it is a GET. */
static struct http_reply exchange(
    const char *url, const char *type, const struct buf *content, const char *header) {
    static int64_t id;
    reach(type ? "POST" : "GET", url);
    json_cleanup(&reply.json);
    reply = (struct http_reply){ 0 };
    buf_free(&body);
    buf_free(&why);
    if (header)
        chan_send(uplink, CLIENT_STEER, TEXT(NULL), LIST_OF(WORDS(header)));
    chan_send(uplink, CLIENT_REQUEST, NUM(++id), TEXT("request"), TEXT(type), BUF(content));
    for (awaited = true; awaited;)
        chan_wait(uplink, -1);
    reply.json = json_parse(buf_text(&body), body.len, NULL);
    reply.why = buf_text(&why);
    return reply;
}

struct http_reply http_post_as(
    const char *url, const struct strv *form, const char *authorization) {
    AUTO_BUF struct buf encoded = { 0 };
    form_encode(&encoded, form);
    return exchange(url, "application/x-www-form-urlencoded", &encoded, authorization);
}

struct http_reply http_request(const char *url, const struct strv *form) {
    return form ? http_post_as(url, form, NULL) : exchange(url, NULL, &(struct buf){ 0 }, NULL);
}

struct http_reply http_post_json(const char *url, const cJSON *json) {
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, json);
    return exchange(url, "application/json", &text, NULL);
}

struct http_reply http_probe(const char *url) {
    probing = true;
    http_request(url, NULL);
    probing = false;
    return reply;
}

const char *http_last_failure(void) {
    return buf_text(&why);
}
