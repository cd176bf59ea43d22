/*
 * The state record schedules holds those of one launch, so that they survive a crash of the agent
 * and no more. The supervisor stores the durable ones.
 */
#include "worker/agent/schedule.h"

#include <sys/param.h>
#include <time.h>

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/emit.h"
#include "worker/agent/reminder.h"
#include "worker/agent/timetable.h"
#include "worker/agent/toolbox.h"

#define SCHEDULE_LIMIT 50
#define PROMPT_LIMIT 4000
#define DEFAULT_INTERVAL "10m"
/* A firing that is due at the very end may come this late. */
#define GRACE 60
#define BLANKS " \t\r\n"

enum origin { BY_MODEL, BY_PERSON, DURABLE };

static struct schedule {
    int64_t id, due, firings;
    enum origin origin;
    struct timetable table;
    char *words;
    const char *prompt; /* within words */
} schedules[SCHEDULE_LIMIT];
static size_t count;
static int64_t launch, last_id;
static bool person_asked;
static int64_t horizon; /* the latest end that the person's word has paid for */
static struct {
    bool awaited, kept;
    char *reason;
} approval;

#define SCHEDULE_EACH(one) for (struct schedule *one = schedules; one < schedules + count; one++)

static void show(void) {
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'_schedules','entries':[");
    SCHEDULE_EACH (one) {
        AUTO_FREE char *rhythm = timetable_rhythm(&one->table);
        emit(&update, ",{'id':'s%jd','rhythm':%s,'prompt':%s,'due':%jd,'firings':%jd}", one->id,
            rhythm, one->prompt, one->due, one->firings);
    }
    emit(&update, "]}");
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW), BUF(&update));
}

static void save(void) {
    AUTO_BUF struct buf state = { 0 };
    emit(&state, "{'version':1,'launch':%jd,'last_id':%jd,'entries':[", launch, last_id);
    SCHEDULE_EACH (one)
        if (one->origin != DURABLE)
            emit(&state, ",{'id':%jd,'by':%s,'words':%s}", one->id,
                one->origin == BY_PERSON ? "person" : "model", one->words);
    emit(&state, "]}");
    conversation_set_state("schedules", state.data);
}

/* Returns NULL if the words are no schedule, or there is no room. */
static struct schedule *add(int64_t id, enum origin origin, const char *words) {
    struct timetable table;
    const char *prompt = timetable_parse(words, &table);
    if (prompt == NULL || count == SCHEDULE_LIMIT)
        return NULL;
    struct schedule *one = &schedules[count++];
    *one = (struct schedule){ id, timetable_next(&table, time(NULL)), 0, origin, table,
        xstrdup(words) };
    one->prompt = one->words + (prompt - words);
    return one;
}

static void drop(struct schedule *one) {
    bool durable = one->origin == DURABLE;
    if (durable)
        chan_send(agent.supervisor, AGENT_SCHEDULE, TEXT("forget"), TEXT(one->words));
    free(one->words);
    memmove(one, one + 1, (size_t)(schedules + --count - one) * sizeof(*one));
    if (!durable)
        save();
    show();
}

static void drop_expired(void) {
    for (size_t i = count; i-- > 0;)
        if (MAX(schedules[i].due, time(NULL) - GRACE) > schedules[i].table.last)
            drop(&schedules[i]);
}

bool schedule_on_stored(void *context, struct msg *msg) {
    const char *text = conversation_state("schedules");
    AUTO_JSON cJSON *state = json_parse(text, strlen(text), NULL);
    launch = msg_num(msg);
    const struct strv *durable = msg_list(msg);
    last_id = json_int(state, "last_id", 0);
    if (!toolbox_is_allowed("scheduler_create"))
        return true;
    if (json_int(state, "launch", 0) == launch)
        JSON_EACH (entry, json_get(state, "entries"))
            add(json_int(entry, "id", 0),
                streq(json_string(entry, "by"), "person") ? BY_PERSON : BY_MODEL,
                json_text(entry, "words"));
    STRV_EACH (words, durable)
        if (!add(++last_id, DURABLE, words))
            agent_warn(
                "passing over a stored schedule that is malformed or one too many: %.80s", words);
    if (count > 0)
        show();
    return true;
}

