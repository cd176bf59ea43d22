#include "netproxy/uplink/transfer.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"

#define DRAIN_MS 100
#define HEAD_LIMIT 65536
#define HTTP_UNAUTHORIZED 401
#define HTTP_TOO_MANY_REQUESTS 429
/* Local servers are given keys such as "ollama", which must survive in a model's reply. */
#define SHORTEST_SECRET_IN_SUCCESS 12

static long info_number(const struct transfer *transfer, CURLINFO info) {
    long number = 0;
    curl_easy_getinfo(transfer->curl, info, &number);
    return number;
}

static void request_clear(struct request *request) {
    free(request->content_type);
    free(request->route_name);
    buf_free(&request->body);
    free(request->target);
    strv_free(&request->headers);
    *request = (struct request){ 0 };
}

static void send_end(struct transfer *transfer, enum uplink_outcome outcome, const char *cause) {
    AUTO_FREE char *scrubbed = scrub_text(cause);
    if (outcome == UPLINK_REFUSED && transfer->keyless)
        outcome = UPLINK_NO_KEY;
    if (outcome != UPLINK_COMPLETE)
        log_debug("request failed: %s", scrubbed);
    chan_send(
        transfer->client, UPLINK_END, NUM(transfer->current.id), NUM(outcome), TEXT(scrubbed));
}

static void send_data(struct transfer *transfer, const struct buf *data) {
    if (data->len > 0)
        chan_send(transfer->client, UPLINK_DATA, NUM(transfer->current.id), BUF(data));
}

/* A writable socket has room for a whole piece, so sending never stops us hearing an abort. */
static bool client_has_room(const struct transfer *transfer) {
    return poll(&(struct pollfd){ chan_fd(transfer->client), POLLOUT, 0 }, 1, 0) > 0;
}

static bool fetch_key(struct transfer *transfer, bool refused) {
    buf_truncate(&transfer->key, 0);
    transfer->refusal = transfer->fetch_key(refused, &transfer->key);
    transfer->keyless = transfer->refusal != NULL;
    struct buf *key = &transfer->key;
    while (key->len > 0 && isspace((unsigned char)key->data[key->len - 1]))
        buf_truncate(key, key->len - 1);
    scrub_learn_header(buf_text(key));
    return transfer->refusal == NULL;
}

static bool key_was_renewed(struct transfer *transfer) {
    AUTO_BUF struct buf old = { 0 };
    buf_puts(&old, buf_text(&transfer->key));
    return fetch_key(transfer, true) && !streq(buf_text(&old), buf_text(&transfer->key));
}

/* Returns whether to read the body. */
static bool end_head(struct transfer *transfer, long status) {
    const char *location = pairs_get(&transfer->reply_headers, "location");
    log_debug("%s answered %ld", transfer->endpoint.origin, status);
    if (status / 100 == 3 && location && !transfer->endpoint.steerable && !transfer->endpoint.page)
        return fail(&transfer->refusal,
            "%s redirects to %.*s, and kigi follows no redirect: configure the final "
            "address",
            transfer->endpoint.origin, (int)strcspn(location, "?#"), location);
    if (status == HTTP_UNAUTHORIZED && !transfer->repeated && key_was_renewed(transfer)) {
        transfer->phase = PHASE_REPEATING;
        return true;
    }
    if (transfer->refusal)
        return false;
    transfer->scrubber.shortest = status / 100 == 2 ? SHORTEST_SECRET_IN_SUCCESS : 0;
    chan_send(transfer->client, UPLINK_HEAD, NUM(transfer->current.id), NUM(status),
        LIST(&transfer->reply_headers));
    return true;
}

