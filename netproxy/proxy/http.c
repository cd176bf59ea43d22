/* Parsing and writing HTTP/1 heads (RFC 9112). */
#include "netproxy/proxy/http.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define DIGITS "0123456789"
#define TOKEN "!#$%&'*+-.^_`|~abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS
#define FIELD_LIMIT 256

static const char hop_fields[] = "connection, keep-alive, proxy-connection, proxy-authorization, "
                                 "proxy-authenticate, proxy-authentication-info, te, trailer, "
                                 "upgrade, transfer-encoding, content-length";

static bool same(const char *a, const char *b) {
    return strcasecmp(a, b) == 0;
}

static bool list_has(const char *list, const char *word) {
    for (size_t len; *(list += strspn(list, ", \t")); list += len)
        if ((len = strcspn(list, ", \t")) == strlen(word) && !strncasecmp(list, word, len))
            return true;
    return false;
}

static bool has_control(const char *text) {
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return true;
    return false;
}

bool http_head_complete(const struct buf *text) {
    const char *end = text->data + text->len;
    return text->len > 2 && (!memcmp(end - 2, "\n\n", 2) || !memcmp(end - 3, "\n\r\n", 3));
}

const char *http_field(const struct http_head *head, const char *name) {
    PAIRS_EACH (field, value, &head->fields)
        if (same(field, name))
            return value;
    return NULL;
}

void http_drop_field(struct http_head *head, const char *name) {
    struct strv kept = { 0 };
    PAIRS_EACH (field, value, &head->fields)
        if (!same(field, name))
            pairs_add(&kept, field, value);
    strv_free(&head->fields);
    head->fields = kept;
}

static const char *take_field(struct http_head *head, const char *name, const char *value) {
    if (same(name, "content-length")) {
        size_t len = strspn(value, DIGITS);
        int64_t length = strtoll(value, NULL, 10);
        if (!len || len > 18 || value[len] || (head->length >= 0 && head->length != length))
            return "Content-Length is not one number";
        head->length = length;
    } else if (same(name, "transfer-encoding")) {
        if (head->chunked || head->old || !same(value, "chunked"))
            return "the only Transfer-Encoding is chunked, once, in HTTP/1.1";
        head->chunked = true;
    } else if (same(name, "host") && http_field(head, name)) {
        return "there is more than one Host";
    } else if (same(name, "connection") || same(name, "proxy-connection")) {
        head->closes |= list_has(value, "close");
    }
    pairs_add(&head->fields, name, value);
    return head->fields.len / 2 > FIELD_LIMIT ? "there are more than 256 header fields" : NULL;
}

static const char *parse_field(struct http_head *head, char *line) {
    char *value = line + strspn(line, TOKEN);
    if (value == line || *value != ':')
        return "a header field is malformed or folded";
    *value++ = '\0';
    value += strspn(value, " \t");
    for (size_t len = strlen(value); len && isblank((unsigned char)value[len - 1]);)
        value[--len] = '\0';
    return take_field(head, line, value);
}

static bool parse_version(struct http_head *head, const char *version) {
    head->closes = head->old = streq(version, "HTTP/1.0");
    return head->old || streq(version, "HTTP/1.1");
}

static const char *parse_request_line(struct http_head *head, char *line) {
    const char *method = strsep(&line, " "), *target = strsep(&line, " ");
    if (!*method || method[strspn(method, TOKEN)] || !parse_version(head, line) ||
        strchr(target, '\t'))
        return "the first line is not METHOD TARGET HTTP/1.1";
    head->method = xstrdup(method);
    bool tunnel = streq(method, "CONNECT");
    size_t len = strlen(target);
    if (head->target.port) {
        head->path = xstrdup(target);
        return *target == '/' && !tunnel ? NULL : "the target is not a path";
    }
    if (!tunnel) {
        if (strncasecmp(target, "http://", strlen("http://")) != 0)
            return "a proxy takes a whole http:// address, or CONNECT for anything "
                   "else";
        target += strlen("http://");
        len = strcspn(target, "/?");
        head->path = xasprintf("%s%s", target[len] == '/' ? "" : "/", target + len);
    }
    if (!host_parse(&head->target, target, len, tunnel ? 0 : 80) || !head->target.port)
        return "the target is not a plain host name or address with a port";
    return NULL;
}

static const char *parse_status_line(struct http_head *head, char *line) {
    const char *version = strsep(&line, " "), *status = strsep(&line, " ");
    if (!parse_version(head, version) || !status || strspn(status, DIGITS) != 3 || status[3] ||
        *status == '0')
        return "the first line is not an HTTP/1 status";
    head->status = (int)strtol(status, NULL, 10);
    head->reason = xstrdup(line ? line : "");
    return NULL;
}

static const char *parse_head(struct http_head *head, const struct buf *text,
    const char *(*parse_line)(struct http_head *, char *)) {
    AUTO_FREE char *copy = xstrdup(buf_text(text));
    const char *fault = strlen(copy) < text->len ? "it holds a NUL" : NULL;
    head->length = -1;
    for (char *rest = copy + strspn(copy, "\r\n"); rest && !fault; parse_line = parse_field) {
        char *line = strsep(&rest, "\n");
        if (has_suffix(line, "\r"))
            line[strlen(line) - 1] = '\0';
        if (!*line && parse_line == parse_field)
            break;
        fault = has_control(line) ? "it holds a control character" : parse_line(head, line);
    }
    return fault;
}

const char *http_parse_request(struct http_head *head, const struct buf *text) {
    const char *fault = parse_head(head, text, parse_request_line);
    const char *named = http_field(head, "host");
    struct host host;
    if (fault || !head->path)
        return fault;
    if (head->chunked && head->length >= 0)
        return "it has both Content-Length and Transfer-Encoding";
    if (named &&
        (!host_parse(&host, named, strlen(named), head->target.port) ||
            !streq(host.name, head->target.name) || host.port != head->target.port))
        return "Host does not agree with the address that is requested";
    return NULL;
}

const char *http_parse_direct(
    struct http_head *head, const struct buf *text, const struct host *server) {
    head->target = *server;
    return http_parse_request(head, text);
}

const char *http_parse_response(struct http_head *head, const struct buf *text) {
    return parse_head(head, text, parse_status_line);
}

void http_add_fields(struct buf *out, const struct http_head *head) {
    const char *connection = http_field(head, "connection");
    PAIRS_EACH (name, value, &head->fields)
        if (!list_has(hop_fields, name) &&
            (!connection || !list_has(connection, name) || same(name, "host")))
            buf_printf(out, "%s: %s\r\n", name, value);
    if (head->chunked)
        buf_puts(out, "Transfer-Encoding: chunked\r\n");
    else if (head->length >= 0)
        buf_printf(out, "Content-Length: %" PRId64 "\r\n", head->length);
}

bool http_chunk_size(const char *line, uint64_t *size) {
    size_t len = strspn(line, DIGITS "abcdefABCDEF");
    const char *rest = line + len + strspn(line + len, " \t");
    *size = strtoull(line, NULL, 16);
    return len && len < 16 && (!*rest || *rest == ';') && !has_control(rest);
}

void http_free(struct http_head *head) {
    free(head->method);
    free(head->path);
    free(head->reason);
    strv_free(&head->fields);
    *head = (struct http_head){ 0 };
}
