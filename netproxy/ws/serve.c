#include "netproxy/ws/serve.h"

#include <bsd/sys/queue.h>
#include <curl/curl.h>
#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "netproxy/ws/head.h"
#include "netproxy/ws/link.h"
#include "netproxy/ws/secret.h"
#include "policy/host.h"

#define DEFAULT_PORT "2419"
#define STRANGERS_MOST 32
#define CLIENTS_MOST 32
#define KEEPALIVE_SECS 60

/* A connection that has not finished its handshake. */
struct stranger {
    TAILQ_ENTRY(stranger) entry;
    int fd;
    struct buf text;
    struct event *readable, *deadline;
};

static const struct strv *settings;
static TAILQ_HEAD(, stranger) strangers = TAILQ_HEAD_INITIALIZER(strangers);
static int stranger_count, client_count;

static ssize_t read_socket(void *fd, void *data, size_t len) {
    return read(*(int *)fd, data, len);
}

static ssize_t write_socket(void *fd, const void *data, size_t len) {
    return write(*(int *)fd, data, len);
}

static void on_received(void *fd, struct link *link, struct bytes text) {
    link_forward(link, text);
}

static void on_closed(void *fd) {
    close(*(int *)fd);
    free(fd);
    client_count--;
}

static void admit(int fd) {
    static const struct carrier carrier = { false, read_socket, write_socket, on_received,
        on_closed };
    int *kept = xcalloc(1, sizeof(*kept));
    *kept = fd;
    client_count++;
    /* A peer that vanishes must not hold its place for ever. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_SECS }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    link_admit(link_new(fd, &carrier, kept));
}

static void forget(struct stranger *stranger, bool admitted) {
    TAILQ_REMOVE(&strangers, stranger, entry);
    stranger_count--;
    event_free(stranger->readable);
    event_free(stranger->deadline);
    if (admitted)
        admit(stranger->fd);
    else
        close(stranger->fd);
    buf_free(&stranger->text);
    free(stranger);
}

static bool origin_is_listed(const char *origin) {
    PAIRS_EACH (name, value, settings)
        if (streq(name, "allow-origin") && strncasecmp(value, origin, strlen(origin)) == 0 &&
            word_index(WORDS("", "/"), value + strlen(origin)) >= 0)
            return true;
    return false;
}

/* A browser cannot set a header, so the query will do as well. Only one of them is looked at. */
static bool has_secret(const struct head *head) {
    const char *given = pairs_get(&head->fields, "authorization"), *bearer = "Bearer ";
    AUTO_STRV struct strv query = { 0 };
    if (given && strncasecmp(given, bearer, strlen(bearer)) == 0)
        return secret_matches(given + strlen(bearer));
    strv_split(&query, strchrnul(head->words.item[1], '?'), "?&");
    STRV_EACH (parameter, &query) {
        if (!has_prefix(parameter, "secret="))
            continue;
        int len = 0;
        char *plain = curl_easy_unescape(NULL, parameter + strlen("secret="), 0, &len);
        bool matches = secret_matches(plain) && strlen(plain) == (size_t)len;
        curl_free(plain);
        return matches;
    }
    return false;
}

/* RFC 6455, 4.2.1. */
static bool is_handshake(const struct head *head) {
    const char *key = pairs_text(&head->fields, "sec-websocket-key");
    return streq(head->words.item[0], "GET") && streq(head->words.item[2], "HTTP/1.1") &&
        pairs_get(&head->fields, "host") && head_lists(head, "upgrade", "websocket") &&
        head_lists(head, "connection", "upgrade") &&
        streq(pairs_get(&head->fields, "sec-websocket-version"), "13") &&
        strlen(key) == KEY_SIZE - 1 && has_suffix(key, "==");
}

/* The status line and the fields of a refusal, or NULL. */
static const char *refusal_of(const struct head *head) {
    const char *origin = pairs_get(&head->fields, "origin");
    if (origin && !origin_is_listed(origin))
        return "403 Origin Not Listed";
    /* First, since a page can send a plain request without an origin, and so try a secret. */
    if (!is_handshake(head))
        return "426 Upgrade Required\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
    if (!secret_may_be_tried())
        return "429 Too Many Wrong Secrets\r\nRetry-After: 1";
    if (!has_secret(head))
        return "401 Unauthorized\r\nWWW-Authenticate: Bearer";
    return client_count < CLIENTS_MOST ? NULL : "503 Too Many Clients";
}

/* The reply is the first thing written, and so fits the socket's buffer. */
static void answer(struct stranger *stranger, bool whole) {
    struct head head = { 0 };
    char accept[ACCEPT_SIZE];
    const char *refusal = !whole              ? "431 Request Header Fields Too Large"
        : !head_parse(&head, &stranger->text) ? "400 Bad Request"
                                              : refusal_of(&head);
    AUTO_FREE char *reply = refusal
        ? xasprintf("HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", refusal)
        : xasprintf("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                    "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n",
              head_accept(pairs_text(&head.fields, "sec-websocket-key"), accept));
    head_free(&head);
    if (refusal)
        log_debug("refused a connection: %.*s", (int)strcspn(refusal, "\r"), refusal);
    bool sent = write(stranger->fd, reply, strlen(reply)) == (ssize_t)strlen(reply);
    forget(stranger, sent && !refusal);
}

/* Takes nothing from the socket that follows the head, since that is the first frame. */
static void on_readable(evutil_socket_t fd, short what, void *context) {
    struct stranger *stranger = context;
    struct buf *text = &stranger->text;
    char *room = buf_reserve(text, HEAD_LIMIT - text->len);
    ssize_t got = recv(fd, room, HEAD_LIMIT - text->len, MSG_PEEK);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    const char *end = got > 0 ? memmem(text->data, text->len + (size_t)got, "\r\n\r\n", 4) : NULL;
    if (got <= 0 || (got = read(fd, room, end ? (size_t)(end + 4 - room) : (size_t)got)) <= 0) {
        forget(stranger, false);
        return;
    }
    buf_commit(text, (size_t)got);
    if (end || text->len == HEAD_LIMIT)
        answer(stranger, end != NULL);
}

static void on_deadline(evutil_socket_t unused, short what, void *stranger) {
    forget(stranger, false);
}

/* The oldest stranger makes room, so that idle connections cannot keep a client out. */
static void on_connection(evutil_socket_t listener, short what, void *context) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    if (stranger_count == STRANGERS_MOST)
        forget(TAILQ_FIRST(&strangers), false);
    struct stranger *stranger = xcalloc(1, sizeof(*stranger));
    *stranger = (struct stranger){ .fd = fd,
        .readable = event_new(link_loop, fd, EV_READ | EV_PERSIST, on_readable, stranger),
        .deadline = evtimer_new(link_loop, on_deadline, stranger) };
    TAILQ_INSERT_TAIL(&strangers, stranger, entry);
    stranger_count++;
    event_add(stranger->readable, NULL);
    evtimer_add(stranger->deadline, &(struct timeval){ .tv_sec = HANDSHAKE_SECS });
}

