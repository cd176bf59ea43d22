/* run_terminal_command and monitor. */
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/tools/blocked.h"
#include "worker/tools/output.h"
#include "worker/tools/process.h"
#include "worker/tools/shell_task.h"

#define DEFAULT_TIMEOUT_MS 120000
/* The kernel's limit on one argument. */
#define COMMAND_LIMIT (128U << 10)
#define ENDLESS_MIB 256U
#define ENDLESS_TASK_MIB 4096U
#define MONITOR_TIMEOUT_MS 3600000
/* After the first part, the person sees samples: nobody can read a flood. */
#define LIVE_IN_FULL (256U << 10)
#define LIVE_SAMPLE 2048U
#define LIVE_INTERVAL_MS 100

struct shell {
    struct output output;
    struct process process;
    struct shell_task task;
    bool in_background;
    bool live;
    int64_t last_shown;
};

static void show(struct shell *shell, const char *data, size_t len) {
    int64_t now = monotonic_ms();
    bool flood = shell->output.total > LIVE_IN_FULL;
    if (flood && now - shell->last_shown < LIVE_INTERVAL_MS)
        return;
    size_t shown = flood ? MIN(len, LIVE_SAMPLE) : len;
    shell->last_shown = now;
    chan_send(shell->output.call->chan, JOB_OUTPUT, BYTES(data + len - shown, shown));
}

static uint64_t endless_mib(const struct shell *shell) {
    return shell->process.is_task ? ENDLESS_TASK_MIB : ENDLESS_MIB;
}

static void on_wake(void *context) {
    struct shell *shell = context;
    struct call *call = shell->output.call;
    if (shell->process.is_task) {
        shell_task_flush(&shell->task, false);
    } else if (shell->in_background || call->moved) {
        if (!shell->in_background)
            shell->process.timeout_ms = INT64_MAX;
        shell_task_detach(&shell->task);
    }
}

static bool on_output(void *context, int stream, const char *data, size_t len) {
    struct shell *shell = context;
    output_add(&shell->output, data, len);
    for (const char *at = data; (at = memchr(at, '\n', (size_t)(data + len - at))); at++)
        shell->task.lines++;
    if (shell->process.is_task && !shell_task_add(&shell->task, data, len))
        return false;
    if (shell->live && !shell->process.is_task)
        show(shell, data, len);
    return shell->output.total <= endless_mib(shell) << 20;
}

/* Returns the status as a shell would give it. */
static int describe_ending(struct call *call, const struct shell *shell) {
    const struct process *process = &shell->process;
    if (shell->task.flooded) {
        call_remark(call,
            "Stopped for too many lines: a monitor may print %d at once, and then one every %d s. "
            "Start it again with a tighter filter.",
            MONITOR_BURST_LINES, MONITOR_LINE_INTERVAL_MS / 1000);
        return 1;
    }
    switch (process->ending) {
    case ENDED_TIMEOUT:
        call_remark(call,
            "Timed out after %" PRId64 " ms, and was ended with all that it started. %s",
            process->timeout_ms,
            shell->task.is_monitor ? "A persistent monitor has no timeout."
                                   : "Give a larger timeout, or start a server in the background.");
        return 124;
    case ENDED_BY_READER:
        call_remark(call,
            "Ended after more than %" PRIu64 " MiB of output. Filter it, or redirect it to a file.",
            endless_mib(shell));
        return 1;
    case ENDED_SIGNAL:
        call_remark(call, "Killed by signal %d (%s)", process->code, strsignal(process->code));
        return 128 + process->code;
    default:
        if (process->code != 0)
            call_remark(call, "Exit code %d", process->code);
        return process->code;
    }
}

static int64_t choose_timeout(struct call *call, const struct shell *shell) {
    int64_t given = call_number(call, "timeout", 0);
    if (given > 0)
        return given;
    if (shell->task.is_monitor && !call_flag(call, "persistent"))
        return MONITOR_TIMEOUT_MS;
    return shell->in_background ? INT64_MAX
                                : pairs_num(&call->options, "timeout_ms", DEFAULT_TIMEOUT_MS);
}

void shell_run(struct call *call) {
    const char *command = call_text(call, "command");
    if (command[strspn(command, " \t\n")] == '\0')
        call_fail(call, "The command is empty.");
    if (strlen(command) >= COMMAND_LIMIT)
        call_fail(call, "The command is over 128 KiB. Write it to a file, and run that.");

    const char *live = pairs_text(&call->options, "live");
    struct shell shell = { .live = streq(live, "true") || streq(live, "1") };
    shell.task = (struct shell_task){ &shell.output, &shell.process, call_flag(call, "monitor") };
    shell.in_background = shell.task.is_monitor || call_flag(call, "background");
    if (shell.in_background && !pairs_get(&call->options, "tasks"))
        call_fail(call,
            "There are no background tasks here. Run it in the foreground, or end it with &.");
    output_init(&shell.output, call);
    const char *bash = process_find(call, "bash");
    struct strv argv = { 0 };
    call->cell->command_prefix(&argv);
    strv_add_all(&argv, WORDS(argv.len > 0 ? bash : "bash", "-c", "--", command));
    shell.process = (struct process){
        .program = bash,
        .argv = strv_items(&argv),
        .timeout_ms = choose_timeout(call, &shell),
        .read = on_output,
        .wake = on_wake,
        .wake_at = shell.in_background || call->moved,
        .context = &shell,
    };
    call->may_have_written = true;
    process_run(call, &shell.process);
    shell_task_flush(&shell.task, true);

    output_render(&shell.output);
    blocked_scan(call, buf_text(&call->text), shell.process.code != 0);
    int status = describe_ending(call, &shell);
    if (process_lingers(&shell.process) && output_save(&shell.output))
        call_remark(call, "Still running in the background, with its output going to %s",
            shell.output.path);
    if (call->text.len == 0)
        call_remark(call, "No output");
    call_report(call, status);
    process_drain(&shell.process);
    _exit(0);
}
