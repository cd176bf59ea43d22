/* A hook of type command. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/hooks/mention.h"
#include "worker/hooks/payload.h"
#include "worker/hooks/shadow.h"
#include "worker/hooks/verdict.h"
#include "worker/tools/library/pin.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"

enum { EXIT_REFUSES = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

struct anchoring {
    const char *text, *directory;
    struct buf out;
    size_t copied;
};

static bool lies_beside(void *context, const char *path) {
    struct stat info;
    return path_within(path, ((struct anchoring *)context)->directory) && stat(path, &info) == 0 &&
        S_ISREG(info.st_mode);
}

static void anchor(
    void *context, const struct mention *mention, const char *base, const char *path) {
    struct anchoring *anchoring = context;
    if (streq(base, anchoring->directory) && mention->start == mention->end &&
        (mention->use == USE_PROGRAM || mention->use == USE_SCRIPT))
        mention_redirect(&anchoring->out, anchoring->text, &anchoring->copied, mention, base);
}

/* The user's command, with the scripts that lie beside its file named in full. */
static char *anchored_command(const struct hook *hook) {
    AUTO_FREE char *directory = path_parent(hook->file);
    struct anchoring anchoring = { hook->action, directory };
    mention_scan(hook->action,
        &(struct mention_scope){ hook->project, directory, lies_beside, anchor, &anchoring });
    buf_puts(&anchoring.out, hook->action + anchoring.copied);
    return buf_take(&anchoring.out);
}

/*
 * Tools can write in the project, so a guard or a hook with grants loads nothing from it unasked.
 */
static void narrow_search_paths(struct hook *hook) {
    const struct call *call = hook->call;
    bool granted = false;
    PAIRS_EACH (name, value, &call->options)
        granted |=
            word_index(WORDS("read_only", "read_write", "allowed_hosts", "pass_env"), name) >= 0;
    if (!hook->guards && !granted)
        return;
    AUTO_STRV struct strv all = { 0 };
    AUTO_STRV struct strv kept = { 0 };
    strv_split(&all, pairs_text(&hook->variables, "PATH"), ":");
    STRV_EACH (directory, &all)
        if (*directory == '/' && !path_within(directory, call->cell->workspace))
            strv_add(&kept, directory);
    AUTO_FREE char *path = strv_join(&kept, ":");
    pairs_set(&hook->variables, "PATH", *path ? path : "/usr/bin:/bin");
    if (strstr(hook->action, "python") && strstr(hook->action, " -c"))
        pairs_set(&hook->variables, "PYTHONSAFEPATH", "1");
}

static void take_plugin_copy(struct hook *hook) {
    char *cause = NULL;
    if (!pairs_get(&hook->variables, PIN_DIGEST))
        return;
    hook->action = pin_command(hook->action, pairs_text(&hook->variables, PIN_ROOT), hook->project);
    if (!pin_plugin(hook->call, pairs_text(&hook->variables, PIN_ROOT),
            pairs_text(&hook->variables, PIN_DIGEST), &hook->variables, &cause))
        hook_fail(hook, "cannot run, because %s", cause);
}

static bool on_output(void *context, int stream, const char *data, size_t len) {
    struct hook *hook = context;
    hook_collect(stream == STREAM_OUTPUT ? &hook->output : &hook->errors, data, len);
    return true;
}

/* Why the hook gave no verdict, or NULL. */
static char *describe_failure(const struct hook *hook, const struct process *process) {
    int code = process->code;
    if (process->ending == ENDED_TIMEOUT)
        return xasprintf("timed out after %g s", (double)hook->timeout_ms / 1000);
    if (process->ending == ENDED_SIGNAL || (code > EXIT_BY_SIGNAL && code < EXIT_BY_SIGNAL + NSIG))
        return xasprintf("was killed by signal %d", code % EXIT_BY_SIGNAL);
    return code == EXIT_CANNOT_RUN || code == EXIT_NOT_FOUND ? xstrdup("cannot start") : NULL;
}

static enum hook_status judge(struct hook *hook, const struct process *process) {
    AUTO_FREE char *failure = describe_failure(hook, process);
    AUTO_FREE char *errors = verdict_errors(hook);
    AUTO_FREE char *trouble =
        process->code ? xasprintf("exited with code %d", process->code) : NULL;
    if (failure == NULL)
        return verdict_read(hook, process->code == EXIT_REFUSES, trouble);
    buf_printf(&hook->call->text, "the hook in %s %s%s", hook->file, failure, errors);
    return HOOK_FAILED;
}

void hook_command(struct hook *hook) {
    struct call *call = hook->call;
    struct shadow shadow = { hook };
    AUTO_STRV struct strv environment = { 0 };
    AUTO_BUF struct buf event = { 0 };
    call_await_start(call, NULL, NULL, &environment);
    narrow_search_paths(hook);
    take_plugin_copy(hook);
    AUTO_FREE char *command = hook->of_project ? shadow_command(&shadow) : anchored_command(hook);
    PAIRS_EACH (name, value, &hook->variables)
        strv_adopt(&environment, xasprintf("%s=%s", name, value));
    payload_print(&event, hook);
    AUTO_CLOSE int input = process_input(&event);
    AUTO_CLOSE int directory =
        open(hook->of_project ? hook->project : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct process process = {
        .program = process_find(call, "bash"),
        .argv = WORDS("bash", "-c", "--", command),
        .environment = strv_items(&environment),
        .input = &input,
        .directory = &directory,
        .errors_apart = true,
        .timeout_ms = hook->timeout_ms,
        .read = on_output,
        .context = hook,
    };
    call->may_have_written = true;
    process_run(call, &process);
    shadow_return_files(&shadow);
    call_report(call, judge(hook, &process));
    /* What the hook left in the background may still need its scripts. */
    process_drain(&process);
    while (wait(NULL) > 0)
        continue;
    shadow_remove(&shadow);
    _exit(0);
}