static void keep_header(struct transfer *transfer, char *line) {
    char *value = strchr(line, ':');
    if (value == NULL || has_prefix(line, "HTTP/"))
        return;
    *value++ = '\0';
    for (char *letter = line; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (!streq(line, "set-cookie"))
        pairs_add(&transfer->reply_headers, line, value + strspn(value, " \t"));
}

static size_t on_header(char *data, size_t size, size_t len, void *context) {
    struct transfer *transfer = context;
    if (transfer->phase != PHASE_RELAYING || transfer->head_done)
        return len;
    if (info_number(transfer, CURLINFO_HEADER_SIZE) > HEAD_LIMIT) {
        fail(&transfer->refusal, "%s sent over %d KiB of headers", transfer->endpoint.origin,
            HEAD_LIMIT / 1024);
        return CURL_WRITEFUNC_ERROR;
    }
    AUTO_FREE char *raw = xstrndup(data, len);
    raw[strcspn(raw, "\r\n")] = '\0';
    AUTO_FREE char *line = scrub_text(raw);
    long status = info_number(transfer, CURLINFO_RESPONSE_CODE);
    if (status / 100 == 1)
        return len;
    if (!is_empty(line)) {
        keep_header(transfer, line);
        return len;
    }
    transfer->head_done = true;
    return end_head(transfer, status) ? len : CURL_WRITEFUNC_ERROR;
}

static size_t on_body(char *data, size_t size, size_t len, void *context) {
    struct transfer *transfer = context;
    if (transfer->phase != PHASE_RELAYING)
        return len;
    transfer->paused = !client_has_room(transfer);
    if (transfer->paused)
        return CURL_WRITEFUNC_PAUSE;
    AUTO_BUF struct buf clean = { 0 };
    scrub_feed(&transfer->scrubber, (struct bytes){ data, len }, &clean);
    send_data(transfer, &clean);
    return len;
}

void transfer_init(struct transfer *transfer) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        (transfer->multi = curl_multi_init()) == NULL ||
        (transfer->curl = curl_easy_init()) == NULL)
        fatal("cannot start libcurl");
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(transfer->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(transfer->curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(transfer->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(transfer->curl, CURLOPT_WRITEDATA, transfer);
}

/* The first header of a name counts. */
static bool add_header(struct transfer *transfer, const char *line) {
    for (const struct curl_slist *old = transfer->headers; old; old = old->next)
        if (strncasecmp(old->data, line, strcspn(line, ":") + 1) == 0)
            return true;
    if (strpbrk(line, "\r\n"))
        return fail(&transfer->refusal, "the header %.*s holds a line break",
            (int)strcspn(line, ":\r\n"), line);
    if (!is_empty(line) && !(transfer->headers = curl_slist_append(transfer->headers, line)))
        fatal("out of memory");
    return true;
}

static bool build_headers(struct transfer *transfer) {
    const struct endpoint *endpoint = &transfer->endpoint;
    if (!endpoint->secure &&
        (transfer->key.len > 0 || endpoint->has_secrets || endpoint->confidential))
        return fail(&transfer->refusal,
            "not sending a credential to %s over plain HTTP: use https%s", endpoint->origin,
            endpoint->confidential ? "" : ", or set allow_http = true in its entry");
    curl_slist_free_all(transfer->headers);
    transfer->headers = NULL;
    STRV_EACH (line, &transfer->current.headers)
        if (!add_header(transfer, line))
            return false;
    STRV_EACH (line, &endpoint->headers)
        if (!add_header(transfer, line))
            return false;
    /* A header without a value switches off libcurl's own. */
    AUTO_FREE char *type = xasprintf("Content-Type: %s", transfer->current.content_type);
    return add_header(transfer, type) && add_header(transfer, "Expect:") &&
        add_header(transfer, buf_text(&transfer->key));
}

static void submit(struct transfer *transfer) {
    const struct request *request = &transfer->current;
    AUTO_FREE char *followed = request->target && !transfer->refusal
        ? endpoint_follow(&transfer->endpoint, request->route, request->target)
        : NULL;
    const char *route = followed ? followed : request->route;
    if (request->target && !followed && !transfer->refusal)
        fail(&transfer->refusal,
            "%s points to another origin: configure that address if you trust it",
            transfer->endpoint.origin);
    if (transfer->refusal || !build_headers(transfer)) {
        send_end(transfer, UPLINK_REFUSED, transfer->refusal);
        return;
    }
    AUTO_FREE char *method = xstrndup(route, strcspn(route, " "));
    CURL *curl = transfer->curl;
    curl_easy_setopt(curl, CURLOPT_URL, route + strlen(method) + 1);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, buf_text(&request->body));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    if (streq(method, "GET"))
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    strv_free(&transfer->reply_headers);
    buf_free(&transfer->scrubber.held);
    transfer->head_done = false;
    transfer->moved = -1;
    transfer->phase = PHASE_RELAYING;
    curl_multi_add_handle(transfer->multi, curl);
}

/* Answers as a provider would, so that the client waits and tries again. */
static void put_off(struct transfer *transfer) {
    int64_t id = transfer->current.id;
    AUTO_STRV struct strv headers = { 0 };
    pairs_add_num(&headers, "retry-after", transfer->retry_after);
    chan_send(transfer->client, UPLINK_HEAD, NUM(id), NUM(HTTP_TOO_MANY_REQUESTS), LIST(&headers));
    chan_send(transfer->client, UPLINK_DATA, NUM(id),
        BYTES(transfer->refusal, strlen(transfer->refusal)));
    send_end(transfer, UPLINK_COMPLETE, "");
    transfer->retry_after = 0;
}

static void begin_next(struct transfer *transfer) {
    if (endpoint_is_stale(&transfer->endpoint)) {
        log_debug("the resolver's files were replaced; making way for a new uplink");
        _exit(0);
    }
    request_clear(&transfer->current);
    transfer->current = transfer->next;
    transfer->next = (struct request){ 0 };
    transfer->repeated = transfer->keyless = false;
    xreplace(&transfer->refusal, transfer->endpoint.fault);
    if (transfer->refusal == NULL)
        fetch_key(transfer, false);
    if (transfer->refusal && transfer->retry_after > 0)
        put_off(transfer);
    else
        submit(transfer);
}

/* What libcurl's failures mean to the client. Any other is a broken stream. */
static const struct failure {
    CURLcode code;
    enum uplink_outcome outcome;
    const char *advice;
} failures[] = {
    { CURLE_COULDNT_RESOLVE_HOST, UPLINK_UNREACHABLE },
    { CURLE_COULDNT_RESOLVE_PROXY, UPLINK_UNREACHABLE },
    { CURLE_COULDNT_CONNECT, UPLINK_UNREACHABLE },
    { CURLE_OPERATION_TIMEDOUT, UPLINK_UNREACHABLE },
    { CURLE_PROXY, UPLINK_UNREACHABLE },
    { CURLE_PEER_FAILED_VERIFICATION, UPLINK_REFUSED,
        "for a company's own CA, set SSL_CERT_FILE or [endpoints] ca_file" },
    { CURLE_SSL_CACERT_BADFILE, UPLINK_REFUSED,
        "SSL_CERT_FILE and ca_file must name PEM certificates" },
    { CURLE_SSL_CERTPROBLEM, UPLINK_REFUSED,
        "client_cert and client_key must be a matching, unencrypted PEM pair" },
    { CURLE_BAD_FUNCTION_ARGUMENT, UPLINK_REFUSED },
    { CURLE_UNSUPPORTED_PROTOCOL, UPLINK_REFUSED },
    { CURLE_URL_MALFORMAT, UPLINK_REFUSED },
};

static struct failure classify(const struct transfer *transfer, CURLcode code) {
    if (info_number(transfer, CURLINFO_HTTP_CONNECTCODE) / 100 == 4)
        return (struct failure){ code, UPLINK_REFUSED, "the proxy refused the connection" };
    /* Under TLS 1.3 a server rejects the client after the handshake, as a failed read. */
    if (strstr(transfer->error, "alert") &&
        (strstr(transfer->error, "certificate") || strstr(transfer->error, "unknown ca")))
        return (struct failure){ code, UPLINK_REFUSED,
            "the server wants a client certificate that it trusts: set client_cert" };
    for (size_t i = 0; i < NITEMS(failures); i++)
        if (failures[i].code == code)
            return failures[i];
    return (struct failure){ code, UPLINK_BROKEN };
}

static void report(struct transfer *transfer, CURLcode code) {
    if (transfer->refusal) {
        send_end(transfer, UPLINK_REFUSED, transfer->refusal);
        return;
    }
    AUTO_BUF struct buf text = { 0 };
    if (code == CURLE_OK && transfer->head_done) {
        scrub_finish(&transfer->scrubber, &text);
        send_data(transfer, &text);
        send_end(transfer, UPLINK_COMPLETE, "");
        return;
    }
    struct failure failure = classify(transfer, code);
    const char *summary = code == CURLE_OK ? "the reply was cut short" : curl_easy_strerror(code);
    buf_printf(&text, "%s: %s", transfer->endpoint.origin,
        is_empty(transfer->error) ? summary : transfer->error);
    if (failure.outcome == UPLINK_UNREACHABLE && transfer->endpoint.proxied)
        failure.advice = "a proxy is configured";
    if (failure.advice)
        buf_printf(&text, " (%s)", failure.advice);
    send_end(transfer, failure.outcome, buf_text(&text));
}

void transfer_meter(const struct transfer *transfer) {
    curl_off_t received = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_SIZE_DOWNLOAD_T, &received);
    chan_send(transfer->meter, UPLINK_USED, TEXT(transfer->current.route_name),
        NUM(info_number(transfer, CURLINFO_RESPONSE_CODE)), NUM(transfer->current.body.len),
        NUM(received));
}

