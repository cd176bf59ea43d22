/* What the agent reads: the three protocols' streams, errors, its own records, and templates. */
#include "lib/tool.h"
#include "regress/fuzz/driver.h"
#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/fault.h"
#include "worker/agent/model.h"
#include "worker/agent/request.h"
#include "worker/agent/template.h"
#include "worker/agent/timetable.h"
#include "worker/agent/toolbox.h"
#include "worker/agent/wire/wire.h"

#define PROMPT "{\"type\":\"user\",\"parts\":[{\"type\":\"text\",\"text\":\"hi\"}]}"
#define DATA(json) "data: " json "\n\n"
#define DELTA(members) DATA("{'choices':[{'delta':{" members "}}]}")
#define EVENT(type, members) DATA("{'type':'" type "'," members "}")

/* The seeds have ' for ", to be readable. */
static struct buf *take_json(struct bytes *input) {
    struct buf *text = take_rest(input);
    for (char *at = text->data; (at = memchr(at, '\'', text->len - (size_t)(at - text->data)));)
        *at = '"';
    return text;
}

static void start_session(unsigned protocol) {
    static const struct wire *const wires[] = { &chat_wire, &responses_wire, &messages_wire };
    static const struct dialect dialect;
    bool apart = conversation.first_environment != NULL;
    for (size_t i = 0; i < conversation.len; i++)
        cJSON_Delete(conversation.item[i]);
    if (apart)
        cJSON_Delete((cJSON *)conversation.first_environment);
    free(conversation.item);
    strv_free(&conversation.prompts);
    strv_free(&conversation.state);
    strv_free(&conversation.standing);
    conversation = (struct conversation){ 0 };
    model = (struct model){ .id = "m",
        .source = "s",
        .wire = wires[protocol % NITEMS(wires)],
        .dialect = &dialect,
        .effort = -1,
        .revision = model.revision + 1 };
    agent.on_the_side = true;
}

static void note_event(void *context, const char *name, const struct buf *data) {
    buf_printf(context, "%s %zu ", name, data->len);
    buf_add(context, data->data, data->len);
}

/* Neither the size of the pieces nor the kind of line end changes an event. */
static void fuzz_events(struct bytes input) {
    AUTO_BUF struct buf whole = { 0 }, cut = { 0 }, plain = { 0 };
    struct sse one = { 0 }, other = { 0 };
    for (size_t at = 0; at < input.len; at++)
        if (input.data[at] != '\n' || at == 0 || input.data[at - 1] != '\r')
            buf_putc(&plain, (char)(input.data[at] == '\r' ? '\n' : input.data[at]));
    sse_feed(&one, (struct bytes){ buf_text(&plain), plain.len }, note_event, &whole);
    for (size_t at = 0, len = 0; at < input.len; at += len) {
        len = fuzz_piece(input.len - at);
        sse_feed(&other, (struct bytes){ input.data + at, len }, note_event, &cut);
    }
    REQUIRE(is_same(&whole, &cut));
    sse_free(&one);
    sse_free(&other);
}

static void decode(const struct buf *stream, bool in_pieces, struct buf *record) {
    AUTO_REPLY struct reply reply = { 0 };
    for (size_t at = 0, len = 0; at < stream->len; at += len) {
        len = in_pieces ? fuzz_piece(stream->len - at) : stream->len;
        wire_feed(model.wire, &reply, (struct bytes){ stream->data + at, len });
    }
    wire_feed_end(model.wire, &reply);
    REQUIRE(reply.usage.fresh >= 0 && reply.usage.cached >= 0 && reply.usage.output >= 0);
    AUTO_JSON cJSON *json = reply_record(&reply, reply.ended);
    JSON_EACH (part, item_parts(json)) {
        const char *arguments = json_string(part, "arguments");
        REQUIRE(!arguments || is_json_line(&(struct buf){ (char *)arguments, strlen(arguments) }));
    }
    json_print(record, json);
}

