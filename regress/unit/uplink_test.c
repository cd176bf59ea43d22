/* The real kigi-uplink, with this test as its supervisor, its client and its server. */
#include <atf-c.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/file.h"
#include "lib/role.h"
#include "netproxy/uplink/scrub.h"

#define KEY "dummy/key-0123456789"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define STREAM "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ndone\r\n"
#define PATIENCE_MS 20000

static pid_t uplink;
static struct chan *control, *client;
static int listener, server = -1;
static const char *renewed_key = KEY;
static struct buf request;
static struct {
    int64_t status, outcome;
    struct strv headers;
    struct buf body, cause;
    bool ended;
} reply;

static bool on_wants_key(void *context, struct msg *msg) {
    chan_send(control, SUP_KEY, TEXT(msg_num(msg) ? renewed_key : KEY), NUM(true), TEXT(""));
    return true;
}

static bool on_reply(void *context, struct msg *msg) {
    msg_num(msg);
    if (msg->type == UPLINK_HEAD) {
        reply.status = msg_num(msg);
        strv_add_all(&reply.headers, strv_items(msg_list(msg)));
    } else if (msg->type == UPLINK_DATA) {
        struct bytes data = msg_bytes(msg);
        buf_add(&reply.body, data.data, data.len);
    } else {
        reply.outcome = msg_num(msg);
        buf_puts(&reply.cause, msg_text(msg));
        reply.ended = true;
    }
    return true;
}

static const struct route routes[] = { { UPLINK_WANTS_KEY, ANY_STATE, on_wants_key },
    { UPLINK_HEAD, ANY_STATE, on_reply }, { UPLINK_DATA, ANY_STATE, on_reply },
    { UPLINK_END, ANY_STATE, on_reply }, { 0 } };
static const struct peer peer = { "kigi-uplink", routes };

static void launch(const char *route, const char *const *options, int tunnel) {
    int to_control[2], to_client[2];
    ATF_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to_control) == 0);
    ATF_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to_client) == 0);
    AUTO_FREE char *program = xasprintf("%s/libexec/kigi/kigi-uplink", getenv("KIGI_BUILD"));
    if ((uplink = fork()) == 0) {
        dup2(to_control[1], ROLE_FD);
        closefrom(ROLE_FD + 1);
        execl(program, program, NULL);
        _exit(127);
    }
    control = chan_new(to_control[0], &peer, NULL, NULL);
    client = chan_new(to_client[0], &peer, NULL, NULL);
    chan_send(control, SUP_ENDPOINT, LIST_OF(WORDS("infer", route)), LIST_OF(WORDS("X-Tag: a")),
        LIST_OF(options), FD(to_client[1]), FD(tunnel));
    close(to_control[1]);
    close(to_client[1]);
}

static void start(void) {
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof(address);
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ATF_REQUIRE(bind(listener, (void *)&address, size) == 0 && listen(listener, 4) == 0);
    ATF_REQUIRE(getsockname(listener, (void *)&address, &size) == 0);
    AUTO_FREE char *route = xasprintf("POST http://localhost:%d/v1", ntohs(address.sin_port));
    launch(route, WORDS("idle_secs", "2"), -1);
}

static void ask(int id) {
    buf_free(&reply.body);
    reply.ended = false;
    chan_send(client, CLIENT_REQUEST, NUM(id), TEXT("infer"), TEXT("text/plain"), BYTES("hi", 2));
    ATF_REQUIRE(chan_wait(control, PATIENCE_MS));
}