static void finish(struct transfer *transfer, CURLcode code) {
    enum phase phase = transfer->phase;
    transfer->phase = PHASE_IDLE;
    transfer->paused = false;
    curl_multi_remove_handle(transfer->multi, transfer->curl);
    if (phase == PHASE_REPEATING) {
        transfer->repeated = true;
        submit(transfer);
        return;
    }
    transfer_meter(transfer);
    if (phase == PHASE_RELAYING)
        report(transfer, code);
    request_clear(&transfer->current);
}

/* A byte in either direction, or waiting for the client, puts off the idle deadline. */
static void note_activity(struct transfer *transfer) {
    curl_off_t sent = 0, received = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_SIZE_UPLOAD_T, &sent);
    curl_easy_getinfo(transfer->curl, CURLINFO_SIZE_DOWNLOAD_T, &received);
    int64_t moved = sent + received + transfer->head_done;
    if (transfer->phase != PHASE_DRAINING && (moved != transfer->moved || transfer->paused))
        transfer->deadline = monotonic_ms() + transfer->endpoint.idle_ms;
    transfer->moved = moved;
}

static void perform(struct transfer *transfer) {
    if (transfer->paused && (transfer->phase == PHASE_DRAINING || client_has_room(transfer))) {
        transfer->paused = false;
        curl_easy_pause(transfer->curl, CURLPAUSE_CONT);
    }
    int count = 0;
    curl_multi_perform(transfer->multi, &count);
    note_activity(transfer);
    const CURLMsg *done = curl_multi_info_read(transfer->multi, &count);
    if (done) {
        finish(transfer, done->data.result);
    } else if (monotonic_ms() >= transfer->deadline) {
        snprintf(transfer->error, sizeof(transfer->error), "nothing arrived for %lld s",
            (long long)transfer->endpoint.idle_ms / 1000);
        finish(transfer, CURLE_RECV_ERROR);
    }
}

