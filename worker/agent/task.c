#include "worker/agent/task.h"

#include <ctype.h>
#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/toolbox.h"

#define RUNNING_LIMIT 32
#define ENDED_LIMIT 100
#define OUTPUT_LIMIT 20000
#define EVENTS_LIMIT 16000
#define LABEL_LIMIT 80
#define WAIT_LIMIT 20
#define DEFAULT_WAIT_MS 30000
#define LONGEST_WAIT_MS 3600000
#define KILL_WAIT_MS 10000

static struct task *tasks; /* oldest first */

struct task *task_first(void) {
    return tasks;
}

static struct task *find_by_id(int64_t id) {
    TASK_EACH (task)
        if (task->id == id)
            return task;
    return NULL;
}

struct task *task_find(const char *name) {
    char *end = NULL;
    int64_t id = strtoll(name + (*name == 't'), &end, 10);
    return *end ? NULL : find_by_id(id);
}

bool task_is(const struct task *task, const char *kind) {
    return streq(pairs_get(&task->facts, "kind"), kind);
}

bool task_is_running(const struct task *task) {
    return pairs_get(&task->facts, "outcome") == NULL;
}

bool task_holds_run(const struct task *task) {
    return task_is_running(task) && !task_is(task, "command") &&
        !pairs_get(&task->facts, "persistent");
}

static void forget_oldest(void) {
    size_t ended = 0;
    TASK_EACH (task)
        ended += task->told;
    if (ended <= ENDED_LIMIT)
        return;
    struct task **link = &tasks;
    while (*link && !(*link)->told)
        link = &(*link)->next;
    struct task *oldest = *link;
    if (oldest == NULL)
        return;
    *link = oldest->next;
    strv_free(&oldest->facts);
    buf_free(&oldest->output);
    buf_free(&oldest->events);
    free(oldest);
}

static struct task *add_task(int64_t id) {
    struct task **link = &tasks;
    while (*link)
        link = &(*link)->next;
    *link = xcalloc(1, sizeof(**link));
    (*link)->id = id;
    return *link;
}

/* Appends text, and keeps the last limit bytes. Returns whether any were dropped. */
static bool add_latest(struct buf *kept, const char *text, size_t limit) {
    buf_puts(kept, text);
    size_t excess = kept->len > limit ? kept->len - limit : 0;
    while (excess > 0 && (kept->data[excess] & 0xc0) == 0x80)
        excess++;
    buf_consume(kept, excess);
    return excess > 0;
}

static void note_output(struct task *task, const char *text) {
    task->clipped |= add_latest(&task->output, text, OUTPUT_LIMIT);
    if (task_is(task, "monitor")) {
        task->events_dropped |= add_latest(&task->events, text, EVENTS_LIMIT);
        task->urgent = true;
    }
}

/* Whoever stopped a task knows of it, and does not want the model to start it again unasked. */
static void note_end(struct task *task, const char *result) {
    task->urgent = word_index(WORDS("done", "failed"), pairs_text(&task->facts, "outcome")) >= 0;
    if (*result == '\0')
        return;
    buf_free(&task->output);
    buf_puts(&task->output, result);
    task->clipped = false;
}

bool task_on_message(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *event = msg_text(msg);
    const struct strv *facts = msg_list(msg);
    AUTO_FREE char *text = conversation_clean(msg_bytes(msg));
    struct task *task = find_by_id(id);
    task = task ? task : add_task(id);
    PAIRS_EACH (name, value, facts)
        pairs_set(&task->facts, name, value);
    if (streq(event, "output"))
        note_output(task, text);
    else if (streq(event, "ended"))
        note_end(task, text);
    agent.abandoned |= agent.in_background && task->urgent;
    return true;
}

char *task_title(const struct task *task) {
    const char *kind = pairs_text(&task->facts, "kind");
    const char *label = pairs_text(&task->facts, "description");
    label = text_is_blank(label) ? pairs_text(&task->facts, "subject") : label;
    size_t len = MIN(strcspn(label, "\r\n"), LABEL_LIMIT);
    while (len > 0 && (label[len] & 0xc0) == 0x80)
        len--;
    return xasprintf("%c%s t%jd (%.*s%s)", *kind ? toupper(*kind) : 'T', *kind ? kind + 1 : "ask",
        task->id, (int)len, label, text_is_blank(label + len) ? "" : "…");
}

char *task_status(const struct task *task) {
    AUTO_FREE char *title = task_title(task);
    const char *outcome = pairs_get(&task->facts, "outcome");
    if (streq(outcome, "stopped"))
        return xasprintf("%s was stopped %s", title, pairs_text(&task->facts, "reason"));
    return xasprintf("%s %s", title,
        outcome == NULL                ? "is running"
            : streq(outcome, "done")   ? "finished"
            : streq(outcome, "failed") ? "failed"
                                       : "was interrupted");
}

