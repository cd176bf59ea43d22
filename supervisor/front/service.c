#include "supervisor/includes.h"

#define FILE_LIMIT (4U << 20)
/* All that the interface may save, at any time and in the set-up. None names a program. */
#define LOOKS \
    "@(hints.memory_modal_fullscreen|dashboard.grouping|[+-].dashboard.pinned|" \
    "ui.@(theme|auto_@(dark|light)_theme|@(screen|compact|vim|simple)_mode|show_timestamps|" \
    "show_thinking_blocks|collapsed_edit_blocks|scroll_@(lines|speed)|invert_scroll|" \
    "notifications.@(condition|method|title.enabled)))"
#define AGENTS "subagents.@(toggle.*|personas.*.instructions)"
#define SERVERS \
    "@(platforms.local.|endpoints.models_)base_url|kigi_com_config.oidc.@(issuer|client_id)"

static struct strv given; /* the flags that came from the command line */
static struct strv next_launch;

void service_start(bool on_terminal) {
    strv_set(&given, &launch.flags);
    if (!on_terminal)
        return;
    bool unready = !pairs_pick(&given, "model|resume|continue")->len && !model_switch(NULL);
    const char *shown = "@(ui|hints|pager|dashboard|toolset.ask_user*).*";
    chan_send(ui.chan, SUP_SETTINGS, LIST(config_pairs(FROM_PERSON, shown)), NUM(unready));
    chan_set_state(ui.chan, unready ? UI_SETTING_UP : UI_BLANK);
    session_wait(&(bool){ !unready });
}

static void use_file(const struct service_request *request) {
    const char *verb = request->words[0], *name = request->words[1];
    const char *own = pairs_get(PAIRS("title", "title.json", "plan", "plan.md"), name);
    const char *path = streq(name, "commands")
        ? home_path("slash-mru.json")
        : journal_path(either(own, "../prompt-history.jsonl"));
    struct buf *text = temp_buf();
    struct bytes data = request->data;
    bool appends = path && streq(verb, "append");
    AUTO_CLOSE int fd = appends ? home_open(path, O_WRONLY | O_APPEND | O_CREAT) : -1;
    bool done = (appends && file_write_fd(fd, data.data, data.len)) ||
        (path && streq(verb, "read") && file_read(AT_FDCWD, path, FILE_LIMIT, text)) ||
        (path && streq(verb, "write") && file_replace(path, data.data, data.len));
    service_finish(request->id, done, done ? buf_text(text) : strerror(errno));
}

static void list_hooks(const struct service_request *request) {
    CONFIG_EACH (hook, FROM_ANY, "hook.*") {
        const char *text = temp_text("%s\n%s", hook->file, hook->value);
        SERVICE_REPLY(request->id, SERVICE_PART, hook->name + strlen("hook."),
            hook->origin != FROM_UNTRUSTED, STRING(text));
    }
}

/* A second word asks for its removal. */
static void save_setting(const struct service_request *request) {
    const char *name = request->words[0], *value = request->words[1] ? NULL : request->data.data;
    const char *const *key = strv_items(temp_split(name, "."));
    bool setting_up = chan_state(ui.chan) == UI_SETTING_UP;
    bool allowed = matches(setting_up ? "@(" SERVERS ")" : "@(" LOOKS "|" AGENTS ")", name);
    bool saved = (allowed || failure("the interface may not change that setting")) &&
        revise_own(key, WORDS(value));
    if (saved)
        config_add(FROM_USER, home_path("config.toml"), key, either(value, ""));
    service_finish(request->id, saved, saved ? "" : last_failure);
}

static const char *present_mode(void) {
    return either(pairs_get(&attach_status, "mode"), approval_mode());
}

/* The flags of this launch that hold for the next. What the person has taken back does not. */
static struct strv *carried_over(bool resumes) {
    /* Trust is given for one launch, and a resumed session has its own sandbox and model. */
    const char *lasting = temp_text("!(resume|continue|session-id|fork-session|cwd|worktree|ref|"
                                    "trust|plan|yolo|minimal|fullscreen%s)",
        resumes ? "|sandbox|network|allow-host|add-dir|model" : "");
    const char *confined =
        either(pairs_get(&attach_status, "enabled"), TRUTH(boundary_now->enabled));
    struct strv *flags = temp_list();
    PAIRS_EACH (flag, value, pairs_pick(&given, lasting)) {
        bool taken_back = streq(value, "bypassPermissions")
            ? !streq(present_mode(), value)
            : streq(flag, "sandbox") && streq(value, "off") && streq(confined, "true");
        if (!taken_back || chan_state(ui.chan) == UI_SETTING_UP)
            pairs_add(flags, flag, value);
    }
    return flags;
}

