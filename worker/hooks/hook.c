/* The hook job: whether a hook applies, its variables, and the type that runs it. */
#include "worker/hooks/hook.h"

#include <sys/param.h>

#include "worker/hooks/matcher.h"
#include "worker/hooks/payload.h"

void hook_fail(struct hook *hook, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *what = xvasprintf(format, args);
    va_end(args);
    buf_printf(&hook->call->text, "the hook in %s %s", hook->file, what);
    call_finish(hook->call, HOOK_FAILED);
}

void hook_collect(struct buf *answer, const char *data, size_t len) {
    buf_add(answer, data, MIN(len, ANSWER_LIMIT - answer->len));
}

static void set_entry(struct strv *variables, const char *entry) {
    const char *equals = strchr(entry, '=');
    AUTO_FREE char *name = equals ? xstrndup(entry, (size_t)(equals - entry)) : NULL;
    if (name)
        pairs_set(variables, name, equals + 1);
}

static void set_variables(struct hook *hook) {
    const struct call *call = hook->call;
    for (const char *const *entry = call->cell->environment; *entry; entry++)
        set_entry(&hook->variables, *entry);
    PAIRS_EACH (name, entry, &call->options)
        if (streq(name, "env"))
            set_entry(&hook->variables, entry);

    /* Last, so that a hook's own env cannot replace them. */
    const char *file = strrchr(hook->file, '/') + 1;
    AUTO_FREE char *event = payload_snake_case(hook->event);
    AUTO_FREE char *name = xasprintf("%.*s:%s", (int)strcspn(file, "."), file, event);
    pairs_set(&hook->variables, "KIGI_HOOK_EVENT", event);
    pairs_set(&hook->variables, "KIGI_HOOK_NAME", name);
    pairs_set(&hook->variables, "KIGI_SESSION_ID", pairs_text(&call->arguments, "session"));
    pairs_set(&hook->variables, "KIGI_WORKSPACE_ROOT", hook->project);
    pairs_set(&hook->variables, "CLAUDE_PROJECT_DIR", hook->project);
    pairs_set(&hook->variables, "CURSOR_PROJECT_DIR", hook->project);
}

/* The extensions view names a hook in the same way. The administrator's cannot be switched off. */
static bool is_disabled(const struct hook *hook) {
    char hash[HASH_TEXT_SIZE];
    AUTO_FREE char *text = xasprintf("%s\n%s", hook->file, hook->action),
                   *id = xasprintf("%s:%.12s", hook->event, hash_text(text, strlen(text), hash));
    PAIRS_EACH (name, value, &hook->call->options)
        if (streq(name, "hooks.disabled") && streq(value, id))
            return !has_prefix(hook->file, "/etc/kigi/");
    return false;
}

void hook_run(struct call *call) {
    const char *base = pairs_get(&call->options, "base");
    struct hook hook = {
        .call = call,
        .event = call_text(call, "event"),
        .action = pairs_text(&call->options, "action"),
        .file = pairs_text(&call->options, "file"),
        .project = base ? base : call_text(call, "root"),
        .of_project = base != NULL,
        .guards = streq(call_text(call, "event"), "PreToolUse"),
        .timeout_ms = (int64_t)(strtod(pairs_text(&call->options, "timeout"), NULL) * 1000),
    };
    /* A hook sees the tool of an MCP server, not the one that carries the call. */
    if (streq(pairs_get(&call->arguments, "tool"), "use_tool"))
        pairs_set(&call->arguments, "tool", pairs_text(&call->arguments, "input.tool_name"));
    if (!matcher_applies(&hook) || is_disabled(&hook))
        return;
    set_variables(&hook);
    if (streq(pairs_get(&call->options, "type"), "http"))
        hook_post(&hook);
    hook_command(&hook);
}
