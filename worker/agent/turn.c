#include "worker/agent/turn.h"

#include "worker/agent/agent.h"
#include "worker/agent/aside.h"
#include "worker/agent/call.h"
#include "worker/agent/catalog.h"
#include "worker/agent/command.h"
#include "worker/agent/compact.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/goal.h"
#include "worker/agent/infer.h"
#include "worker/agent/memory.h"
#include "worker/agent/model.h"
#include "worker/agent/notice.h"
#include "worker/agent/prompt.h"
#include "worker/agent/reminder.h"
#include "worker/agent/request.h"
#include "worker/agent/skill.h"
#include "worker/agent/subagent.h"

#define CUT_OFF_LIMIT 3
#define OVERFLOW_LIMIT 3
/* No server's window is smaller, so a lower count is no sign of truncation. */
#define SMALLEST_WINDOW 1024

struct turn {
    struct fault fault;
    struct usage spent;
    int64_t rounds, priced_rounds;
    int cut_off;   /* replies in a row that ran out of tokens among their calls */
    int overflows; /* requests in a row that did not fit */
    bool estimated, checked;
    char *request_id;
};

static void check_truncation(int64_t read) {
    static bool warned;
    int64_t sent = request_estimate();
    if (warned || !(model.quirks & QUIRK_MAY_TRUNCATE) || read < SMALLEST_WINDOW ||
        read * 10 > sent * 6)
        return;
    warned = true;
    agent_warn("%s read only %jd of about %jd tokens, so it is dropping part of the "
               "conversation; raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)",
        model_origin(), read, sent);
}

static void account(struct turn *turn, const struct reply *reply) {
    struct usage usage = reply->usage;
    if (usage.fresh + usage.cached == 0) {
        turn->estimated = true;
        usage.fresh = request_estimate();
        usage.output = reply_estimate(reply);
    }
    check_truncation(usage.fresh + usage.cached);
    agent.tokens_spent += usage.fresh + usage.output;
    turn->rounds++;
    turn->priced_rounds += usage.priced;
    usage_add(&turn->spent, &usage);
    xreplace(&turn->request_id, reply->request_id);
    display_usage(usage.fresh + usage.cached + usage.output, model_window());
}

/*
 * Returns whether the reply said or called anything. Services refuse to be sent one that did not.
 */
static bool keep(const struct reply *reply, bool whole) {
    cJSON *record = reply_record(reply, whole);
    AUTO_BUF struct buf text = { 0 };
    item_join(&text, item_parts(record), "text", "");
    bool useful =
        !text_is_blank(buf_text(&text)) || item_find(json_first(item_parts(record)), "call");
    int64_t read = reply->usage.fresh + reply->usage.cached;
    if (whole && read > 0)
        cJSON_AddNumberToObject(record, "context", (double)(read + reply->usage.output));
    if (useful)
        conversation_add(record);
    display_reply(record);
    if (!useful)
        cJSON_Delete(record);
    return useful;
}

/* --check: once a turn, the model's answer is followed by one more pass over its work. */
static bool begin_check(struct turn *turn) {
    if (turn->checked || !pairs_get(&agent.setup, "check"))
        return false;
    turn->checked = true;
    display_note("Checking the work.");
    reminder_add("Before you finish, verify your work as a doubtful reviewer would. Reread the "
                 "request and hold each of its points against what is really there: read the "
                 "changes, build, and run the tests. Fix what falls short. Then give your final "
                 "answer again, whole, with what you verified and what you could not.");
    return true;
}