/* The interface gives values only: nothing that it sends can become a flag or a subcommand. */
static void restart(const struct service_request *request) {
    const char *const *words = request->words, *prompt = request->data.data;
    const char *demo = streq(words[0], "demo") ? launch_variable("KIGI_DEMO") : NULL;
    bool forks = streq(words[0], "fork"), resumes = matches("@(fork|attach|resume)", words[0]);
    struct strv *flags = demo ? temp_list() : carried_over(resumes);
    PAIRS_ADD(flags, streq(words[1], "minimal") ? "minimal" : "fullscreen", "true", "fork-session",
        IF_SET(forks), "permission-mode", forks ? present_mode() : NULL, "leader",
        IF_SET(matches("@(attach|lead)", words[0])), "cwd", pairs_get(&attach_status, "cwd"),
        "worktree", IF_SET(streq(words[3], "worktree")));
    strv_set(&next_launch, temp_words(WORDS(either(demo, launch.self))));
    PAIRS_EACH (flag, value, flags)
        strv_add(&next_launch, temp_text(streq(value, "true") ? "--%s" : "--%s=%s", flag, value));
    if (resumes || *words[2])
        strv_add(&next_launch, temp_text("--%s=%s", resumes ? "resume" : "model", words[2]));
    if (*prompt)
        strv_adopt(&next_launch, xasprintf(*prompt == '/' ? "%s" : " %s", prompt));
    session_quit(0);
}

void service_restart(void) {
    if (next_launch.len > 0)
        execve(*next_launch.item, next_launch.item, (char *const *)strv_items(&launch.environment));
}

static void dial_leader(const struct service_request *request) {
    const char *verb = request->words[0], *subject = request->words[1];
    struct strv *flags = carried_over(false);
    pairs_add(flags, streq(verb, "peek") ? "resume" : "model", *subject ? subject : NULL);
    AUTO_CLOSE int fd = attach_dial(matches("@(peek|dispatch)", verb) ? verb : "watch", flags);
    if (fd < 0)
        service_finish(request->id, false, last_failure);
    else
        chan_send(ui.chan, SUP_DIALED, NUM(request->id), FD(fd));
}

static void suspend(const struct service_request *request) {
    kill(0, SIGTSTP);
}

static void sign_in(const struct service_request *request) {
    login_begin(temp_words(request->words));
}

static void tell_agent(const struct service_request *request) {
    chan_send(agent.chan, SUP_REQUEST, TEXT(request->words[0]), SPAN(request->data));
}

static const struct {
    const char *name;
    void (*serve)(const struct service_request *request);
    unsigned least;
    bool needs_session;
    bool cannot_fail; /* and so leaves the answer to its caller */
} services[] = {
    { "file", use_file, 2, true },
    { "hooks", list_hooks, 0, false, true },
    { "setting", save_setting, 1, false },
    { "restart", restart, 3, false },
    { "leader", dial_leader, 2, false },
    { "suspend", suspend, 0, false, true },
    { "login", sign_in, 0, false, true },
    { "agent", tell_agent, 1, true, true },
    { "program", service_run_program, 1, false },
    { "job", errand_serve, 1, true },
    { "cancel", errand_cancel, 0, true, true },
};

bool service_is_local(const char *name) {
    return matches("@(restart|leader|suspend|program|setting)", name);
}

bool service_on_request(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *name = msg_text(msg);
    const struct strv *words = msg_list(msg);
    if (service_is_local(name) && ui_kind != FRONT_TUI)
        return false;
    for (size_t i = 0; i < NITEMS(services); i++) {
        if (!streq(services[i].name, name) || words->len < services[i].least ||
            (services[i].needs_session && chan_state(ui.chan) == UI_SETTING_UP))
            continue;
        services[i].serve(&(struct service_request){ id, strv_items(words), msg_bytes(msg) });
        if (services[i].cannot_fail)
            service_finish(id, true, "");
        return true;
    }
    return false;
}
