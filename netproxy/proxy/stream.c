/* Edge-triggered sockets with no buffers of their own. */
#include "netproxy/proxy/stream.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"

#define LINE_STEP 1024

static char window[256 << 10];

int stream_fd(const struct stream *stream) {
    return event_get_fd(stream->event);
}

static void on_change(evutil_socket_t fd, short what, void *context) {
    struct stream *stream = context;
    /* TLS may need to write in order to read, and the reverse. */
    if (stream->tls || what & EV_READ)
        stream->dry = false;
    if (stream->tls || what & EV_WRITE)
        stream->full = false;
    event_active(stream->wake, EV_TIMEOUT, 0);
}

void stream_open(struct stream *stream, int fd) {
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
    evutil_make_socket_nonblocking(fd);
    stream->dry = stream->full = false;
    stream->event = event_new(event_get_base(stream->wake), fd,
        EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_change, stream);
    if (!stream->event || event_add(stream->event, NULL) < 0)
        fatal("cannot watch a connection");
}

bool stream_connect(struct stream *stream, const struct host *address) {
    in_port_t port = htons((uint16_t)address->port);
    struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = port };
    struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = port };
    memcpy(&v4.sin_addr, address->address + 12, sizeof(v4.sin_addr));
    memcpy(&v6.sin6_addr, address->address, sizeof(v6.sin6_addr));
    bool is_v4 = host_is_ipv4(address);
    int fd = socket(is_v4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if ((is_v4 ? connect(fd, &v4, sizeof(v4)) : connect(fd, &v6, sizeof(v6))) < 0 &&
        errno != EINPROGRESS) {
        cleanup_fd(&fd);
        return false;
    }
    stream_open(stream, fd);
    stream->full = true;
    return true;
}

int stream_connected(struct stream *stream) {
    int error = 0;
    if (stream->full)
        return STREAM_WAIT;
    getsockopt(stream_fd(stream), SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
    errno = error;
    return error ? STREAM_FAILED : 0;
}

static ssize_t plain_result(ssize_t result, bool *blocked) {
    if (result >= 0)
        return result;
    *blocked = errno == EAGAIN;
    return *blocked ? STREAM_WAIT : STREAM_FAILED;
}

static int tls_result(const struct stream *stream, int result, bool *blocked) {
    int error = SSL_get_error(stream->tls, result);
    ERR_clear_error();
    if (error == SSL_ERROR_NONE || error == SSL_ERROR_ZERO_RETURN)
        return MAX(result, 0);
    *blocked = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
    errno = EPROTO;
    return *blocked ? STREAM_WAIT : STREAM_FAILED;
}

int stream_secure(
    struct stream *stream, SSL_CTX *context, const struct host *server, const char **cause) {
    if (!stream->tls &&
        (!(stream->tls = SSL_new(context)) || !SSL_set_fd(stream->tls, stream_fd(stream)) ||
            !SSL_set1_host(stream->tls, server->name) ||
            (!server->numeric && !SSL_set_tlsext_host_name(stream->tls, server->name))))
        fatal("cannot set up TLS");
    int result = tls_result(stream, SSL_connect(stream->tls), &stream->dry);
    long verdict = SSL_get_verify_result(stream->tls);
    *cause = verdict ? X509_verify_cert_error_string(verdict) : "the TLS handshake failed";
    return result > 0 ? 0 : result == STREAM_WAIT ? STREAM_WAIT : STREAM_FAILED;
}

int stream_accept(struct stream *stream, SSL_CTX *context) {
    if (!stream->tls &&
        (!(stream->tls = SSL_new(context)) || !SSL_set_fd(stream->tls, stream_fd(stream))))
        fatal("cannot set up TLS");
    int result = tls_result(stream, SSL_accept(stream->tls), &stream->dry);
    return result > 0 ? 0 : result == STREAM_WAIT ? STREAM_WAIT : STREAM_FAILED;
}

ssize_t stream_peek(struct stream *stream, uint64_t max, const char **data) {
    size_t len = MIN(max, sizeof(window));
    *data = window;
    if (stream->dry)
        return STREAM_WAIT;
    if (stream->tls)
        return tls_result(stream, SSL_peek(stream->tls, window, (int)len), &stream->dry);
    return plain_result(recv(stream_fd(stream), window, len, MSG_PEEK), &stream->dry);
}

void stream_skip(struct stream *stream, size_t len) {
    /* With MSG_TRUNC, TCP drops the bytes without copying them again. */
    if (stream->tls)
        SSL_read(stream->tls, window, (int)len);
    else
        recv(stream_fd(stream), window, len, MSG_TRUNC);
}

int stream_fill(struct stream *stream, struct buf *out, size_t len) {
    while (out->len < len) {
        const char *data = NULL;
        ssize_t got = stream_peek(stream, len - out->len, &data);
        if (got <= 0)
            return (int)got;
        buf_add(out, data, (size_t)got);
        stream_skip(stream, (size_t)got);
    }
    return 1;
}

int stream_line(struct stream *stream, struct buf *out, size_t limit) {
    for (const char *data = NULL, *end = NULL; !end;) {
        if (out->len >= limit) {
            errno = EMSGSIZE;
            return STREAM_FAILED;
        }
        ssize_t got = stream_peek(stream, MIN(limit - out->len, LINE_STEP), &data);
        if (got <= 0)
            return (int)got;
        end = memchr(data, '\n', (size_t)got);
        size_t len = (size_t)(end ? end + 1 - data : got);
        buf_add(out, data, len);
        stream_skip(stream, len);
    }
    return 1;
}

ssize_t stream_write(struct stream *stream, const char *data, size_t len) {
    if (stream->full)
        return STREAM_WAIT;
    if (stream->tls) {
        int sent = tls_result(stream, SSL_write(stream->tls, data, (int)len), &stream->full);
        return sent ? sent : STREAM_FAILED;
    }
    return plain_result(send(stream_fd(stream), data, len, MSG_NOSIGNAL), &stream->full);
}

int stream_flush(struct stream *stream, struct buf *pending) {
    while (pending->len) {
        ssize_t sent = stream_write(stream, pending->data, pending->len);
        if (sent < 0)
            return (int)sent;
        buf_consume(pending, (size_t)sent);
    }
    buf_free(pending);
    return 0;
}

bool stream_finish(struct stream *stream) {
    if (stream->tls) {
        int result = SSL_shutdown(stream->tls);
        if (result < 0 && tls_result(stream, result, &stream->full) == STREAM_WAIT)
            return false;
    }
    shutdown(stream_fd(stream), SHUT_WR);
    return true;
}

bool stream_hung_up(const struct stream *stream) {
    return poll(&(struct pollfd){ .fd = stream_fd(stream), .events = POLLRDHUP }, 1, 0) > 0;
}

void stream_close(struct stream *stream, bool reset) {
    if (!stream->event)
        return;
    int fd = stream_fd(stream);
    if (reset)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    SSL_free(stream->tls);
    event_free(stream->event);
    close(fd);
    *stream = (struct stream){ .wake = stream->wake };
}