bool task_has_room(const char *tool, const cJSON *arguments, char **cause) {
    size_t running = 0;
    forget_oldest();
    TASK_EACH (task)
        running += task_is_running(task);
    return running < RUNNING_LIMIT ||
        !(streq(tool, "monitor") || cJSON_IsTrue(json_get(arguments, "background"))) ||
        fail(cause, "%d tasks are running, which is the limit; stop one first", RUNNING_LIMIT);
}

void task_explain(int64_t call, cJSON *result) {
    const struct task *task = find_by_id(call);
    AUTO_BUF struct buf text = { 0 };
    if (task == NULL)
        return;
    if (pairs_get(&task->facts, "moved"))
        buf_puts(&text, "The user moved it there; do not wait for it unless you must. ");
    buf_printf(&text, "task_id: t%jd\n", call);
    if (pairs_get(&task->facts, "file"))
        buf_printf(&text, "Output goes to %s\n", pairs_text(&task->facts, "file"));
    buf_puts(&text,
        task_is(task, "monitor") ? "You will be sent its lines."
                                 : "You will be told when it ends.");
    if (!toolbox_is_attended() && task_holds_run(task))
        buf_puts(&text, " This run goes on until it ends or you stop it.");
    else if (!toolbox_is_attended())
        buf_puts(&text, " Your final answer stops it, so wait for it first if it must finish.");
    item_add_text(result, "text", text.data);
}

/* The model now knows all there is, so no notice need follow. */
static void report(struct task *task, size_t limit, struct buf *out) {
    AUTO_FREE char *status = task_status(task);
    AUTO_BUF struct buf output = { 0 };
    bool clipped = add_latest(&output, buf_text(&task->output), limit) || task->clipped;
    const char *file = pairs_get(&task->facts, "file");
    buf_printf(out, "%s%s.\n", out->len ? "\n\n" : "", status);
    if (clipped)
        buf_printf(out, "[Only the end of its output. %s%s]\n",
            file ? "More is in " : "Ask for this task alone to see more.", file ? file : "");
    buf_puts(out, output.len ? output.data : "[No output]");
    buf_free(&task->events);
    task->urgent = task->events_dropped = false;
    task->shown = task->told = !task_is_running(task);
}

static bool unknown(const char *name, char **text) {
    AUTO_BUF struct buf running = { 0 };
    TASK_EACH (task)
        if (task_is_running(task))
            buf_printf(&running, " t%jd", task->id);
    return fail(
        text, "There is no task \"%.40s\". Running:%s", name, running.len ? running.data : " none");
}

static void wait_for(struct task *const *list, size_t count, size_t enough, int64_t timeout_ms) {
    int64_t deadline = monotonic_ms() + MAX(0, MIN(timeout_ms, LONGEST_WAIT_MS));
    for (;;) {
        size_t ended = 0;
        for (size_t i = 0; i < count; i++)
            ended += !task_is_running(list[i]);
        int64_t left = deadline - monotonic_ms();
        if (ended >= enough || agent.cancelled || left <= 0)
            return;
        agent_wait(left);
    }
}

static bool wait_and_report(const struct strv *names, bool any, int64_t timeout_ms, char **text) {
    struct task *list[WAIT_LIMIT];
    struct buf out = { 0 };
    if (names->len == 0 || names->len > WAIT_LIMIT)
        return fail(text, "Give from 1 to %d task ids, as strings.", WAIT_LIMIT);
    for (size_t i = 0; i < names->len; i++)
        if ((list[i] = task_find(names->item[i])) == NULL)
            return unknown(names->item[i], text);
    wait_for(list, names->len, any ? 1 : names->len, timeout_ms);
    for (size_t i = 0; i < names->len; i++)
        report(list[i], names->len > 1 ? 2 * (size_t)OUTPUT_LIMIT / names->len : SIZE_MAX, &out);
    *text = buf_take(&out);
    return true;
}

bool task_output_tool(const cJSON *arguments, char **text) {
    AUTO_STRV struct strv names = { 0 };
    strv_add(&names, json_text(arguments, "task_id"));
    return wait_and_report(&names, true, json_int(arguments, "timeout_ms", 0), text);
}

bool task_wait_tool(const cJSON *arguments, char **text) {
    AUTO_STRV struct strv names = { 0 };
    json_strings(arguments, "task_ids", &names);
    return wait_and_report(&names, streq(json_string(arguments, "mode"), "wait_any"),
        json_int(arguments, "timeout_ms", DEFAULT_WAIT_MS), text);
}

bool task_kill_tool(const cJSON *arguments, char **text) {
    struct task *task = task_find(json_text(arguments, "task_id"));
    struct buf out = { 0 };
    if (task == NULL)
        return unknown(json_text(arguments, "task_id"), text);
    chan_send(agent.supervisor, AGENT_STOP_TASK, NUM(task->id));
    wait_for(&task, 1, 1, KILL_WAIT_MS);
    report(task, OUTPUT_LIMIT / 10, &out);
    *text = buf_take(&out);
    return !task_is_running(task);
}