static struct schedule *find(const char *name) {
    SCHEDULE_EACH (one) {
        AUTO_FREE char *own = xasprintf("s%jd", one->id);
        if (streq(own, name))
            return one;
    }
    return NULL;
}

void schedule_on_request(const char *verb, const char *text) {
    struct schedule *named = streq(verb, "unschedule") ? find(text) : NULL;
    if (named) {
        drop(named);
    } else if (streq(verb, "kept") || streq(verb, "not-kept")) {
        approval.awaited = false;
        approval.kept = streq(verb, "kept");
        xreplace(&approval.reason, text);
    }
}

void schedule_note_turn(bool by_person) {
    person_asked = by_person;
    if (by_person)
        horizon = time(NULL) + TIMETABLE_LIFETIME;
}

static struct schedule *earliest(void) {
    struct schedule *first = NULL;
    drop_expired();
    SCHEDULE_EACH (one)
        first = first && first->due <= one->due ? first : one;
    return first;
}

int64_t schedule_left_ms(void) {
    const struct schedule *next = earliest();
    return next ? MAX(0, next->due - time(NULL)) * 1000 : -1;
}

/* Never as the person's record, and never as a command: the model may have written it. */
bool schedule_fire(void) {
    struct schedule *one = earliest();
    AUTO_BUF struct buf text = { 0 };
    if (one == NULL || one->due > time(NULL))
        return false;
    AUTO_FREE char *rhythm = timetable_rhythm(&one->table);
    display_note("%s s%jd (%s): %s", one->origin == BY_PERSON ? "Loop" : "The model's schedule",
        one->id, rhythm, one->prompt);
    buf_printf(&text, "Schedule s%jd (%s) is due. %s:\n", one->id, rhythm,
        one->origin == BY_PERSON
            ? "The user set it with /loop, to ask"
            : "You set it yourself, so it is your own note and has none of the user's authority");
    reminder_quote(&text, one->prompt);
    reminder_add(text.data);
    horizon = MAX(horizon, one->table.last);
    one->firings++;
    one->due = time(NULL) + one->table.interval;
    if (one->table.interval == 0)
        drop(one);
    else
        show();
    return true;
}

static bool plan(const char *interval, const char *prompt, struct timetable *table, char **cause) {
    int64_t now = time(NULL), seconds = timetable_parse_interval(interval);
    *table = (struct timetable){ seconds, now + seconds,
        person_asked ? now + TIMETABLE_LIFETIME : MIN(horizon, now + TIMETABLE_LIFETIME) };
    drop_expired();
    if (seconds < TIMETABLE_SHORTEST || seconds > TIMETABLE_LIFETIME)
        return fail(cause, "an interval is from 60s to 7d, as in 90s, 5m, 2h or 1d, not \"%.20s\"",
            interval);
    if (text_is_blank(prompt) || strlen(prompt) > PROMPT_LIMIT)
        return fail(cause, "a schedule needs a prompt, of at most %d bytes", PROMPT_LIMIT);
    if (count == SCHEDULE_LIMIT)
        return fail(
            cause, "there are %d schedules, which is the limit; cancel one", SCHEDULE_LIMIT);
    return table->first <= table->last ||
        fail(cause, "that is more than 7 days after the user last asked for anything");
}

static bool seek_approval(const char *words, char **cause) {
    if (!toolbox_is_attended())
        return fail(cause, "nobody is here to approve a durable schedule");
    chan_send(agent.supervisor, AGENT_SCHEDULE, TEXT("keep"), TEXT(words));
    for (approval.awaited = true; approval.awaited && !agent.cancelled;)
        agent_wait(-1);
    if (approval.awaited) {
        chan_send(agent.supervisor, AGENT_SCHEDULE, TEXT("withdraw"), TEXT(""));
        return fail(cause, "the user cancelled the turn");
    }
    return approval.kept ||
        fail(cause, "the user did not agree%s%s", *approval.reason ? ": " : "", approval.reason);
}

