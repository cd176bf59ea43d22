/* What servers send to kigi's clients of MCP, of the Language Server Protocol and of the web. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "regress/fuzz/driver.h"
#include "worker/login/resource.h"
#include "worker/mcp/events.h"
#include "worker/mcp/result.h"
#include "worker/mcp/rpc.h"
#include "worker/tools/lsp/link.h"
#include "worker/web/address.h"
#include "worker/web/charset.h"
#include "worker/web/html.h"

static int server_output = -1;
static struct buf *heard;

static void read_events(struct bytes stream, bool in_pieces, struct buf *out) {
    struct events events = { 0 };
    for (size_t at = 0, len = 0; at < stream.len; at += len) {
        len = in_pieces ? fuzz_piece(stream.len - at) : stream.len;
        for (struct bytes piece = { stream.data + at, len }; events_next(&events, &piece);)
            buf_printf(out, "%s %zu %s", events.name, events.data.len, events.data.data);
    }
    /* The id goes back in a header. */
    REQUIRE(events.retry_ms >= 0 && !(events.last_id && strpbrk(events.last_id, "\r\n")));
    buf_printf(out, "%s %jd", events.last_id ? events.last_id : "", events.retry_ms);
    events_free(&events);
}

static void fuzz_events(struct bytes input) {
    AUTO_BUF struct buf whole = { 0 }, cut = { 0 };
    read_events(input, false, &whole);
    read_events(input, true, &cut);
    REQUIRE(is_same(&whole, &cut));
}

static void send_message(int64_t id, const struct buf *message) {
    REQUIRE(is_json_line(message));
}

static void on_request(const char *method, const cJSON *params, const cJSON *id) {
    if (id)
        rpc_refuse(id, RPC_NO_SUCH_METHOD, method);
}

static void on_reply(void *replies, const struct rpc_reply *reply) {
    struct result result = { 0 };
    REQUIRE(++*(int *)replies == 1 && (reply->result || reply->text));
    result_read(&result, reply->result);
    REQUIRE(is_utf8(buf_text(&result.text), result.text.len));
    REQUIRE(!result.image_type == !result.image.len);
    result_free(&result);
}

/* A request is concluded once, and the model gets valid text. @ stands for the request's id. */
static void fuzz_rpc(struct bytes input) {
    static const struct rpc_transport transport = { send_message };
    int replies = 0;
    rpc_start(&transport, on_request);
    int64_t id = rpc_request("tools/call", NULL, on_reply, &replies);
    while (input.len > 0) {
        const char *line = take_text(&input, '\n'), *mark = strchrnul(line, '@');
        AUTO_FREE char *message =
            xasprintf("%.*s%.0jd%s", (int)(mark - line), line, *mark ? id : 0, mark + !!*mark);
        rpc_receive(message, strlen(message));
    }
    rpc_fail(0, RPC_FAILED, "over");
    REQUIRE(replies == 1);
}

static void fuzz_challenge(struct bytes input) {
    const char *challenge = take_text(&input, '\0');
    AUTO_FREE char *url = resource_challenge_field(challenge, "resource_metadata");
    REQUIRE(url == NULL || strlen(url) < strlen(challenge));
    if (url && resource_may_name("https://a.test/mcp", url))
        REQUIRE(strncasecmp(url, "https://", strlen("https://")) == 0);
}

/* No language server is started: the target keeps the last pipe, which would be its output. */
pid_t fork(void) {
    return 1;
}

int pipe2(int ends[2], int flags) { /* NOLINT: glibc's names for the parameters are reserved */
    REQUIRE(syscall(SYS_pipe2, ends, flags) == 0);
    cleanup_fd(&server_output);
    server_output = dup(ends[1]);
    return 0;
}

static void on_method(const char *method, const cJSON *params, const cJSON *id) {
    buf_printf(heard, "%s\n", method);
}

static void on_answered(int64_t id, const cJSON *result, const char *error) {
    buf_printf(heard, "%jd %s\n", id, error ? error : "");
}

static void on_lost(const char *why) {
    buf_puts(heard, why);
}

