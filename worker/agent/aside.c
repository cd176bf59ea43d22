#include "worker/agent/aside.h"

#include "worker/agent/agent.h"
#include "worker/agent/call.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"
#include "worker/agent/memory.h"
#include "worker/agent/prompt.h"
#include "worker/agent/schedule.h"
#include "worker/agent/skill.h"
#include "worker/agent/subagent.h"
#include "worker/agent/toolbox.h"

static struct strv asides, outputs;

static size_t tools_size(void) {
    AUTO_BUF struct buf text = { 0 };
    for (const struct tool_spec *spec = NULL; (spec = toolbox_next(spec));) {
        buf_puts(&text, spec->description);
        toolbox_schema(&text, spec);
    }
    return text.len;
}

/* The bytes of text in each part of the next request. */
static void describe_context(void) {
    AUTO_BUF struct buf system = { 0 }, update = { 0 };
    size_t messages = 0, reasoning = 0, results = 0;
    prompt_system(&system);
    prompt_preamble(&system);
    for (size_t i = 0; i < conversation.len; i++) {
        JSON_EACH (part, item_parts(conversation.item[i])) {
            size_t *sum = item_is(conversation.item[i], "result") ? &results
                : item_is(part, "reasoning")                      ? &reasoning
                                                                  : &messages;
            *sum += strlen(json_text(part, "text")) + strlen(json_text(part, "arguments"));
        }
    }
    emit(&update,
        "{'sessionUpdate':'_context','system':%jd,'tools':%jd,'messages':%jd,'reasoning':%jd,'"
        "results':%jd}",
        (intmax_t)system.len, (intmax_t)tools_size(), (intmax_t)messages, (intmax_t)reasoning,
        (intmax_t)results);
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW), BUF(&update));
}

/* What the person's own commands printed. Nothing may come between a call and its result. */
static void record_outputs(void) {
    STRV_EACH (text, &outputs) {
        AUTO_BUF struct buf blocks = { 0 };
        AUTO_FREE char *cause = NULL;
        call_close_interrupted();
        buf_puts(&blocks, text);
        if (!content_submit(&blocks, &cause))
            agent_warn("%s", cause);
    }
    strv_free(&outputs);
}

bool aside_on_request(void *context, struct msg *msg) {
    const char *verb = msg_text(msg);
    if (streq(verb, "context"))
        describe_context();
    else if (streq(verb, "skills"))
        skill_reload(true);
    else if (streq(verb, "aside") && agent.in_turn)
        strv_add(&asides, msg_bytes(msg).data);
    else if (streq(verb, "subagent"))
        subagent_note_usage(msg_bytes(msg).data);
    else if (streq(verb, "shell"))
        strv_add(&outputs, msg_bytes(msg).data);
    else if (streq(verb, "reword"))
        memory_want_rewording(msg_bytes(msg).data);
    else
        schedule_on_request(verb, msg_bytes(msg).data);
    if (!agent.in_turn)
        record_outputs();
    return true;
}

bool aside_submit(void) {
    bool any = false;
    record_outputs();
    STRV_EACH (text, &asides) {
        AUTO_BUF struct buf blocks = { 0 };
        AUTO_FREE char *cause = NULL;
        emit(&blocks, "[{'type':'text','text':%s}]", text);
        any |= content_submit(&blocks, &cause);
    }
    aside_drop();
    return any;
}

bool aside_is_waiting(void) {
    return asides.len > 0;
}

void aside_drop(void) {
    record_outputs();
    strv_free(&asides);
}
