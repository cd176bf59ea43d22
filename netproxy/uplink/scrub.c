#include "netproxy/uplink/scrub.h"

#include <ctype.h>
#include <sys/param.h>

#include "lib/strv.h"

/* Anything shorter would match by chance. */
#define SHORTEST_SECRET 4

static struct strv secrets;

void scrub_learn(const char *secret) {
    if (strlen(secret) < SHORTEST_SECRET || strv_has(&secrets, secret))
        return;
    AUTO_BUF struct buf in_json = { 0 }, in_url = { 0 };
    for (const char *at = secret; *at; at++) {
        if (strchr("/\"\\", *at))
            buf_putc(&in_json, '\\');
        buf_putc(&in_json, *at);
        if (isalnum((unsigned char)*at) || strchr("-._~", *at))
            buf_putc(&in_url, *at);
        else
            buf_printf(&in_url, "%%%02X", (unsigned char)*at);
    }
    strv_add(&secrets, secret);
    strv_add_once(&secrets, buf_text(&in_json));
    strv_add_once(&secrets, buf_text(&in_url));
}

void scrub_learn_header(const char *line) {
    const char *value = line + strcspn(line, ":");
    value += strspn(value, ": ");
    const char *space = strchr(value, ' ');
    scrub_learn(space ? space + 1 : value);
}

/* The length of the longest secret that rest starts with. *partial: more input may make one. */
static size_t match(struct bytes rest, size_t shortest, bool *partial) {
    size_t longest = 0;
    STRV_EACH (secret, &secrets) {
        if (*secret != *rest.data)
            continue;
        size_t len = strlen(secret);
        if (len < shortest || memcmp(secret, rest.data, MIN(len, rest.len)) != 0)
            continue;
        if (len > rest.len)
            *partial = true;
        else
            longest = MAX(longest, len);
    }
    return longest;
}

static void release(struct scrubber *scrubber, bool last, struct buf *out) {
    const char *data = buf_text(&scrubber->held);
    size_t len = scrubber->held.len, copied = 0, at = 0;
    while (at < len) {
        bool partial = false;
        size_t found = match((struct bytes){ data + at, len - at }, scrubber->shortest, &partial);
        if (partial && !last)
            break;
        if (found == 0) {
            at++;
            continue;
        }
        buf_add(out, data + copied, at - copied);
        buf_puts(out, SCRUB_MARK);
        copied = at += found;
    }
    buf_add(out, data + copied, at - copied);
    buf_consume(&scrubber->held, at);
}

void scrub_feed(struct scrubber *scrubber, struct bytes data, struct buf *out) {
    buf_add(&scrubber->held, data.data, data.len);
    release(scrubber, false, out);
}

void scrub_finish(struct scrubber *scrubber, struct buf *out) {
    release(scrubber, true, out);
    buf_free(&scrubber->held);
}

char *scrub_text(const char *text) {
    struct scrubber scrubber = { 0 };
    struct buf out = { 0 };
    buf_puts(&scrubber.held, text);
    scrub_finish(&scrubber, &out);
    return buf_take(&out);
}