static void await(int fd) {
    ATF_REQUIRE(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
}

/* Reads a request up to its ending, on the connection that is already open if there is one. */
static void serve_until(const char *ending, const char *answer) {
    if (server < 0) {
        await(listener);
        server = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    }
    buf_free(&request);
    while (!has_suffix(buf_text(&request), ending)) {
        await(server);
        ssize_t got = read(server, buf_reserve(&request, 4096), 4096);
        ATF_REQUIRE(got > 0);
        buf_commit(&request, (size_t)got);
    }
    ATF_REQUIRE(file_write_fd(server, answer, strlen(answer)));
}

static void serve(const char *answer) {
    serve_until("\r\n\r\nhi", answer);
}

static void expect_end(enum uplink_outcome outcome) {
    while (!reply.ended)
        ATF_REQUIRE(chan_wait(client, PATIENCE_MS));
    ATF_REQUIRE_MSG(reply.outcome == outcome, "%s", buf_text(&reply.cause));
}

static void expect_body(const char *body) {
    while (reply.body.len < strlen(body))
        ATF_REQUIRE(chan_wait(client, PATIENCE_MS));
    ATF_REQUIRE_STREQ(body, buf_text(&reply.body));
}

static int exit_status(void) {
    int status = 0;
    ATF_REQUIRE(waitpid(uplink, &status, 0) == uplink && WIFEXITED(status));
    return WEXITSTATUS(status);
}

#define CASE(name) \
    ATF_TC_WITHOUT_HEAD(name); \
    ATF_TC_BODY(name, tc)

CASE(relays_a_request_and_ends_with_its_client) {
    start();
    ask(1);
    serve("HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"
          "HTTP/1.1 429 No\r\nRetry-After: 3\r\nContent-Length: 2\r\n\r\nno");
    expect_end(UPLINK_COMPLETE);
    expect_body("no");
    ATF_CHECK_EQ(429, reply.status);
    ATF_CHECK_STREQ("3", pairs_text(&reply.headers, "retry-after"));
    ATF_CHECK(pairs_get(&reply.headers, "link") == NULL);
    ATF_CHECK_MATCH("^POST /v1 .*X-Tag: a.*text/plain.*Bearer " KEY, request.data);
    chan_free(client);
    ATF_CHECK_EQ(0, exit_status());
}

CASE(keeps_the_connection_of_a_stream_read_far_enough) {
    start();
    ask(1);
    serve(STREAM);
    expect_body("done");
    chan_send(client, CLIENT_ABORT, NUM(1));
    ATF_REQUIRE(file_write_fd(server, "0\r\n\r\n", 5));
    ask(2);
    serve(OK);
    expect_body("ok");
}

CASE(abort_closes_an_endless_stream) {
    start();
    ask(1);
    serve(STREAM);
    expect_body("done");
    chan_send(client, CLIENT_ABORT, NUM(1));
    await(server);
    ATF_CHECK_EQ(0, read(server, &(char){ 0 }, 1));
    ATF_CHECK(!chan_wait(client, 0));
}

CASE(a_slow_client_holds_back_the_server_and_loses_nothing) {
    static char block[1 << 16];
    start();
    ask(1);
    serve("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
    size_t total = 0;
    while (poll(&(struct pollfd){ server, POLLOUT, 0 }, 1, 300) == 1) {
        ssize_t sent = send(server, block, sizeof(block), MSG_DONTWAIT);
        ATF_REQUIRE(sent > 0 && (total += (size_t)sent) < 100U << 20);
    }
    close(server);
    expect_end(UPLINK_COMPLETE);
    ATF_CHECK_EQ(total, reply.body.len);
}

CASE(silence_breaks_a_stream) {
    start();
    ask(1);
    serve(STREAM);
    expect_end(UPLINK_BROKEN);
    ATF_CHECK_MATCH("nothing arrived for 2 s", reply.cause.data);
}

CASE(a_stream_cut_short_is_broken) {
    start();
    ask(1);
    serve(STREAM);
    close(server);
    expect_end(UPLINK_BROKEN);
}

CASE(a_401_is_repeated_once_with_the_new_key) {
    const char *refusal = "HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n";
    renewed_key = "renewed";
    start();
    ask(1);
    serve(refusal);
    ATF_REQUIRE(chan_wait(control, PATIENCE_MS));
    serve(refusal);
    ATF_CHECK_MATCH("Bearer renewed", request.data);
    expect_end(UPLINK_COMPLETE);
    ATF_CHECK_EQ(401, reply.status);
}

CASE(an_echoed_key_does_not_reach_the_client) {
    start();
    ask(1);
    serve("HTTP/1.1 400 No\r\nX-Seen: " KEY "\r\n\r\n" KEY " dummy\\/key-0123456789 dummy");
    close(server);
    expect_end(UPLINK_COMPLETE);
    expect_body(SCRUB_MARK " " SCRUB_MARK " dummy");
    ATF_CHECK_STREQ(SCRUB_MARK, pairs_text(&reply.headers, "x-seen"));
}

CASE(a_key_is_scrubbed_wherever_it_is_split) {
    const char *text = "dum" KEY KEY " ollama d";
    scrub_learn(KEY);
    scrub_learn("ollama");
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        struct scrubber scrubber = { .shortest = 12 };
        AUTO_BUF struct buf out = { 0 };
        scrub_feed(&scrubber, (struct bytes){ text, cut }, &out);
        scrub_feed(&scrubber, (struct bytes){ text + cut, strlen(text) - cut }, &out);
        scrub_finish(&scrubber, &out);
        ATF_CHECK_STREQ("dum" SCRUB_MARK SCRUB_MARK " ollama d", out.data);
    }
}

CASE(an_unknown_route_ends_the_client) {
    start();
    chan_send(client, CLIENT_REQUEST, NUM(1), TEXT("admin"), TEXT(""), BYTES("", 0));
    ATF_CHECK_EQ(1, exit_status());
}

CASE(a_content_type_cannot_add_a_header) {
    start();
    chan_send(client, CLIENT_REQUEST, NUM(1), TEXT("infer"), TEXT("a\r\nHost: b"), BYTES("", 0));
    ATF_CHECK_EQ(1, exit_status());
}

CASE(a_tunnel_replaces_dialling) {
    int tunnel[2];
    ATF_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, tunnel) == 0);
    launch("POST http://hook.test/v1", WORDS("allow_http", "true"), tunnel[1]);
    server = tunnel[0];
    ask(1);
    serve_until("\r\n\r\n", "HTTP/1.1 200 Connected\r\n\r\n");
    ATF_CHECK_MATCH("^CONNECT hook.test:80 ", request.data);
    ATF_CHECK(strstr(request.data, KEY) == NULL);
    serve(OK);
    expect_end(UPLINK_COMPLETE);
    expect_body("ok");
    close(server);
    ask(2);
    expect_end(UPLINK_UNREACHABLE);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, relays_a_request_and_ends_with_its_client);
    ATF_TP_ADD_TC(tp, keeps_the_connection_of_a_stream_read_far_enough);
    ATF_TP_ADD_TC(tp, abort_closes_an_endless_stream);
    ATF_TP_ADD_TC(tp, a_slow_client_holds_back_the_server_and_loses_nothing);
    ATF_TP_ADD_TC(tp, silence_breaks_a_stream);
    ATF_TP_ADD_TC(tp, a_stream_cut_short_is_broken);
    ATF_TP_ADD_TC(tp, a_401_is_repeated_once_with_the_new_key);
    ATF_TP_ADD_TC(tp, an_echoed_key_does_not_reach_the_client);
    ATF_TP_ADD_TC(tp, a_key_is_scrubbed_wherever_it_is_split);
    ATF_TP_ADD_TC(tp, an_unknown_route_ends_the_client);
    ATF_TP_ADD_TC(tp, a_content_type_cannot_add_a_header);
    ATF_TP_ADD_TC(tp, a_tunnel_replaces_dialling);
    return atf_no_error();
}