/* ADDRESS:PORT, with an IPv6 address in brackets; or only the port, on loopback. */
static struct addrinfo *parse_address(const char *given) {
    const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
        .ai_socktype = SOCK_STREAM };
    const char *colon = strrchr(given, ':'), *port = colon ? colon + 1 : given;
    size_t len = colon ? (size_t)(colon - given) : 0;
    bool bracketed = len > 2 && given[0] == '[' && given[len - 1] == ']';
    AUTO_FREE char *host = bracketed ? xstrndup(given + 1, len - 2) : xstrndup(given, len);
    struct addrinfo *address = NULL;
    if (!*port || port[strspn(port, "0123456789")] || strtol(port, NULL, 10) > UINT16_MAX ||
        (strchr(host, ':') && !bracketed) ||
        getaddrinfo(
            !*host || streq(host, "localhost") ? "127.0.0.1" : host, port, &hints, &address))
        fatal("--bind takes a numeric address and a port, as in 127.0.0.1:" DEFAULT_PORT
              ", not \"%s\"",
            given);
    return address;
}

static void announce(int listener) {
    struct sockaddr_storage bound = { 0 };
    socklen_t len = sizeof(bound);
    char name[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&bound, &len) < 0 ||
        getnameinfo((struct sockaddr *)&bound, len, name, sizeof(name), port, sizeof(port),
            NI_NUMERICHOST | NI_NUMERICSERV))
        fatal("cannot tell where the server listens");
    AUTO_FREE char *place = xasprintf(strchr(name, ':') ? "[%s]:%s" : "%s:%s", name, port);
    struct host host;
    if (!host_parse(&host, place, strlen(place), 0) || host_classify(&host) != HOST_LOOPBACK)
        link_remark("warning: other machines can connect, and nothing is encrypted, not even the "
                    "secret; prefer loopback behind SSH or a TLS proxy");
    link_remark("listening on ws://%s", place);
}

void serve_start(const struct strv *given) {
    const char *place = DEFAULT_PORT;
    settings = given;
    PAIRS_EACH (name, value, settings) {
        place = streq(name, "bind") ? value : place;
        if (streq(name, "allow-origin") && (!strstr(value, "://") || strchr(value, '*')))
            fatal("--allow-origin takes one origin, as in https://app.example.com, not \"%s\"",
                value);
    }
    if (pairs_get(settings, "kigi-ws-url"))
        fatal("--kigi-ws-url is for `kigi agent headless`");
    struct addrinfo *address = parse_address(place);
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(listener, address->ai_addr, address->ai_addrlen) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        fatal("cannot listen on %s: %m; choose another place with --bind", place);
    freeaddrinfo(address);
    confine(&(struct confinement){ .accepts = true });
    event_add(event_new(link_loop, listener, EV_READ | EV_PERSIST, on_connection, NULL), NULL);
    secret_setup(pairs_get(settings, "secret"));
    announce(listener);
}
