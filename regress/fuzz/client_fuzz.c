/* What MCP servers send: events, JSON-RPC, results, and the challenge that starts a sign-in. */
#include "regress/fuzz/driver.h"
#include "worker/login/resource.h"
#include "worker/mcp/events.h"
#include "worker/mcp/result.h"
#include "worker/mcp/rpc.h"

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
    { 0 },
};