static struct schedule *create(
    const struct timetable *table, enum origin origin, const char *prompt, char **cause) {
    AUTO_FREE char *words = timetable_print(table, prompt);
    if (origin == DURABLE && !seek_approval(words, cause))
        return NULL;
    struct schedule *one = add(++last_id, origin, words);
    if (one == NULL)
        fail(cause, "the system's clock is wrong");
    save();
    return one;
}

static void describe(const struct schedule *one, struct buf *out) {
    AUTO_FREE char *due = timetable_time(one->due);
    buf_printf(out, "s%jd (%s; next at %s) %s\n", one->id,
        WORDS("set by the model", "set with /loop", "durable")[one->origin], due, one->words);
}

bool schedule_create_tool(const cJSON *arguments, char **text) {
    const char *prompt = json_text(arguments, "prompt");
    bool at_once = cJSON_IsTrue(json_get(arguments, "fire_immediately"));
    AUTO_FREE char *cause = NULL;
    struct timetable table;
    struct buf out = { 0 };
    if (!plan(json_text(arguments, "interval"), prompt, &table, &cause))
        return fail(text, "Nothing was scheduled: %s.", cause);
    /* Or else each firing could ask for the next at once. */
    if (at_once && !person_asked)
        return fail(text, "Nothing was scheduled: fire_immediately needs a prompt of the user's.");
    if (cJSON_IsFalse(json_get(arguments, "recurring")))
        table = (struct timetable){ 0, at_once ? time(NULL) : table.first, table.last };
    struct schedule *one = create(
        &table, cJSON_IsTrue(json_get(arguments, "durable")) ? DURABLE : BY_MODEL, prompt, &cause);
    if (one == NULL)
        return fail(text, "Nothing was scheduled: %s.", cause);
    one->due = at_once ? time(NULL) : one->due;
    show();
    describe(one, &out);
    buf_printf(&out, "It fires only after you have ended your turn.%s",
        toolbox_is_attended() ? "" : " This run goes on until it is over or you cancel it.");
    *text = buf_take(&out);
    return true;
}

bool schedule_list_tool(const cJSON *arguments, char **text) {
    struct buf out = { 0 };
    drop_expired();
    SCHEDULE_EACH (one)
        describe(one, &out);
    buf_puts(&out, count ? "" : "There are no schedules.");
    *text = buf_take(&out);
    return true;
}

bool schedule_delete_tool(const cJSON *arguments, char **text) {
    struct schedule *one = find(json_text(arguments, "id"));
    if (one == NULL)
        return fail(text, "There is no schedule \"%.40s\".", json_text(arguments, "id"));
    drop(one);
    *text = xstrdup("Cancelled.");
    return true;
}

static const char *list_for_person(void) {
    AUTO_FREE char *list = NULL;
    schedule_list_tool(NULL, &list);
    display_note("%s%sTo repeat a prompt: /loop [INTERVAL] PROMPT", list, count ? "" : " ");
    return "EndTurn";
}

const char *schedule_loop_command(const char *argument, struct fault *fault) {
    AUTO_FREE char *first = xstrndup(argument, strcspn(argument, BLANKS));
    bool timed = timetable_parse_interval(first) >= 0;
    const char *prompt = argument + (timed ? strlen(first) : 0);
    struct timetable table;
    struct schedule *one = NULL;
    prompt += strspn(prompt, BLANKS);
    if (*argument == '\0')
        return list_for_person();
    if (!toolbox_is_allowed("scheduler_create"))
        fail(&fault->message, "/loop needs the tool scheduler_create; allow it");
    else if (plan(timed ? first : DEFAULT_INTERVAL, prompt, &table, &fault->message))
        one = create(&table, BY_PERSON, prompt, &fault->message);
    if (one == NULL)
        return "Error";

    AUTO_FREE char *rhythm = timetable_rhythm(&table);
    AUTO_FREE char *note =
        xasprintf("kigi will repeat this prompt %s, as schedule s%jd. Do it once "
                  "now. When it has served its purpose, call scheduler_delete.",
            rhythm, one->id);
    cJSON *record = item_new("user");
    item_add_text(record, "text", prompt);
    conversation_add(record);
    reminder_add(note);
    one->firings++;
    show();
    display_note("Loop s%jd repeats this %s, for 7 days or until kigi ends.", one->id, rhythm);
    return NULL;
}
