/*
 * What tools and servers send to netproxy/: HTTP, SOCKS, TLS hellos, DNS, and the SSH agent's
 * protocol. Nothing is dialled: the origin of every connection is one end of a socket pair.
 */
#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include "netproxy/proxy/conn.h"
#include "netproxy/proxy/names.h"
#include "netproxy/signer/request.h"
#include "netproxy/uplink/scrub.h"
#include "regress/fuzz/driver.h"
#include "worker/login/form.h"

#define SECRET "k/ey-k/e1"
#define TLS_HELLO \
    "\x16\3\1\0\x3e\1\0\0\x3a\3\3rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr\0\0\2\x13\1\1\0\0\x0f" \
    "\0\0\0\x0b\0\x09\0\0\6a.test"

/* One client's connection, and what came of it. */
struct visit {
    int client, origin;
    const char *response;
    struct buf targets, upstream, downstream;
};

static struct event_base *loop;
static struct visit *current;

static void drain(int fd, struct buf *out) {
    for (ssize_t got; (got = recv(fd, buf_reserve(out, 4096), 4096, MSG_DONTWAIT)) > 0;)
        buf_commit(out, (size_t)got);
}

void dial_start(struct conn *conn) {
    char text[HOST_TEXT_SIZE];
    struct host again;
    int ends[2];
    host_text(&conn->target, false, text);
    REQUIRE(host_parse(&again, text, strlen(text), 0) && streq(again.name, conn->target.name));
    buf_printf(&current->targets, "%s\n", text);
    drain(current->origin, &current->upstream);
    cleanup_fd(&current->origin);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    current->origin = ends[1];
    stream_open(&conn->origin, ends[0]);
    conn_next(conn, conn->dialect->connected, 0);
}

/* Runs the proxy until it waits. Each of its events wakes it through one more. */
static void settle(struct visit *visit) {
    for (int quiet = 0; quiet < 2; quiet++) {
        size_t before = visit->upstream.len + visit->downstream.len;
        event_base_loop(loop, EVLOOP_NONBLOCK);
        drain(visit->origin, &visit->upstream);
        drain(visit->client, &visit->downstream);
        quiet = visit->upstream.len + visit->downstream.len > before ? -1 : quiet;
    }
}

static void send_all(struct visit *visit, int fd, struct bytes data, bool in_pieces) {
    for (size_t at = 0, len = 0; at < data.len; at += len) {
        len = in_pieces ? fuzz_piece(data.len - at) : data.len;
        send(fd, data.data + at, len, MSG_NOSIGNAL);
        settle(visit);
    }
}

static void play(struct visit *visit, struct bytes request, bool in_pieces) {
    int ends[2];
    if (loop == NULL)
        conn_init(loop = event_base_new(), 1);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    current = visit;
    visit->client = ends[1];
    visit->origin = -1;
    entrance_admit(ends[0], &(struct entrance){ .listener = 1, .port = LISTEN_PROXY });
    send_all(visit, visit->client, request, in_pieces);
    send_all(visit, visit->origin, (struct bytes){ visit->response, strlen(visit->response) },
        in_pieces);
    conn_cut_listener(1);
    cleanup_fd(&visit->client);
    cleanup_fd(&visit->origin);
}

static void visit_free(struct visit *visit) {
    buf_free(&visit->targets);
    buf_free(&visit->upstream);
    buf_free(&visit->downstream);
}

/* The same hosts are dialled and sent the same bytes, however the bytes arrive. */
static void fuzz_connection(struct bytes input) {
    const char *response = take_text(&input, '|');
    struct visit whole = { .response = response }, cut = { .response = response };
    play(&whole, input, false);
    play(&cut, input, true);
    REQUIRE(is_same(&whole.targets, &cut.targets));
    REQUIRE(is_same(&whole.upstream, &cut.upstream));
    REQUIRE(is_same(&whole.downstream, &cut.downstream));
    visit_free(&whole);
    visit_free(&cut);
}

static void check_written(const struct http_head *head, const struct http_head *again) {
    REQUIRE(again->chunked == head->chunked && (head->chunked || again->length == head->length));
    REQUIRE(!http_field(again, "proxy-authorization") && !http_field(again, "connection"));
}

/* A head that is written anew has the same target and the same framing. */
static void fuzz_head(struct bytes input) {
    AUTO_HEAD struct http_head request = { 0 }, response = { 0 }, again = { 0 };
    AUTO_BUF struct buf written = { 0 };
    const struct buf *text = take_rest(&input);
    if (!http_parse_request(&request, text) && request.path) {
        buf_printf(&written, "%s %s HTTP/1.1\r\n", request.method, request.path);
        http_add_fields(&written, &request);
        REQUIRE(!http_parse_direct(&again, &written, &request.target));
        REQUIRE(streq(again.path, request.path));
        check_written(&request, &again);
    } else if (!http_parse_response(&response, text)) {
        buf_printf(&written, "HTTP/1.1 %d %s\r\n", response.status, response.reason);
        http_add_fields(&written, &response);
        REQUIRE(!http_parse_response(&again, &written) && again.status == response.status);
        check_written(&response, &again);
    }
}

