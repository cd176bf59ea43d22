#include "worker/tools/shell_task.h"

#include <sys/param.h>

/* Reports are at least this far apart, and each holds at most so much of the latest output. */
#define REPORT_INTERVAL_MS 200
#define REPORT_LIMIT (64U << 10)
#define EVENT_LIMIT 500U

void shell_task_detach(struct shell_task *task) {
    struct output *output = task->output;
    struct call *call = output->call;
    AUTO_STRV struct strv facts = { 0 };
    pairs_add(&facts, "kind", task->is_monitor ? "monitor" : "command");
    pairs_add(&facts, "subject", call_text(call, "command"));
    pairs_add(&facts, "description", pairs_get(&call->arguments, "description"));
    pairs_add(&facts, "persistent", call_flag(call, "persistent") ? "true" : NULL);
    pairs_add(&facts, "file", output_save(output));
    pairs_add(&facts, "moved", call->moved ? "true" : NULL);
    chan_send(call->chan, JOB_DETACHED, LIST(&facts));
    output->rolls = task->process->is_task = true;
    output_add_latest(output, &task->unsent);
    shell_task_flush(task, false);
}

/* A line costs time, and a monitor may be only so far in debt. */
static void end_event(struct shell_task *task) {
    int64_t now = monotonic_ms();
    if (has_suffix(buf_text(&task->line), "\r"))
        buf_truncate(&task->line, task->line.len - 1);
    if (strspn(buf_text(&task->line), " \t\r") < task->line.len) {
        task->paid_until = MAX(task->paid_until, now) + MONITOR_LINE_INTERVAL_MS;
        task->flooded |=
            task->paid_until - now > (int64_t)MONITOR_BURST_LINES * MONITOR_LINE_INTERVAL_MS;
        if (!task->flooded) {
            buf_add(&task->unsent, task->line.data, MIN(task->line.len, EVENT_LIMIT));
            buf_puts(&task->unsent, task->line.len > EVENT_LIMIT ? "…\n" : "\n");
        }
    }
    buf_truncate(&task->line, 0);
}

static void add_events(struct shell_task *task, const char *data, size_t len) {
    for (size_t at = 0; at < len && !task->flooded; at++)
        if (data[at] == '\n')
            end_event(task);
        else if (task->line.len <= EVENT_LIMIT)
            buf_putc(&task->line, data[at]);
}

bool shell_task_add(struct shell_task *task, const char *data, size_t len) {
    if (task->is_monitor)
        add_events(task, data, len);
    else
        buf_add(&task->unsent, data, len);
    if (task->unsent.len > REPORT_LIMIT)
        buf_consume(&task->unsent, task->unsent.len - REPORT_LIMIT);
    if (monotonic_ms() - task->last_sent >= REPORT_INTERVAL_MS)
        shell_task_flush(task, false);
    else
        task->process->wake_at = task->last_sent + REPORT_INTERVAL_MS;
    return !task->flooded;
}

void shell_task_flush(struct shell_task *task, bool last) {
    AUTO_STRV struct strv facts = { 0 };
    AUTO_BUF struct buf text = { 0 };
    if (last)
        end_event(task);
    if (task->unsent.len == 0)
        return;
    pairs_add_num(&facts, "lines", (int64_t)task->lines);
    output_add_text(&text, task->unsent.data, task->unsent.len);
    chan_send(task->output->call->chan, JOB_PROGRESS, BUF(&text), LIST(&facts));
    buf_truncate(&task->unsent, 0);
    task->last_sent = monotonic_ms();
}
