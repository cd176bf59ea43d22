/* A hook of type http. The job has no network: it is the one client of an uplink. */
#include <ctype.h>
#include <limits.h>
#include <sys/param.h>

#include "worker/hooks/payload.h"
#include "worker/hooks/verdict.h"

#define REQUEST_ID 1

struct post {
    struct hook *hook;
    int64_t status;
    bool complete;
};

static size_t name_length(const char *text) {
    size_t len = 0;
    while (isalpha((unsigned char)text[len]) || text[len] == '_' ||
        (len && isdigit((unsigned char)text[len])))
        len++;
    return len;
}

/* Appends the value of the $NAME, ${NAME} or ${NAME:-default} at text, and returns what follows. */
static const char *add_variable(struct hook *hook, struct buf *out, const char *text) {
    bool braced = text[1] == '{';
    const char *start = text + 1 + braced, *end = start + name_length(start);
    const char *close = braced ? strchr(end, '}') : end;
    bool has_default = braced && has_prefix(end, ":-");
    if (end == start || close == NULL || (close != end && !has_default)) {
        buf_putc(out, '$');
        return text + 1;
    }
    AUTO_FREE char *name = xstrndup(start, (size_t)(end - start));
    const char *value = pairs_get(&hook->variables, name);
    if (is_empty(value) && has_default)
        buf_add(out, end + 2, (size_t)(close - end - 2));
    else if (value)
        buf_puts(out, value);
    else
        hook_fail(hook,
            "needs $%s, which hooks do not get: set it in env, or list it in the "
            "hook's sandbox.pass_env",
            name);
    return close + braced;
}

static char *expand(struct hook *hook, const char *text) {
    struct buf out = { 0 };
    for (const char *dollar; (dollar = strchr(text, '$')); text = add_variable(hook, &out, dollar))
        buf_add(&out, text, (size_t)(dollar - text));
    buf_puts(&out, text);
    if (strpbrk(buf_text(&out), "\r\n"))
        hook_fail(hook, "has a line break in its URL or a header");
    return buf_take(&out);
}

/* The allowlist entry for url's origin. The URL may hold a secret, so no message repeats it. */
static char *host_entry(struct hook *hook, const char *url) {
    bool secure = strncasecmp(url, "https://", 8) == 0;
    if (!secure && strncasecmp(url, "http://", 7) != 0)
        hook_fail(hook, "has a URL that starts with neither https:// nor http://");
    const char *host = strstr(url, "//") + 2;
    AUTO_FREE char *authority = xstrndup(host, strcspn(host, "/?#"));
    if (*authority == '\0' || strchr(authority, '@') || strchr(url, ' '))
        hook_fail(hook, "has a URL with no host, with a space, or with a password (use headers)");
    bool has_port = strchr(authority, ':') && !has_suffix(authority, "]");
    return xasprintf("%s%s", authority, has_port ? "" : secure ? ":443" : ":80");
}

static bool on_head(void *context, struct msg *msg) {
    msg_num(msg);
    ((struct post *)context)->status = msg_num(msg);
    return true;
}

static bool on_data(void *context, struct msg *msg) {
    msg_num(msg);
    struct bytes data = msg_bytes(msg);
    hook_collect(&((struct post *)context)->hook->output, data.data, data.len);
    return true;
}

static bool on_end(void *context, struct msg *msg) {
    struct post *post = context;
    msg_num(msg);
    post->complete = msg_num(msg) == UPLINK_COMPLETE;
    if (!post->complete)
        hook_fail(post->hook, "got no answer: %s", msg_text(msg));
    return true;
}

static void on_hang_up(void *context, const char *cause) {
    hook_fail(
        ((struct post *)context)->hook, "got no answer: %s", cause ? cause : "kigi-uplink ended");
}

static const struct route routes[] = {
    { UPLINK_HEAD, ANY_STATE, on_head },
    { UPLINK_DATA, ANY_STATE, on_data },
    { UPLINK_END, ANY_STATE, on_end },
    { 0 },
};
static const struct peer uplink_peer = { "kigi-uplink", routes, on_hang_up };

void hook_post(struct hook *hook) {
    struct call *call = hook->call;
    AUTO_FREE char *url = expand(hook, hook->action);
    AUTO_FREE char *host = host_entry(hook, url);
    AUTO_STRV struct strv headers = { 0 };
    PAIRS_EACH (name, line, &call->options)
        if (streq(name, "header"))
            strv_adopt(&headers, expand(hook, line));
    call_await_start(call, url, host, &headers);

    AUTO_BUF struct buf body = { 0 };
    struct post post = { hook };
    struct chan *uplink = chan_new(call->uplink, &uplink_peer, &post, NULL);
    payload_print(&body, hook);
    chan_send(uplink, CLIENT_REQUEST, NUM(REQUEST_ID), TEXT("event"), TEXT("application/json"),
        BUF(&body));
    /* A cancel ends the uplink, and with it this wait. */
    for (int64_t deadline = monotonic_ms() + hook->timeout_ms; !post.complete;) {
        int64_t left = deadline - monotonic_ms();
        if (left <= 0)
            hook_fail(hook, "timed out after %g s", (double)hook->timeout_ms / 1000);
        chan_wait(uplink, (int)MIN(left, INT_MAX));
    }
    AUTO_FREE char *trouble =
        post.status / 100 == 2 ? NULL : xasprintf("got HTTP status %d", (int)post.status);
    call_finish(call, verdict_read(hook, false, trouble));
}