int transfer_advance(struct transfer *transfer) {
    if (transfer->phase == PHASE_IDLE && transfer->next.route)
        begin_next(transfer);
    if (transfer->phase != PHASE_IDLE)
        perform(transfer);
    if (transfer->phase == PHASE_IDLE)
        return transfer->next.route ? 0 : INT_MAX;
    return (int)MAX(0, MIN(transfer->deadline - monotonic_ms(), INT_MAX));
}

void transfer_abort(struct transfer *transfer, int64_t id) {
    if (transfer->next.id == id)
        request_clear(&transfer->next);
    if (transfer->current.id != id || transfer->phase == PHASE_IDLE ||
        transfer->phase == PHASE_DRAINING)
        return;
    transfer->phase = PHASE_DRAINING;
    transfer->deadline = monotonic_ms() + (transfer->head_done ? DRAIN_MS : 0);
}

bool transfer_steer(struct transfer *transfer, const char *target, const struct strv *headers) {
    const struct endpoint *endpoint = &transfer->endpoint;
    const char *allowed = endpoint->steerable
        ? "@(Accept|Mcp-Session-Id|Mcp-Protocol-Version|Last-Event-ID): *"
        : endpoint->confidential ? "Authorization: Basic *"
                                 : "";
    STRV_EACH (line, headers)
        if (fnmatch(allowed, line, FNM_EXTMATCH) != 0)
            return false;
    request_clear(&transfer->steering);
    xreplace(&transfer->steering.target, *target ? target : NULL);
    strv_add_all(&transfer->steering.headers, strv_items(headers));
    return endpoint->steerable || *target == '\0';
}

bool transfer_request(struct transfer *transfer, int64_t id, const char *route_name,
    const char *content_type, struct bytes body) {
    const char *route = pairs_get(&transfer->endpoint.routes, route_name);
    if (route == NULL || strpbrk(content_type, "\r\n"))
        return false;
    transfer_abort(transfer, transfer->current.id);
    request_clear(&transfer->next);
    transfer->next = (struct request){ id, route, xstrdup(content_type), xstrdup(route_name),
        .target = transfer->steering.target, .headers = transfer->steering.headers };
    transfer->steering = (struct request){ 0 };
    buf_add(&transfer->next.body, body.data, body.len);
    return true;
}
