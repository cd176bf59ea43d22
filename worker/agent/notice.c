#include "worker/agent/notice.h"

#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/aside.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/emit.h"
#include "worker/agent/reminder.h"
#include "worker/agent/schedule.h"
#include "worker/agent/task.h"
#include "worker/agent/toolbox.h"

/* Of a command that has ended, the model is sent this much unasked. */
#define TAIL_LIMIT 2000
#define ANSWER_LIMIT 20000

static void ask_to_wake(bool pending) {
    static bool asked;
    AUTO_BUF struct buf update = { 0 };
    if (pending == asked)
        return;
    asked = pending;
    emit(&update,
        pending ? "{'sessionUpdate':'_wake','pending':true}"
                : "{'sessionUpdate':'_wake','pending':false}");
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW), BUF(&update));
}

/* A note after which what the model has said counts as an answer of its own. */
static void show_waiting(const char *text) {
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'_note','text':%s,'waiting':true}", text);
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW), BUF(&update));
}

static bool any_task(bool (*holds)(const struct task *task)) {
    TASK_EACH (task)
        if (holds(task))
            return true;
    return false;
}

static bool is_urgent(const struct task *task) {
    return task->urgent;
}

static bool has_ended_unheard(const struct task *task) {
    return task->urgent && !task_is_running(task);
}

static void show_news(struct task *task) {
    AUTO_FREE char *title = task_title(task), *status = task_status(task);
    if (task->events.len > 0)
        display_note("%s:%c%.*s", title,
            strchr(task->events.data, '\n') == strrchr(task->events.data, '\n') ? ' ' : '\n',
            (int)task->events.len - 1, task->events.data);
    if (!task_is_running(task) && !task->shown)
        display_note("%s.", status);
    task->shown = !task_is_running(task);
}

static const char *tail_of(const struct buf *text, size_t limit) {
    const char *tail = buf_text(text) + text->len - MIN(text->len, limit);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return tail;
}

static void describe_end(const struct task *task, struct buf *news) {
    AUTO_FREE char *status = task_status(task);
    const char *whole = buf_text(&task->output), *last_line = strrchr(whole, '\n');
    const char *text =
        tail_of(&task->output, task_is(task, "subagent") ? ANSWER_LIMIT : TAIL_LIMIT);
    /* Its lines were sent as they came, and the last of the result says what went wrong. */
    if (task_is(task, "monitor"))
        text = !streq(pairs_get(&task->facts, "outcome"), "failed") ? ""
            : last_line                                             ? last_line + 1
                                                                    : whole;
    buf_printf(news, "%s.%s\n", status,
        *text == '\0'                                   ? ""
            : text == whole || task_is(task, "monitor") ? " Its output:"
                                                        : " The end of its output:");
    reminder_quote(news, text);
}

static void describe_news(struct task *task, struct buf *news) {
    AUTO_FREE char *title = task_title(task);
    if (task->events.len > 0) {
        buf_printf(news, "%s printed%s:\n", title,
            task->events_dropped ? ", after lines that were dropped" : "");
        reminder_quote(news, task->events.data);
    }
    if (!task_is_running(task) && !task->told)
        describe_end(task, news);
    buf_free(&task->events);
    task->urgent = task->events_dropped = false;
    task->told = !task_is_running(task);
}

/* The state tasks names those that the model takes to be running. A resumed session has none. */
static void describe_lost(struct buf *news) {
    AUTO_STRV struct strv believed = { 0 };
    strv_split(&believed, conversation_state("tasks"), " ");
    STRV_EACH (name, &believed)
        if (task_find(name) == NULL)
            buf_printf(news, "Task %s is no longer running, and its output is gone.\n", name);
}

static void describe_running_after_compaction(struct buf *news) {
    static unsigned revision;
    if (revision == conversation.revision || !item_is(conversation.item[0], "compaction"))
        return;
    revision = conversation.revision;
    TASK_EACH (task) {
        AUTO_FREE char *status = task_status(task);
        if (task_is_running(task))
            buf_printf(news, "%s.\n", status);
    }
}

static void save_running(void) {
    AUTO_BUF struct buf names = { 0 };
    TASK_EACH (task)
        if (!task->told)
            buf_printf(&names, "t%jd ", task->id);
    conversation_set_state("tasks", buf_text(&names));
}

void notice_submit(void) {
    AUTO_BUF struct buf news = { 0 };
    describe_lost(&news);
    if (conversation.len > 0)
        describe_running_after_compaction(&news);
    TASK_EACH (task) {
        show_news(task);
        describe_news(task, &news);
    }
    if (news.len > 0) {
        buf_puts(&news, "This is news of your background tasks, not a message from the user.");
        reminder_add(news.data);
    }
    save_running();
}

int64_t notice_idle(void) {
    int64_t left = schedule_left_ms();
    TASK_EACH (task)
        if (!task_is_running(task) && !task->shown && task->events.len == 0)
            show_news(task);
    ask_to_wake(left == 0 || any_task(is_urgent));
    return left > 0 ? left : -1;
}

void notice_begin_turn(void) {
    ask_to_wake(false);
    schedule_note_turn(agent.prompt.len > 0);
}

bool notice_wake(void) {
    bool urgent = any_task(is_urgent);
    schedule_note_turn(false);
    notice_submit();
    return schedule_fire() || urgent;
}

bool notice_hold(void) {
    if (toolbox_is_attended())
        return false;
    for (bool first = true; !agent.cancelled; first = false) {
        int64_t left = schedule_left_ms();
        if (left < 0 && !any_task(task_holds_run) && !any_task(has_ended_unheard))
            return false;
        if (left == 0 || any_task(is_urgent))
            return notice_wake();
        if (first && left < 0)
            display_note("Waiting for background tasks.");
        else if (first)
            show_waiting("Waiting for the next scheduled prompt.");
        agent_wait(left);
    }
    return true;
}

bool notice_await(int64_t timeout_ms) {
    int64_t deadline = monotonic_ms() + timeout_ms;
    for (bool first = true; !agent.cancelled && !aside_is_waiting() && !any_task(is_urgent);
         first = false) {
        int64_t left = deadline - monotonic_ms();
        if (left <= 0 || !any_task(task_is_running))
            return false;
        if (first)
            display_note("Waiting for background tasks.");
        agent_wait(left);
    }
    return true;
}

void notice_end_turn(const char *stop) {
    TASK_EACH (task) {
        AUTO_FREE char *title = task_title(task);
        /* The person who cancels a turn wants quiet, so old news waits for the next. */
        task->urgent &= streq(stop, "EndTurn");
        if (task_is_running(task) && !toolbox_is_attended())
            agent_warn("%s is still running, and ends with kigi", title);
    }
    save_running();
}
