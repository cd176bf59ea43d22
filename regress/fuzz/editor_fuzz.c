/* `kigi agent`: an editor's JSON-RPC among a supervisor's messages, and the WebSocket handshake. */
#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/file.h"
#include "netproxy/ws/head.h"
#include "regress/fuzz/driver.h"
#include "ui/acp/server.h"
#include "ui/acp/session.h"
#include "ui/acp/transport.h"

#define SUPERVISOR_LIMIT 3
#define CALL(id, method, params) \
    "{\"jsonrpc\":\"2.0\",\"id\":" #id ",\"method\":\"" method "\",\"params\":{" params "}}\n"
#define IN_SESSION(id, method, params) CALL(id, method, "\"sessionId\":\"s\"," params)
#define INITIALIZE CALL(1, "initialize", "\"protocolVersion\":1")
#define READY "SUP_STATUS\tsession,s,mode,default\nSUP_COMMAND_DONE\tmodels\t1\n"
#define OPEN INITIALIZE CALL(2, "session/new", "\"cwd\":\"/w\"") READY
#define PROMPT(text) \
    IN_SESSION(3, "session/prompt", "\"prompt\":[{\"type\":\"text\",\"text\":\"" text "\"}]")
#define DISPLAY(kind, members) "SUP_DISPLAY\t{\"sessionUpdate\":\"" kind "\"," members "}\n"

struct server server;

static struct {
    server_opened *opened;
    void *context;
    int fd;
} supervisors[SUPERVISOR_LIMIT + 1];
static size_t asked, started;
static long unanswered;

void server_open(
    const struct strv *flags, const char *const *operands, server_opened *opened, void *context) {
    REQUIRE(flags->len % 2 == 0 && !(server.remote && pairs_get(flags, "cwd")));
    REQUIRE(asked < NITEMS(supervisors));
    supervisors[asked].opened = opened;
    supervisors[asked++].context = context;
}

void server_release(void) {
}

bool server_is_full(void) {
    return asked >= SUPERVISOR_LIMIT;
}

bool server_ignore(void *context, struct msg *msg) {
    return true;
}

bool transport_has_ended(void) {
    return false;
}

void transport_send(int64_t client, struct buf *message) {
    REQUIRE(is_json_line(message));
    AUTO_JSON cJSON *json = json_parse(message->data, message->len, NULL);
    unanswered -= json_get(json, "method") == NULL;
    REQUIRE(unanswered >= 0);
}

static void settle(void) {
    for (; started < asked; started++) {
        int ends[2];
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        supervisors[started].fd = ends[1];
        supervisors[started].opened(supervisors[started].context, ends[0], "");
    }
    event_base_loop(server.loop, EVLOOP_NONBLOCK);
}

/* A request is owed an answer, and so is what is neither a notification nor a response. */
static void receive(const char *line) {
    AUTO_JSON cJSON *json = json_parse(line, strlen(line), NULL);
    bool response = !json_get(json, "method") && json_get(json, "id") &&
        (json_get(json, "result") || json_get(json, "error"));
    bool notification = !json_get(json, "id") && json_string(json, "method") &&
        streq(json_string(json, "jsonrpc"), "2.0");
    unanswered += !response && !notification;
    rpc_receive(1, (struct bytes){ line, strlen(line) });
}

/* Each line is the latest supervisor's or the editor's. Every request gets exactly one answer. */
static void fuzz_conversation(struct bytes input) {
    if (server.loop == NULL)
        server.loop = event_base_new();
    server.directory = "/w";
    server.remote = take_byte(&input) % 2;
    while (input.len > 0 && asked <= SUPERVISOR_LIMIT) {
        AUTO_BUF struct buf frame = { 0 };
        if (*input.data != 'S')
            receive(take_text(&input, '\n'));
        else if (take_frame(&input, &frame) && started > 0)
            send(supervisors[started - 1].fd, frame.data, frame.len, MSG_NOSIGNAL);
        settle();
    }
    for (; started > 0; started--)
        close(supervisors[started - 1].fd);
    asked = 0;
    settle();
    rpc_forget(1);
    REQUIRE(unanswered == 0);
}

static void fuzz_handshake(struct bytes input) {
    struct head head = { 0 };
    size_t deciding = 0;
    if (head_parse(&head, take_rest(&input))) {
        PAIRS_EACH (name, value, &head.fields) {
            REQUIRE(
                !strpbrk(name, ": \t\r\nABCDEFGHIJKLMNOPQRSTUVWXYZ") && !strpbrk(value, "\r\n"));
            deciding += streq(name, "origin");
        }
        REQUIRE(deciding <= 1 && head.words.len >= 2);
        head_lists(&head, "connection", "upgrade");
        char accept[ACCEPT_SIZE];
        head_accept(pairs_text(&head.fields, "sec-websocket-key"), accept);
        REQUIRE(strlen(accept) == ACCEPT_SIZE - 1);
    }
    head_free(&head);
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_conversation, {
        SEED("\0" OPEN PROMPT("hi") DISPLAY("tool_call", "\"toolCallId\":\"1\",\"kind\":\"edit\"")
            "SUP_CALL_STARTED\t1\twrite\t/w/a\t@@ -1 +1 @@\nSUP_CALL_OUTPUT\t1\tx\nSUP_RETRY\tr\n"
            DISPLAY("tool_call_update", "\"toolCallId\":\"1\"") "SUP_TURN_END\tEndTurn\t\trounds,1\tedited,a\n"),
        SEED("\0" OPEN PROMPT("/compact x") "SUP_ASK\t1\tcommand\tRun\tls\tonce,Yes,no,No\n"
            "{\"id\":1,\"result\":{\"outcome\":{\"outcome\":\"selected\",\"optionId\":\"once\"}}}\n"
            "SUP_ASK_WITHDRAWN\t1\n" IN_SESSION(4, "session/cancel", "\"a\":1") "SUP_COMMAND_DONE\tc\t0\tno\n"),
        SEED("\1" INITIALIZE IN_SESSION(2, "session/load", "\"cwd\":\"/w\",\"_meta\":{\"sandbox\":\"strict\"}")
            DISPLAY("user_message_chunk", "\"content\":{}") "SUP_RECALL\t1\t{\"event\":\"call_started\"}\n" READY
            "SUP_ROW\tmodels\tname,m\nSUP_COMMAND_DONE\tmodels\t1\n" IN_SESSION(3, "session/close", "\"a\":1")),
        SEED("\0" OPEN IN_SESSION(3, "session/set_mode", "\"modeId\":\"plan\"") "SUP_COMMAND_DONE\tmode\t1\n"
            IN_SESSION(4, "session/set_config_option", "\"configId\":\"model\",\"value\":\"m\"")
            IN_SESSION(5, "session/resume", "\"cwd\":\"/w\",\"mcpServers\":[{}],\"_meta\":{\"agentProfile\":{}}")),
        SEED("\0" INITIALIZE CALL(2, "session/list", "\"cursor\":\"0\"") "SUP_ROW\ts\tid,s,cwd,/w\nSUP_EXIT\t0\n[]") } },
    { fuzz_handshake, { SEED("GET /ws?a=b HTTP/1.1\r\nConnection: x, Upgrade \r\nOrigin: o\r\n"
        "Sec-WebSocket-Key: k\r\n\r\n") } },
    { 0 },
};