/* Whatever a server streams, the record replays, and the next request is JSON. */
static void fuzz_reply(struct bytes input) {
    AUTO_BUF struct buf whole = { 0 }, cut = { 0 };
    start_session(take_byte(&input));
    const struct buf *stream = take_json(&input);
    decode(stream, false, &whole);
    decode(stream, true, &cut);
    REQUIRE(is_same(&whole, &cut));
    REQUIRE(conversation_replay((struct bytes)SEED(PROMPT)));
    REQUIRE(conversation_replay((struct bytes){ whole.data, whole.len }));
    while (conversation.open_call)
        REQUIRE(conversation_replay((struct bytes)SEED("{\"type\":\"result\",\"parts\":[]}")));
    REQUIRE(conversation_replay((struct bytes)SEED(PROMPT)));
    REQUIRE(is_json_line(request_body()));
}

/* The body that grows record by record is the one that a resumed session builds at once. */
static void fuzz_replay(struct bytes input) {
    AUTO_BUF struct buf grown = { 0 };
    start_session(take_byte(&input));
    const struct buf *text = take_json(&input);
    for (struct bytes rest = { text->data, text->len }; rest.len > 0;) {
        const char *record = take_text(&rest, '\n');
        if (conversation_replay((struct bytes){ record, strlen(record) }) &&
            conversation.first_environment && !conversation.open_call)
            request_body();
    }
    buf_puts(&grown, request_body()->data);
    model.revision++;
    REQUIRE(is_same(&grown, request_body()));
}

static void fuzz_fault(struct bytes input) {
    static const int statuses[] = { 200, 400, 401, 403, 404, 413, 422, 429, 500, 503, 529 };
    AUTO_FAULT struct fault fault = { 0 };
    AUTO_STRV struct strv headers = { 0 };
    start_session(0);
    int status = statuses[take_byte(&input) % NITEMS(statuses)];
    const char *name = take_text(&input, ':');
    pairs_add(&headers, name, take_text(&input, '\n'));
    fault_from_server(&fault, status, &headers, take_json(&input)->data);
    REQUIRE(fault.kind != FAULT_NONE && !is_empty(fault.message) && fault.wait_ms >= 0);
}

/* What the agent makes of a model's arguments, the supervisor takes: else it would end the agent.
 */
static void fuzz_arguments(struct bytes input) {
    AUTO_STRV struct strv pairs = { 0 }, ignored = { 0 }, known = { 0 };
    AUTO_FREE char *cause = NULL;
    const char *name = take_text(&input, ' ');
    const struct buf *text = take_json(&input);
    AUTO_JSON cJSON *arguments = json_parse(text->data, text->len, NULL);
    pairs_set(&agent.setup, "tool", name);
    const struct tool_spec *spec = toolbox_find(name);
    if (spec == NULL || !cJSON_IsObject(arguments) || tool_find(name)->kind == TOOL_IN_AGENT)
        return;
    REQUIRE(toolbox_check(spec, arguments, &pairs, &ignored, &cause) == (cause == NULL));
    strv_split(&known, tool_find(name)->arguments, " ");
    PAIRS_EACH (argument, value, &pairs)
        REQUIRE(cause || (strv_has(&known, argument) && pairs_get(&pairs, argument) == value));
}

static void fuzz_template(struct bytes input) {
    AUTO_BUF struct buf out = { 0 };
    const char *text = take_text(&input, '\n');
    bool used = template_fill(&out, text, take_text(&input, '\n'),
        &(struct strv){ (char **)WORDS("SKILL_DIR", "/s"), 2 });
    REQUIRE(used || strstr(text, "SKILL_DIR}") || streq(buf_text(&out), text));
}