static enum hello_result scan_hello(struct bytes wire, bool as_asked, struct host *name) {
    AUTO_BUF struct buf input = { 0 };
    struct hello hello = { 0 };
    enum hello_result result = HELLO_MORE;
    buf_add(&input, wire.data, as_asked ? 0 : wire.len);
    while ((result = hello_scan(&hello, &input, name)) == HELLO_MORE && hello.wanted <= wire.len) {
        REQUIRE(hello.wanted > input.len);
        buf_add(&input, wire.data + input.len, hello.wanted - input.len);
    }
    buf_free(&hello.message);
    return result;
}

static void fuzz_hello(struct bytes input) {
    struct host name, same;
    enum hello_result result = scan_hello(input, false, &name);
    REQUIRE(scan_hello(input, true, &same) == result);
    REQUIRE(result != HELLO_NAMED || streq(name.name, same.name));
}

/* A reply repeats the question, and gives no address but a loopback one. */
static void fuzz_names(struct bytes input) {
    AUTO_BUF struct buf reply = { 0 }, echo = { 0 };
    names_answer(input, &reply);
    if (reply.len == 0)
        return;
    REQUIRE(reply.len <= input.len + 16 && memcmp(reply.data, input.data, 2) == 0);
    REQUIRE(!reply.data[7] || reply.data[reply.len - 4] == 127);
    names_answer((struct bytes){ reply.data, reply.len }, &echo);
    REQUIRE(echo.len == 0);
}

/* Nothing in a request can add a line to its question, or drive the terminal. */
static void fuzz_signer(struct bytes input) {
    AUTO_BUF struct buf question = { 0 };
    size_t lines = 1;
    request_learn_keys(input);
    if (request_read(input, &question) != REQUEST_SIGN)
        return;
    for (size_t i = 0; i < question.len; i++)
        lines += question.data[i] == '\n';
    REQUIRE(is_harmless(question.data, question.len));
    REQUIRE(lines == (has_prefix(question.data, "Log in") ? 3 : 2));
}

static void fuzz_scrub(struct bytes input) {
    AUTO_BUF struct buf out = { 0 };
    struct scrubber scrubber = { 0 };
    const char *text = take_text(&input, '\0');
    scrub_learn(SECRET);
    for (size_t at = 0, len = 0, end = strlen(text); at < end; at += len) {
        len = fuzz_piece(end - at);
        scrub_feed(&scrubber, (struct bytes){ text + at, len }, &out);
    }
    scrub_finish(&scrubber, &out);
    AUTO_FREE char *whole = scrub_text(text);
    REQUIRE(streq(whole, buf_text(&out)) && !strstr(whole, SECRET));
}

static void fuzz_form(struct bytes input) {
    AUTO_STRV struct strv given = { 0 }, pairs = { 0 }, again = { 0 };
    AUTO_BUF struct buf encoded = { 0 };
    const char *text = take_text(&input, '\0');
    form_decode(text, &given);
    REQUIRE(given.len % 2 == 0);
    pairs_add(&pairs, "state", text);
    form_encode(&encoded, &pairs);
    form_decode(encoded.data, &again);
    REQUIRE(is_same_list(&pairs, &again) && !strpbrk(encoded.data, " &#\r\n"));
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_connection, {
        SEED("HTTP/1.1 100 C\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx|"
            "PUT http://a.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;e\r\nx\r\n0\r\nT: 1\r\n\r\n"
            "GET http://b.test:81/ HTTP/1.0\n\n"),
        SEED("HTTP/1.1 101 S\r\nUpgrade: w\r\n\r\nx|GET http://a.test/ HTTP/1.1\r\nUpgrade: w\r\n\r\ny"),
        SEED("hi|CONNECT a.test:443 HTTP/1.1\r\n\r\n" TLS_HELLO),
        SEED("hi|\5\1\0\5\1\0\3\6b.test\1\xbb" TLS_HELLO),
        SEED("|\5\2\2\0\5\1\0\1\x7f\0\0\1\0\x16SSH-2.0") } },
    { fuzz_head, { SEED("\r\nPUT HTTP://A.test?q HTTP/1.1\nhost:a.TEST \r\ncontent-length: 07\r\n"
            "Connection: close, x\r\nX: y\r\nProxy-Authorization: z\r\n\r\n"),
        SEED("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n") } },
    { fuzz_hello, { SEED(TLS_HELLO), SEED("\x16\3\1\0\1\1\x16\3\1\0\3\0\0\0") } },
    { fuzz_names, { SEED("\x12\x34\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1") } },
    { fuzz_signer, { SEED("\x0c\0\0\0\1\0\0\0\1k\0\0\0\1c"),
        SEED("\x0d\0\0\0\1k\0\0\0\x19SSHSIG\0\0\0\3gi\n\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
        SEED("\x0d\0\0\0\1k\0\0\0\x32\0\0\0\0\x32\0\0\0\1u\0\0\0\x0essh-connection\0\0\0\x09publickey"
            "\1\0\0\0\0\0\0\0\0\0\0\0\0") } },
    { fuzz_scrub, { SEED("k/ey-" SECRET " k\\/ey-k\\/e1 k%2Fey-k%2Fe1") } },
    { fuzz_form, { SEED("code=a%2Fb+c&state&=%00%4") } },
    { 0 },
};
