/* The goal is four state records: goal, goal_status, goal_budget and goal_spent. */
#include "worker/agent/goal.h"

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/notice.h"
#include "worker/agent/reminder.h"
#include "worker/agent/toolbox.h"

#define DEFAULT_BUDGET 1000000
#define BUDGET_LIMIT 1e12
#define OBJECTIVE_LIMIT 4000
#define IDLE_LIMIT 3
#define PATIENCE_MS 600000
#define BUDGET_FLAG "--budget"

static int64_t charged; /* of agent.tokens_spent */
static int64_t last_call;
static int idle_stops; /* in a row, with no call between them */

static int64_t count(const char *name) {
    return pairs_num(&conversation.state, name, 0);
}

static void set_count(const char *name, int64_t value) {
    AUTO_FREE char *text = xasprintf("%jd", value);
    conversation_set_state(name, text);
}

bool goal_is_active(void) {
    return streq(conversation_state("goal_status"), "active");
}

static void charge(void) {
    if (goal_is_active())
        set_count("goal_spent", count("goal_spent") + agent.tokens_spent - charged);
    charged = agent.tokens_spent;
}

static void set_status(const char *status) {
    charge();
    conversation_set_state("goal_status", status);
    /* update_goal comes and goes with it. */
    conversation.revision++;
    idle_stops = 0;
    last_call = conversation.last_call;
}

static char *progress(void) {
    if (*conversation_state("goal") == '\0')
        return xstrdup("There is no goal. Set one with /goal OBJECTIVE.");
    return xasprintf("Goal %s, %jd of %jd tokens spent: %s", conversation_state("goal_status"),
        count("goal_spent"), count("goal_budget"), conversation_state("goal"));
}

static void change(const char *status, const char *advice) {
    set_status(status);
    AUTO_FREE char *text = progress();
    display_note("%s%s%s", text, *advice ? "\n" : "", advice);
}

/* Takes "--budget N" out of the words. N may end in k or m. */
static bool take_budget(char *words, int64_t *budget, struct fault *fault) {
    char *flag = strstr(words, BUDGET_FLAG), *end = NULL;
    if (flag == NULL || (flag > words && flag[-1] != ' '))
        return true;
    const char *number = flag + strlen(BUDGET_FLAG);
    double value = strtod(number + (*number == '='), &end);
    /* An objective may be about a flag of that name. */
    if (flag > words && value == 0 && !has_prefix(words, "resume "))
        return true;
    if (*end && strchr("kKmM", *end))
        value *= strchr("kK", *end++) ? 1e3 : 1e6;
    if (!(value >= 1 && value <= BUDGET_LIMIT) || !strchr(" \t\n", *end))
        return fault_set(
            fault, FAULT_FINAL, BUDGET_FLAG " takes a number of tokens, such as 50000, 200k or 2m");
    *budget = (int64_t)value;
    end += strspn(end, " \t\n");
    memmove(flag - (flag > words && *end == '\0'), end, strlen(end) + 1);
    return true;
}

static bool may_begin(const char *objective, struct fault *fault) {
    if (!toolbox_is_allowed("update_goal"))
        return fault_set(fault, FAULT_FINAL, "/goal needs the tool update_goal; allow it");
    if (*objective == '\0')
        return fault_set(fault, FAULT_FINAL, "there is no goal; set one with /goal OBJECTIVE");
    return strlen(objective) <= OBJECTIVE_LIMIT ||
        fault_set(fault, FAULT_FINAL,
            "a goal is at most %d bytes; put the details in a file, and name it", OBJECTIVE_LIMIT);
}

static bool resume(int64_t budget, struct fault *fault) {
    if (!may_begin(conversation_state("goal"), fault))
        return false;
    if (budget == 0 && count("goal_spent") >= count("goal_budget"))
        return fault_set(fault, FAULT_FINAL,
            "the goal's budget is spent; give it more with /goal resume --budget TOKENS");
    if (budget > 0)
        set_count("goal_budget", count("goal_spent") + budget);
    reminder_add("The user wants you to go on with the goal.");
    return true;
}

static bool begin(const char *objective, int64_t budget, struct fault *fault) {
    if (!may_begin(objective, fault))
        return false;
    cJSON *record = item_new("user");
    item_add_text(record, "text", objective);
    conversation_add(record);
    conversation_set_state("goal", objective);
    set_count("goal_budget", budget ? budget : DEFAULT_BUDGET);
    set_count("goal_spent", 0);
    return true;
}

const char *goal_command(const char *argument, struct fault *fault) {
    AUTO_FREE char *words = xstrdup(argument);
    int64_t budget = 0;
    /* Or "/goal Pause" would set the model to work on that objective. */
    for (const char *const *verb = WORDS("status", "pause", "clear", "resume"); *verb; verb++)
        if (strcasecmp(words, *verb) == 0)
            xreplace(&words, *verb);
    if (word_index(WORDS("", "status", "pause", "clear"), words) >= 0) {
        if (goal_is_active())
            set_status("paused");
        if (streq(words, "clear"))
            conversation_set_state("goal", "");
        AUTO_FREE char *text = progress();
        display_chunk(false, text);
        display_flush();
        return "EndTurn";
    }
    if (!take_budget(words, &budget, fault) ||
        !(streq(words, "resume") ? resume(budget, fault) : begin(words, budget, fault)))
        return "Error";
    set_status("active");
    return NULL;
}

void goal_describe(struct buf *out) {
    if (goal_is_active())
        buf_printf(out,
            "The user has set a goal, and is not waiting to be "
            "asked:\n<goal>\n%s\n</goal>\n"
            "Work until it is met. Then check that against the real state of things, and "
            "call update_goal. Call it too if only the user can get you further.",
            conversation_state("goal"));
}

bool goal_update(const cJSON *arguments, char **text) {
    change(json_text(arguments, "status"), json_text(arguments, "reason"));
    *text = xstrdup("Noted. Now give the user your final answer.");
    return true;
}

bool goal_charge(void) {
    charge();
    if (!goal_is_active() || count("goal_spent") < count("goal_budget"))
        return true;
    change("out of budget", "Go on with /goal resume --budget TOKENS.");
    return false;
}

bool goal_continue(void) {
    idle_stops = conversation.last_call == last_call ? idle_stops + 1 : 0;
    last_call = conversation.last_call;
    /* A model that was sent back and still has nothing to do may be waiting for a build. */
    if (goal_is_active() && idle_stops == 1 && notice_await(PATIENCE_MS)) {
        idle_stops = 0;
        return true;
    }
    if (goal_is_active() && idle_stops >= IDLE_LIMIT)
        change("paused", "The model has stopped using its tools. Go on with /goal resume.");
    if (!goal_is_active())
        return false;
    charge();
    AUTO_FREE char *text = progress();
    display_note("%s", text);
    reminder_add("The goal still stands. Take its next step, or call update_goal.");
    return true;
}

void goal_end_turn(void) {
    if (goal_is_active())
        change("paused", "Go on with /goal resume.");
}
