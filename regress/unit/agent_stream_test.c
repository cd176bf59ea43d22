/* The stream decoders. Each stream is fed whole and a byte at a time, with ' standing for ". */
#include <atf-c.h>

#include "worker/agent/wire/wire.h"

#define TEST(name) \
    ATF_TC_WITHOUT_HEAD(name); \
    ATF_TC_BODY(name, tc)

#define DATA(json) "data: " json "\n\n"
#define DELTA(members) DATA("{'choices':[{'delta':{" members "}}]}")
#define CALL(members) DELTA("'tool_calls':[{" members "}]")
#define FINISH(reason) DATA("{'choices':[{'delta':{},'finish_reason':'" reason "'}]}")
#define EVENT(type, members) DATA("{'type':'" type "'," members "}")
#define ITEM(members) EVENT("response.output_item.done", "'item':{" members "}")
#define START(index, members) \
    EVENT("content_block_start", "'index':" #index ",'content_block':{" members "}")
#define MORE(index, members) \
    EVENT("content_block_delta", "'index':" #index ",'delta':{" members "}")
#define STOP(index) EVENT("content_block_stop", "'index':" #index)

static void swap_quotes(char *text, char from, char to) {
    while ((text = strchr(text, from)))
        *text++ = to;
}

static void summarise(struct buf *out, const struct reply *reply) {
    static const char *const kinds[] = { "text", "thought", "call" };
    static const char *const finishes[] = { "", "stop ", "length ", "refusal " };
    const struct usage *usage = &reply->usage;
    for (size_t i = 0; i < reply->len; i++) {
        const struct part *part = reply->part[i];
        buf_printf(out, "%s(", kinds[part->kind]);
        if (part->kind == PART_CALL)
            buf_printf(out, "%s %s ", part->id ? part->id : "-", part->name);
        buf_printf(out, "%s)", buf_text(&part->text));
        if (part->opaque)
            json_print(out, part->opaque);
        buf_putc(out, ' ');
    }
    if (usage->fresh)
        buf_printf(out, "%jd+%jd>%jd ", usage->fresh, usage->cached, usage->output);
    if (usage->priced)
        buf_printf(out, "$%jd ", usage->cost_ticks);
    buf_puts(out, finishes[reply->finish]);
    buf_puts(out, reply->error ? "error" : reply->ended ? "ended" : "open");
    swap_quotes(out->data, '"', '\'');
}

static void check(const struct wire *wire, const char *template, const char *expected) {
    AUTO_FREE char *stream = xstrdup(template);
    size_t len = strlen(stream), steps[] = { len, 1 };
    swap_quotes(stream, '\'', '"');
    for (size_t i = 0; i < NITEMS(steps); i++) {
        AUTO_REPLY struct reply reply = { 0 };
        AUTO_BUF struct buf summary = { 0 };
        for (size_t at = 0; at < len; at += steps[i])
            ATF_REQUIRE(wire_feed(wire, &reply, (struct bytes){ stream + at, steps[i] }));
        wire_feed_end(wire, &reply);
        summarise(&summary, &reply);
        ATF_CHECK_STREQ(expected, summary.data);
    }
}

/* clang-format off */

TEST(events_are_framed_by_any_line_end)
{
    check(&chat_wire,
        "\xef\xbb\xbf" "data:{'choices':[{'delta':{'content':'é'}}]}\r\n\r\n"
        ": keep alive\n\nid: 1\nretry: 5\ndata\n\n"
        "data: {'choices':\rdata: [{'delta':{'content':'b'}}]}\r\r"
        "data: [DONE]",
        "text(éb) ended");
}

TEST(a_new_id_begins_a_call_whatever_its_index)
{
    check(&chat_wire,
        CALL("'index':0,'id':'a','function':{'name':'x','arguments':'{}'}")
        CALL("'index':0,'id':'b','function':{'name':'x','arguments':'{'}")
        CALL("'index':0,'function':{'arguments':'}'}") FINISH("stop"),
        "call(a x {}) call(b x {}) stop open");
}

TEST(interleaved_calls_are_matched_by_index)
{
    check(&chat_wire,
        CALL("'index':0,'id':'a','function':{'name':'x'}")
        CALL("'index':1,'id':'b','function':{'name':'y'}")
        CALL("'index':0,'id':'','function':{'name':'x','arguments':'1'}")
        CALL("'index':1,'id':'b','function':{'name':null,'arguments':'2'}")
        CALL("'index':0,'type':'function'") CALL("'index':7") DELTA("'tool_calls':[]"),
        "call(a x 1) call(b y 2) open");
}

TEST(calls_without_ids_are_told_apart)
{
    check(&chat_wire,
        CALL("'function':{'name':'x','arguments':{'n':1}}")
        CALL("'id':null,'function':{'name':'x','arguments':{'n':2}}")
        CALL("'function':{'name':'y','arguments':'[{}'}")
        CALL("'function':{'name':'y','arguments':'{'}"),
        "call(- x {'n':1}) call(- x {'n':2}) call(- y [{}{) open");
}

TEST(a_signature_joins_the_latest_call)
{
    check(&chat_wire,
        CALL("'id':'a','function':{'name':'x','arguments':'{'}")
        CALL("'function':{'arguments':'}'}")
        CALL("'extra_content':{'vertex':{'thought_signature':'s'}}"),
        "call(a x {}){'extra_content':{'vertex':{'thought_signature':'s'}}} open");
}

TEST(reasoning_remembers_its_field)
{
    check(&chat_wire, DELTA("'reasoning':'a','content':null") DELTA("'reasoning':'b'"),
        "thought(ab){'field':'reasoning'} open");
    check(&chat_wire, DELTA("'reasoning':'a','reasoning_content':'a'"),
        "thought(a){'field':'reasoning_content'} open");
    check(&chat_wire,
        DELTA("'content':[{'type':'thinking','thinking':[{'type':'text','text':'a'}]},"
        "{'type':'text','text':'b'},7]"),
        "thought(a){'field':'content'} text(b) open");
}

TEST(reasoning_details_are_joined_unless_encrypted)
{
    check(&chat_wire,
        DELTA("'reasoning_details':[{'type':'reasoning.text','index':0,'text':'a','signature':''}]")
        DELTA("'reasoning_details':[{'type':'reasoning.text','index':0,'text':'b'}]")
        DELTA("'reasoning_details':[{'type':'reasoning.text','index':0,'signature':'s'}]")
        DELTA("'reasoning_details':[{'type':'reasoning.encrypted','index':0,'data':'1'},"
        "{'type':'reasoning.encrypted','index':0,'data':'2'}]"),
        "thought(ab){'detail':{'type':'reasoning.text','index':0,'signature':'s','text':'ab'}} "
        "thought(){'detail':{'type':'reasoning.encrypted','index':0,'data':'1'}} "
        "thought(){'detail':{'type':'reasoning.encrypted','index':0,'data':'2'}} open");
}

TEST(usage_is_found_wherever_it_is_put)
{
    check(&chat_wire,
        FINISH("stop") DATA("{'choices':[],'usage':{'prompt_tokens':10,'completion_tokens':2,"
        "'prompt_tokens_details':{'cached_tokens':4},'cost':0.01268905}}") DATA("[DONE]"),
        "6+4>2 $126890500 stop ended");
    check(&chat_wire,
        DATA("{'choices':[{'finish_reason':'length','usage':{'prompt_tokens':10,"
        "'completion_tokens':2,'total_tokens':15,'cached_tokens':1}}],'usage':null}"),
        "9+1>5 length open");
    check(&chat_wire, DATA("{'usage':{'prompt_tokens':1e300,'completion_tokens':-1}}"), "open");
}

TEST(errors_within_a_stream_are_noticed)
{
    check(&chat_wire, DELTA("'content':'a'") DATA("{'error':{'message':'x'}}") DATA("[DONE]"),
        "text(a) error");
    check(&chat_wire, "error: {'code':400,'message':'x'}\n\n" DATA("[DONE]"), "error");
    check(&chat_wire, FINISH("error") DATA("[DONE]"), "error");
    check(&chat_wire, DATA("{'choices':[{'delta':{'cont") DATA("[DONE]"), "error");
    check(&chat_wire, DATA("{'error':null,'choices':[{'finish_reason':'stop'}]}"), "stop open");
    check(&messages_wire, "event: error\ndata: overloaded\n\n", "error");
    check(&responses_wire, EVENT("response.failed", "'response':{'error':null}"), "error");
}

TEST(responses_are_built_from_finished_items)
{
    check(&responses_wire,
        EVENT("response.reasoning_summary_text.delta", "'delta':'a'")
        EVENT("response.output_text.delta", "'delta':'b'")
        ITEM("'type':'reasoning','id':'r','encrypted_content':'e','status':null")
        ITEM("'type':'message','content':[{'type':'output_text','text':'bc'}]")
        ITEM("'type':'function_call','call_id':'c','name':'x','arguments':'{}'")
        EVENT("response.completed", "'response':{'output':[]}"),
        "thought(a){'type':'reasoning','id':'r','encrypted_content':'e'} text(bc) call(c x {}) ended");
    check(&responses_wire,
        EVENT("response.completed", "'response':{'output':[{'type':'reasoning','id':'stored'},"
        "{'type':'message','content':[{'text':'a'}]}]}"),
        "thought() text(a) ended");
}

TEST(an_incomplete_response_drops_its_unfinished_call)
{
    check(&responses_wire,
        EVENT("response.output_text.delta", "'delta':'a'")
        EVENT("response.function_call_arguments.delta", "'delta':'{'")
        EVENT("response.incomplete", "'response':{'incomplete_details':{'reason':'max_tokens'}}"),
        "text(a) length ended");
    check(&responses_wire, EVENT("response.output_text.delta", "'delta':'a'") DATA("[DONE]"),
        "text(a) open");
}

TEST(only_whole_thinking_blocks_are_kept)
{
    check(&messages_wire,
        START(0, "'type':'thinking'") MORE(0, "'thinking':'a'") MORE(0, "'signature':'s'")
        MORE(0, "'signature':'t'") STOP(0)
        START(1, "'type':'redacted_thinking','data':'d'") STOP(1)
        START(2, "'type':'from_the_future'") MORE(2, "'text':'lost'") STOP(2)
        START(3, "'type':'tool_use','id':'c','name':'x'") MORE(3, "'partial_json':'{}'") STOP(3)
        START(4, "'type':'thinking'") MORE(4, "'thinking':'half'"),
        "thought(a){'signature':'st'} thought(){'type':'redacted_thinking','data':'d'} "
        "call(c x {}) thought(half) open");
}

TEST(messages_usage_is_a_running_total)
{
    check(&messages_wire,
        EVENT("message_start", "'message':{'usage':{'input_tokens':5,'output_tokens':1,"
        "'cache_creation_input_tokens':20,'cache_read_input_tokens':100}}")
        EVENT("message_delta", "'usage':{'input_tokens':5,'output_tokens':4}")
        EVENT("message_delta", "'delta':{'stop_reason':'end_turn'},'usage':{'output_tokens':9}")
        DATA("{'type':'message_stop'}"),
        "25+100>9 stop ended");
}

/* clang-format on */

/* Feeds piece over and over, which must soon be refused. */
static void check_bounded(const struct wire *wire, const char *piece, size_t most) {
    AUTO_REPLY struct reply reply = { 0 };
    size_t fed = 0, len = strlen(piece);
    while (fed <= most && wire_feed(wire, &reply, (struct bytes){ piece, len }))
        fed += len;
    ATF_CHECK(reply.oversized);
}

TEST(endless_streams_are_refused) {
    AUTO_FREE char *line = xasprintf("%65536s", "");
    AUTO_FREE char *delta = xasprintf(DATA("{\"choices\":[{\"delta\":{\"tool_calls\":[{"
                                           "\"function\":{\"arguments\":\"%s\"}}]}}]}"),
        line);
    check_bounded(&chat_wire, line, SSE_EVENT_LIMIT);
    check_bounded(&chat_wire, delta, (REPLY_LIMIT_MIB + 1U) << 20);
    check_bounded(&messages_wire,
        DATA("{\"type\":\"content_block_start\",\"content_block\":{\"type\":\"text\"}}"), 1U << 20);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, events_are_framed_by_any_line_end);
    ATF_TP_ADD_TC(tp, a_new_id_begins_a_call_whatever_its_index);
    ATF_TP_ADD_TC(tp, interleaved_calls_are_matched_by_index);
    ATF_TP_ADD_TC(tp, calls_without_ids_are_told_apart);
    ATF_TP_ADD_TC(tp, a_signature_joins_the_latest_call);
    ATF_TP_ADD_TC(tp, reasoning_remembers_its_field);
    ATF_TP_ADD_TC(tp, reasoning_details_are_joined_unless_encrypted);
    ATF_TP_ADD_TC(tp, usage_is_found_wherever_it_is_put);
    ATF_TP_ADD_TC(tp, errors_within_a_stream_are_noticed);
    ATF_TP_ADD_TC(tp, responses_are_built_from_finished_items);
    ATF_TP_ADD_TC(tp, an_incomplete_response_drops_its_unfinished_call);
    ATF_TP_ADD_TC(tp, only_whole_thinking_blocks_are_kept);
    ATF_TP_ADD_TC(tp, messages_usage_is_a_running_total);
    ATF_TP_ADD_TC(tp, endless_streams_are_refused);
    return atf_no_error();
}