/* Returns the reason to stop, or NULL to go on. */
static const char *run_round(struct turn *turn) {
    AUTO_REPLY struct reply reply = { 0 };
    aside_submit();
    skill_prepare_request();
    compact_if_full();
    memory_recall();
    if (agent.cancelled)
        return "Cancelled";
    prompt_note_environment();
    notice_submit();
    reminder_refresh();
    if (!infer_reply(&reply, turn->rounds > 0, &turn->fault)) {
        if (turn->fault.kind == FAULT_OVERFLOW && turn->overflows++ < OVERFLOW_LIMIT &&
            compact_after_overflow(&turn->fault))
            return NULL;
        if (!agent.cancelled)
            return "Error";
        keep(&reply, false);
        return "Cancelled";
    }
    turn->overflows = 0;
    bool useful = keep(&reply, true);
    account(turn, &reply);

    if (reply.finish == FINISH_REFUSAL) {
        call_close_open("Not run: the provider stopped the reply.");
        return "Refusal";
    }
    if (reply.finish == FINISH_LENGTH) {
        bool again = conversation.open_call && ++turn->cut_off < CUT_OFF_LIMIT;
        call_close_open("Not run: the reply reached the output limit. Send smaller calls.");
        return again ? NULL : "MaxTokens";
    }
    turn->cut_off = 0;
    if (!useful)
        agent_warn("the model ended its turn without an answer");
    if (conversation.open_call == NULL)
        return aside_submit() || goal_continue() || notice_hold() || begin_check(turn) ? NULL
                                                                                       : "EndTurn";
    call_run_open();
    return NULL;
}

static const char *converse(struct turn *turn) {
    call_close_interrupted();
    skill_begin_turn(command_may_be(&agent.prompt));
    if (agent.prompt.len > 0) {
        const char *stop = command_take_prompt(&agent.prompt, &turn->fault);
        if (stop)
            return stop;
        buf_free(&agent.prompt);
    } else if (subagent_take_task() || notice_wake()) {
        /* The model answers its task, or the news. */
    } else if (conversation.len == 0) {
        fault_set(&turn->fault, FAULT_FINAL, "the prompt was lost; send it again");
        return "Error";
    } else if (item_is(conversation.item[conversation.len - 1], "reply") ||
        cJSON_IsTrue(json_get(conversation.item[conversation.len - 1], "manual"))) {
        return "EndTurn";
    }

    int64_t limit = pairs_num(&agent.setup, "max-turns", 0);
    while (!agent.cancelled) {
        if (limit > 0 && turn->rounds >= limit)
            return "MaxTurns";
        if (!goal_charge())
            return "GoalBudget";
        if (agent.wants_models)
            catalog_report();
        const char *stop = run_round(turn);
        if (stop)
            return stop;
    }
    return "Cancelled";
}

static void describe_spend(const struct turn *turn, struct strv *pairs) {
    pairs_add(pairs, "model", model.id);
    pairs_add(pairs, "request_id", turn->request_id);
    pairs_add_num(pairs, "rounds", turn->rounds);
    pairs_add_num(pairs, "input_tokens", turn->spent.fresh);
    pairs_add_num(pairs, "cache_read_tokens", turn->spent.cached);
    pairs_add_num(pairs, "output_tokens", turn->spent.output);
    pairs_add_num(pairs, "reasoning_tokens", turn->spent.reasoning);
    if (turn->estimated)
        pairs_add_num(pairs, "estimated", 1);
    if (turn->spent.priced)
        pairs_add_num(pairs, "cost_ticks", turn->spent.cost_ticks);
    if (turn->spent.priced && turn->priced_rounds < turn->rounds)
        pairs_add_num(pairs, "cost_is_partial", 1);
}

void turn_run(void) {
    struct turn turn = { 0 };
    AUTO_STRV struct strv spend = { 0 };
    notice_begin_turn();
    const char *stop = converse(&turn);
    notice_end_turn(stop);
    goal_end_turn();
    memory_end_turn();
    usage_add(&turn.spent, &infer_side_usage);
    infer_side_usage = (struct usage){ 0 };
    describe_spend(&turn, &spend);
    skill_end_turn();
    subagent_end_turn(stop, streq(stop, "Error") ? turn.fault.message : NULL, &spend);
    buf_free(&agent.prompt);
    aside_drop();
    agent.in_turn = agent.cancelled = false;
    chan_send(agent.supervisor, AGENT_TURN_END, TEXT(stop),
        TEXT(streq(stop, "Error") ? turn.fault.message : NULL), LIST(&spend));
    fault_clear(&turn.fault);
    free(turn.request_id);
}
