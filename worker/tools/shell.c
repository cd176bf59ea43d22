/* run_terminal_command. */
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/tools/blocked.h"
#include "worker/tools/output.h"
#include "worker/tools/process.h"

#define DEFAULT_TIMEOUT_MS 120000
/* The kernel's limit on one argument. */
#define COMMAND_LIMIT (128U << 10)
#define ENDLESS_MIB 256U
/* After the first part, the person sees samples: nobody can read a flood. */
#define LIVE_IN_FULL (256U << 10)
#define LIVE_SAMPLE 2048U
#define LIVE_INTERVAL_MS 100

struct shell {
    struct output output;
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

static bool on_output(void *context, int stream, const char *data, size_t len) {
    struct shell *shell = context;
    output_add(&shell->output, data, len);
    if (shell->live)
        show(shell, data, len);
    return shell->output.total <= ENDLESS_MIB << 20;
}

/* Returns the status as a shell would give it. */
static int describe_ending(struct call *call, const struct process *process) {
    switch (process->ending) {
    case ENDED_TIMEOUT:
        call_remark(call,
            "Timed out after %" PRId64 " ms, and was ended with all that it started. Give a "
            "larger timeout, or start a server in the background with &.",
            process->timeout_ms);
        return 124;
    case ENDED_BY_READER:
        call_remark(call,
            "Ended after more than %u MiB of output. Filter it, or redirect it to a file.",
            ENDLESS_MIB);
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

void shell_run(struct call *call) {
    const char *command = call_text(call, "command");
    int64_t timeout = call_number(call, "timeout", 0);
    if (command[strspn(command, " \t\n")] == '\0')
        call_fail(call, "The command is empty.");
    if (strlen(command) >= COMMAND_LIMIT)
        call_fail(call, "The command is over 128 KiB. Write it to a file, and run that.");

    const char *live = pairs_text(&call->options, "live");
    struct shell shell = { .live = streq(live, "true") || streq(live, "1") };
    output_init(&shell.output, call);
    const char *bash = process_find(call, "bash");
    struct strv argv = { 0 };
    call->cell->command_prefix(&argv);
    strv_add_all(&argv, WORDS(argv.len > 0 ? bash : "bash", "-c", "--", command));
    struct process process = {
        .program = bash,
        .argv = strv_items(&argv),
        .timeout_ms =
            timeout ? timeout : pairs_num(&call->options, "timeout_ms", DEFAULT_TIMEOUT_MS),
        .read = on_output,
        .context = &shell,
    };
    call->may_have_written = true;
    process_run(call, &process);

    output_render(&shell.output);
    blocked_scan(call, buf_text(&call->text), process.code != 0);
    int status = describe_ending(call, &process);
    if (process_lingers(&process) && output_save(&shell.output))
        call_remark(call, "Still running in the background, with its output going to %s",
            shell.output.path);
    if (call->text.len == 0)
        call_remark(call, "No output");
    call_report(call, status);
    process_drain(&process);
    _exit(0);
}