/* What the person approves in words is what runs. */
static void fuzz_timetable(struct bytes input) {
    struct timetable table, again;
    const char *prompt = timetable_parse(take_text(&input, '\0'), &table);
    if (prompt == NULL)
        return;
    AUTO_FREE char *words = timetable_print(&table, prompt);
    const char *same = timetable_parse(words, &again);
    REQUIRE(!same || (streq(same, prompt) && memcmp(&table, &again, sizeof(table)) == 0));
    REQUIRE(table.interval == 0 || timetable_next(&table, table.last) > table.last);
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_events, { SEED("\xef\xbb\xbf" "event: a\r\ndata: b\rdata\n: c\n\r\nerror: d\n\n") } },
    { fuzz_reply, {
        SEED("\0" DELTA("'content':'a','reasoning':'b','tool_calls':[{'index':0,'id':'c',"
            "'function':{'name':'x','arguments':'{'},'extra_content':{'g':1}}]")
            DELTA("'tool_calls':[{'function':{'arguments':'}'}}]") DATA("[DONE]")),
        SEED("\0" DELTA("'reasoning_details':[{'type':'reasoning.text','index':0,'text':'a'}],"
            "'content':[{'thinking':[{'text':'t'}]}],'refusal':'r'")
            DATA("{'choices':[{'finish_reason':'length'}],'usage':{'prompt_tokens':9,'cost':0.1}}")
            DATA("[DONE]")),
        SEED("\1" EVENT("response.output_text.delta", "'delta':'b'")
            EVENT("response.output_item.done", "'item':{'type':'reasoning','id':'r','encrypted_content':'e'}")
            EVENT("response.completed", "'response':{'usage':{'input_tokens':5},'output':["
            "{'type':'function_call','call_id':'c','name':'x','arguments':'{}'},"
            "{'type':'message','content':[{'text':'a'}]}]}")),
        SEED("\2" EVENT("content_block_start", "'index':0,'content_block':{'type':'thinking'}")
            EVENT("content_block_delta", "'index':0,'delta':{'thinking':'a','signature':'s'}")
            EVENT("content_block_stop", "'index':0") EVENT("message_stop", "'a':1")),
        SEED("\2" EVENT("message_start", "'message':{'usage':{'input_tokens':5,'cache_creation_input_tokens':2}}")
            EVENT("content_block_start", "'index':1,'content_block':{'type':'tool_use','id':'c','name':'x'}")
            EVENT("content_block_delta", "'index':1,'delta':{'partial_json':'{}'}")
            EVENT("message_delta", "'delta':{'stop_reason':'max_tokens'}") EVENT("message_stop", "'a':1")) } },
    { fuzz_replay, {
        SEED("\0{'type':'environment','parts':[]}\n{'type':'user','parts':[{'type':'image','data':'d'}]}\n"
            "{'type':'reply','parts':[{'type':'call','id':1,'name':'x','arguments':'{}'}]}\n"
            "{'type':'result','ok':true,'parts':[{'type':'text','text':'long enough'}]}\n"
            "{'type':'omit','what':'images'}\n{'type':'compaction','keep':2,'clip':6,'parts':[]}\n"),
        SEED("\2{'type':'environment','parts':[]}\n{'type':'state','name':'n','text':'t'}\n"
            "{'type':'reply','source':'s','model':'m','parts':[{'type':'reasoning','opaque':{'a':1}}]}\n"
            "{'type':'reminder','topic':'t','parts':[{'type':'text','text':'x'}]}\n") } },
    { fuzz_fault, { SEED("\7retry-after:1.5\n{'error':{'message':'try again in 2s','code':'x'}}"),
        SEED("\7retry-after:Wed, 21 Oct 2015 07:28:00 GMT\n[{'error':{'details':[{'retryDelay':'3.5s'}]}}]"),
        SEED("\1retry-after-ms:5\n<html>maximum context length</html>") } },
    { fuzz_arguments, { SEED("run_terminal_command {'command':'x','timeout':'5','background':true,'y':1}"),
        SEED("grep {'pattern':'x','context':1.0,'output_mode':'count','pattern':null}"),
        SEED("ask_user_question {'question':'q','options':['a',1]}") } },
    { fuzz_template, { SEED("$ARGUMENTS[1] $1 $0 $ARGUMENTS ${KIGI_SKILL_DIR} $\na 'b c'") } },
    { fuzz_timetable, { SEED("every 5m from 2030-01-01 00:00:00 UTC until 2030-01-02 00:00:00 UTC: x") } },
    { 0 },
};