static void read_messages(struct bytes stream, bool in_pieces, struct buf *out) {
    static const struct link_owner owner = { on_method, on_answered, on_lost };
    static struct call call;
    if (call.chan == NULL)
        call.chan = chan_new(-1, NULL, NULL, NULL);
    heard = out;
    link_open(&call, &owner);
    for (size_t at = 0, len = 0; at < stream.len && link_is_open(); at += len) {
        len = in_pieces ? fuzz_piece(stream.len - at) : stream.len;
        REQUIRE(file_write_fd(server_output, stream.data + at, len));
        link_wait(INT64_MAX);
    }
    if (link_is_open())
        link_close("");
}

static void fuzz_language_server(struct bytes input) {
    AUTO_BUF struct buf whole = { 0 }, cut = { 0 };
    read_messages(input, false, &whole);
    read_messages(input, true, &cut);
    REQUIRE(is_same(&whole, &cut));
}

/* Any bytes in any declared encoding become valid text. */
static void fuzz_page(struct bytes input) {
    AUTO_BUF struct buf page = { 0 }, text = { 0 };
    const char *type = take_text(&input, '\n');
    charset_decode(&page, take_rest(&input), type, true);
    REQUIRE(is_utf8(buf_text(&page), page.len));
    html_render(&text, &page, "https://a.test/b/c");
    REQUIRE(is_utf8(buf_text(&text), text.len) && strlen(buf_text(&text)) == text.len);
}

/* The address that rules and the person see is plain ASCII, and names the same place again. */
static void fuzz_address(struct bytes input) {
    const char *fault = NULL, *base = take_byte(&input) % 2 ? "https://a.test/b/c" : NULL;
    AUTO_FREE char *url = address_resolve(base, take_text(&input, '\0'), &fault);
    REQUIRE(url || fault);
    if (url == NULL)
        return;
    for (const char *at = url; *at; at++)
        REQUIRE(*at > ' ' && *at <= '~' && *at != '#');
    AUTO_FREE char *again = address_resolve(NULL, url, &fault);
    REQUIRE(streq(url, again));
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_events, { SEED("\xef\xbb\xbf" "event: a\r\nid: 1\rretry: 5\ndata: b\ndata\n: c\n\r\ndata:d\n\n") } },
    { fuzz_rpc, {
        SEED("{\"id\":\"x\",\"method\":\"ping\"}\n{\"id\":@,\"error\":{\"code\":1,\"message\":\"m\"}}"),
        SEED("[{\"id\":\"@\",\"result\":{\"isError\":true,\"structuredContent\":{\"a\":\"t\"},\"content\":["
            "{\"type\":\"text\",\"text\":\"t\"},{\"type\":\"image\",\"mimeType\":\"é\",\"data\":\"R0lGODlh\"}]}}]"),
        SEED("{\"id\":@,\"result\":{\"contents\":[{\"uri\":\"u\",\"blob\":\"aGk=\"}],\"nextCursor\":\"c\","
            "\"messages\":[{\"role\":\"assistant\",\"content\":{\"type\":\"resource\"}}],\"resources\":[1]}}") } },
    { fuzz_challenge, { SEED("Bearer scope=a, resource_metadata=\"https://b.test/\\\"x\"") } },
    { fuzz_language_server, { SEED("content-length: 14\r\nContent-Type: x\r\n\r\n{\"method\":\"m\"}"
        "Content-Length:32\r\n\r\n{\"id\":1,\"error\":{\"message\":\"e\"}}") } },
    { fuzz_page, {
        SEED("text/html\n<meta charset=latin1><title>\xe9</title><main><h2>a&#0;</h2><ol start=2><li><a href=../d>e</a>"
            "<ul><li><b>f</b></ul></ol><pre><code class=language-c>g\n`</code></pre><script>h</script></main>"),
        SEED("text/html; charset=utf-8\n<base href=//b.test><table><tr><th>a<td>|é</table><blockquote><p>b<br>"
            "<img alt=c src=d><hr></blockquote><dl><dt>e<dd hidden>f"),
        SEED("text/html; charset=utf-8\n\xfb\x9d\x93\x90\x9c"),
        SEED("\n\xff\xfe<\0p\0>\0\x3d\xd8") } },
    { fuzz_address, { SEED("\0HTTP://A.test:80/b/../c d?é#f"), SEED("\1//[::1]/%2e%2e/x"), SEED("\0é.test"),
        SEED("\1//a%7f.test") } },
    { 0 },
};
