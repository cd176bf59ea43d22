#include "ui/hub/summary.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "lib/json.h"
#include "ui/hub/client.h"
#include "ui/hub/hub.h"
#include "ui/hub/turn.h"

#define LINE_LIMIT 200
#define EXCERPT_LIMIT 600

static struct {
    char *title, *activity, *question, *request;
    struct buf answer;
    bool spoken, failed, answering;
    size_t tasks;
    const char *state;
    int64_t changed_at;
    char *published;
} summary;

static void set_line(char **slot, const char *text) {
    text += strspn(text, " \t\n");
    size_t len = MIN(strcspn(text, "\n"), LINE_LIMIT);
    while (len > 0 && (text[len] & 0xc0) == 0x80)
        len--;
    free(*slot);
    *slot = xstrndup(text, len);
}

static const char *state(void) {
    if (summary.question)
        return "needs-input";
    if (hub.status.len == 0)
        return "starting";
    return turn_is_running() || summary.tasks ? "working" : summary.failed ? "failed" : "idle";
}

static void describe(struct strv *row) {
    const char *cwd = pairs_get(&hub.status, "cwd");
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!streq(summary.state, state()))
        summary.changed_at = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    summary.state = state();
    pairs_add_num(row, "key", getpid());
    pairs_add(row, "session", pairs_get(&hub.status, "session"));
    pairs_add(row, "cwd", cwd ? cwd : pairs_get(&hub.flags, "directory"));
    pairs_add(row, "directory", pairs_get(&hub.flags, "directory"));
    pairs_add(row, "title", summary.title);
    pairs_add(row, "state", summary.state);
    if (summary.question)
        pairs_add(row, "activity", summary.question);
    else
        pairs_add(row, "activity",
            summary.tasks && !turn_is_running() ? "Background tasks" : summary.activity);
    pairs_add_num(row, "clients", client_count());
    pairs_add(row, "model", pairs_get(&hub.status, "model"));
    pairs_add(row, "mode", pairs_get(&hub.status, "mode"));
    pairs_add_num(row, "time", summary.changed_at);
}

void summary_publish(void) {
    AUTO_STRV struct strv row = { 0 };
    describe(&row);
    AUTO_FREE char *whole = strv_join(&row, "\n");
    if (hub.ended || streq(whole, summary.published))
        return;
    xreplace(&summary.published, whole);
    chan_send(hub.leader, HUB_SUMMARY, LIST(&row));
}

void summary_withdraw(void) {
    AUTO_STRV struct strv row = { 0 };
    pairs_add_num(&row, "key", getpid());
    chan_send(hub.leader, HUB_SUMMARY, LIST(&row));
}

void summary_show(struct chan *chan) {
    AUTO_STRV struct strv row = { 0 };
    const char *end =
        buf_text(&summary.answer) + summary.answer.len - MIN(summary.answer.len, EXCERPT_LIMIT);
    while ((*end & 0xc0) == 0x80)
        end++;
    describe(&row);
    pairs_add(&row, "excerpt", summary.question ? summary.request : end);
    chan_send(chan, SUP_ROW, TEXT("sessions"), LIST(&row));
}

bool summary_has_history(void) {
    return summary.spoken || summary.title;
}

/* Returns whether the line has changed. */
static bool observe_update(const cJSON *update) {
    const char *kind = json_text(update, "sessionUpdate"),
               *text = json_text(json_get(update, "content"), "text");
    bool answering = streq(kind, "agent_message_chunk");
    if (answering && !summary.answering)
        buf_truncate(&summary.answer, 0);
    if (answering)
        buf_puts(&summary.answer, text);
    if (summary.answer.len > (size_t)EXCERPT_LIMIT * 2)
        buf_consume(&summary.answer, summary.answer.len - EXCERPT_LIMIT);
    summary.answering = answering;
    if (streq(kind, "user_message_chunk") && *text && summary.title == NULL) {
        set_line(&summary.title, text);
        return true;
    }
    const char *activity = answering         ? "Writing"
        : streq(kind, "agent_thought_chunk") ? "Thinking"
                                             : NULL;
    /* Between turns, it is the journal that goes by. */
    if (activity == NULL || !turn_is_running() || streq(activity, summary.activity))
        return false;
    xreplace(&summary.activity, activity);
    return true;
}

void summary_observe(const struct msg *msg, const cJSON *update) {
    if (msg->type == SUP_CALL_STARTED) {
        AUTO_FREE char *line = xasprintf("Running: %.*s", LINE_LIMIT, msg->field[2].bytes.data);
        set_line(&summary.activity, line);
    } else if (msg->type == SUP_TURN_END) {
        summary.failed = msg->field[1].bytes.len > 0;
        set_line(&summary.activity, msg->field[1].bytes.data);
    } else if (update == NULL || !observe_update(update)) {
        return;
    }
    summary_publish();
}

void summary_note_turn(void) {
    summary.spoken = true;
    xreplace(&summary.activity, NULL);
    summary_publish();
}

void summary_note_tasks(size_t running) {
    if (summary.tasks == running)
        return;
    summary.tasks = running;
    summary_publish();
}

void summary_note_question(const char *title, struct bytes request) {
    xreplace(&summary.question, NULL);
    if (title)
        set_line(&summary.question, title);
    free(summary.request);
    summary.request = xstrndup(request.data, EXCERPT_LIMIT);
    summary_publish();
}

void summary_note_title(struct bytes saved) {
    AUTO_JSON cJSON *file = json_parse(saved.data, saved.len, NULL);
    if (json_string(file, "title"))
        set_line(&summary.title, json_string(file, "title"));
    summary_publish();
}
