#include "worker/login/callback.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/login/form.h"

#define CALLBACK_PATH "/callback"
#define WAIT_MINUTES 10
#define REQUEST_LIMIT 65536
#define READ_SIZE 4096
/* Browsers open connections ahead of need and leave them silent, so several are served at once. */
#define VISITORS 16

static bool port_is_fixed;

int callback_listen(int port) {
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if ((port_is_fixed = port != 0))
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        fatal("cannot listen for the browser: %m; try kigi login --device-auth");
    return fd;
}

char *callback_uri(int listener) {
    struct sockaddr_in address = { 0 };
    socklen_t size = sizeof(address);
    if (getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        fatal("cannot listen for the browser: %m");
    /* Such an address was registered by hand, and other agents have taught this spelling. */
    return xasprintf("http://%s:%d" CALLBACK_PATH, port_is_fixed ? "localhost" : "127.0.0.1",
        ntohs(address.sin_port));
}

static void answer(int fd, const char *status, const char *text) {
    AUTO_FREE char *reply = xasprintf(
        "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n"
        "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
        status, strlen(text) + 1, text);
    send(fd, reply, strlen(reply), MSG_NOSIGNAL);
}

static bool same_secret(const char *given, const char *expected) {
    size_t len = strlen(expected);
    if (strlen(given) != len)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < len; i++)
        difference |= (unsigned char)given[i] ^ (unsigned char)expected[i];
    return difference == 0;
}

/* Leaves query empty unless this is the awaited redirect. */
static void serve(int fd, const char *request, const char *state, struct strv *query) {
    static const char prefix[] = "GET " CALLBACK_PATH "?";
    if (!has_prefix(request, prefix)) {
        answer(fd, "404 Not Found", "There is nothing here.");
        return;
    }
    request += strlen(prefix);
    AUTO_FREE char *encoded = xstrndup(request, strcspn(request, " \r\n"));
    form_decode(encoded, query);
    if (!same_secret(pairs_text(query, "state"), state)) {
        answer(fd, "400 Bad Request", "This is not the sign-in that kigi is waiting for.");
        strv_free(query);
    } else if (pairs_get(query, "error")) {
        answer(fd, "200 OK", "The sign-in failed. The terminal says why.");
    } else {
        answer(fd, "200 OK", "You can close this page and return to kigi.");
    }
}

static void dismiss(struct pollfd *visitor, struct buf *request) {
    cleanup_fd(&visitor->fd);
    *visitor = (struct pollfd){ .fd = -1, .events = POLLIN };
    buf_free(request);
}

static void hear(
    struct pollfd *visitor, struct buf *request, const char *state, struct strv *query) {
    ssize_t got = read(visitor->fd, buf_reserve(request, READ_SIZE), READ_SIZE);
    if (got > 0)
        buf_commit(request, (size_t)got);
    bool whole = strstr(buf_text(request), "\r\n\r\n") != NULL;
    if (whole)
        serve(visitor->fd, request->data, state, query);
    if (whole || got <= 0 || request->len > REQUEST_LIMIT)
        dismiss(visitor, request);
}

void callback_await(int listener, const char *state, struct strv *query) {
    struct pollfd ready[VISITORS + 1];
    struct buf requests[VISITORS] = { 0 };
    for (size_t i = 0; i <= VISITORS; i++)
        ready[i] = (struct pollfd){ i < VISITORS ? -1 : listener, POLLIN, 0 };

    int64_t deadline = monotonic_ms() + WAIT_MINUTES * 60000L;
    for (size_t oldest = 0; query->len == 0;) {
        int64_t left = deadline - monotonic_ms();
        if (left <= 0 || poll(ready, NITEMS(ready), (int)left) == 0)
            fatal("the browser did not come back within %d minutes", WAIT_MINUTES);
        for (size_t i = 0; i < VISITORS && query->len == 0; i++)
            if (ready[i].revents)
                hear(&ready[i], &requests[i], state, query);
        if (ready[VISITORS].revents) {
            dismiss(&ready[oldest], &requests[oldest]);
            ready[oldest].fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
            oldest = (oldest + 1) % VISITORS;
        }
    }
    for (size_t i = 0; i < VISITORS; i++)
        dismiss(&ready[i], &requests[i]);
    close(listener);
}
