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

static size_t launch_flags; /* how many came from the command line */
static struct strv next_launch;

void service_start(bool on_terminal) {
    launch_flags = launch.flags.len;
    if (!on_terminal)
        return;
    AUTO_STRV struct strv settings = { 0 };
    AUTO_FREE char *cause = NULL;
    bool unready = !launch_flag("model") && !launch_flag("resume") && !launch_flag("continue") &&
        !model_switch(NULL, &cause);
    CONFIG_EACH (setting, FROM_PERSON, NULL)
        if (!fnmatch(
                "@(ui|hints|pager|dashboard|toolset.ask_user*).*", setting->name, FNM_EXTMATCH))
            pairs_add(&settings, setting->name, setting->value);
    chan_send(ui_chan(), SUP_SETTINGS, LIST(&settings), NUM(unready));
    ui_set_state(unready ? UI_SETTING_UP : UI_STARTING);
    session_wait(&(bool){ !unready });
}

void service_finish(int64_t id, bool succeeded, const char *text) {
    text = text ? text : "";
    SERVICE_REPLY(id, succeeded ? SERVICE_DONE : SERVICE_FAILED, "", 0, BYTES(text, strlen(text)));
}

static void use_file(const struct service_request *request) {
    const char *verb = request->words[0], *name = request->words[1];
    AUTO_FREE char *path = streq(name, "commands")
        ? home_path("slash-mru.json")
        : journal_path(streq(name, "title") ? "title.json"
                  : streq(name, "plan")     ? "plan.md"
                                            : "../prompt-history.jsonl");
    AUTO_BUF struct buf text = { 0 };
    AUTO_CLOSE int fd = path && streq(verb, "append")
        ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
        : -1;
    bool done = path &&
        (streq(verb, "read")           ? file_read(AT_FDCWD, path, FILE_LIMIT, &text)
                : streq(verb, "write") ? file_replace(path, request->data.data, request->data.len)
                                       : file_write_fd(fd, request->data.data, request->data.len));
    service_finish(request->id, done, done ? text.data : strerror(errno));
}

static void list_hooks(const struct service_request *request) {
    CONFIG_EACH (hook, FROM_ANY, NULL) {
        AUTO_FREE char *text = xasprintf("%s\n%s", hook->file, hook->value);
        if (has_prefix(hook->name, "hook."))
            SERVICE_REPLY(request->id, SERVICE_PART, hook->name + strlen("hook."),
                hook->origin != FROM_UNTRUSTED, BYTES(text, strlen(text)));
    }
    service_finish(request->id, true, NULL);
}

/* A second word asks for its removal. */
static void save_setting(const struct service_request *request) {
    const char *value = request->words[1] ? NULL : request->data.data;
    AUTO_FREE char *cause = NULL, *text = NULL, *file = home_path("config.toml");
    AUTO_STRV struct strv key = { 0 };
    strv_split(&key, request->words[0], ".");
    if (fnmatch(
            chan_state(ui_chan()) == UI_SETTING_UP ? "@(" SERVERS ")" : "@(" LOOKS "|" AGENTS ")",
            request->words[0], FNM_EXTMATCH) == 0)
        text = revise_text(NULL, NULL, strv_items(&key), WORDS(value), &cause);
    else
        fail(&cause, "the interface may not change that setting");
    bool saved = revise_save(text, &cause);
    if (saved)
        config_add(FROM_USER, file, strv_items(&key), value ? value : "");
    service_finish(request->id, saved, cause);
}

static const char *present_mode(void) {
    const char *mode = pairs_get(attach_status(), "mode");
    return mode ? mode : mode_names[approval_mode()];
}

/* Whether a flag of this launch holds for the next. What the person has taken back does not. */
static bool carries_over(const char *flag, const char *value, bool resumes) {
    /* Trust is given for one launch, and a resumed session has its own sandbox and model. */
    const char *const *once = WORDS("resume", "continue", "session-id", "fork-session", "cwd",
        "worktree", "ref", "trust", "plan", "yolo", "minimal", "fullscreen");
    const char *enabled = pairs_get(attach_status(), "enabled");
    bool confined = enabled ? streq(enabled, "true") : boundary_sandbox()->enabled;
    bool taken_back = streq(value, "bypassPermissions")
        ? !streq(present_mode(), value)
        : streq(flag, "sandbox") && streq(value, "off") && confined;
    return word_index(once, flag) < 0 && (!taken_back || chan_state(ui_chan()) == UI_SETTING_UP) &&
        (!resumes ||
            word_index(WORDS("sandbox", "network", "allow-host", "add-dir", "model"), flag) < 0);
}

/* The interface gives values only: nothing that it sends can become a flag or a subcommand. */
static void restart(const struct service_request *request) {
    const char *const *words = request->words, *prompt = request->data.data;
    const char *demo = streq(words[0], "demo") ? launch_variable("KIGI_DEMO") : NULL;
    bool forks = streq(words[0], "fork"), attaches = streq(words[0], "attach"),
         resumes = forks || attaches || streq(words[0], "resume");
    strv_free(&next_launch);
    strv_adopt(
        &next_launch, demo ? xstrdup(demo) : xasprintf("%s/../../bin/kigi", launch.programs));
    for (char **flag = launch.flags.item; !demo && flag < launch.flags.item + launch_flags;
         flag += 2)
        if (carries_over(flag[0], flag[1], resumes))
            strv_adopt(&next_launch,
                xasprintf(streq(flag[1], "true") ? "--%s" : "--%s=%s", flag[0], flag[1]));
    strv_add_all(&next_launch,
        WORDS(streq(words[1], "minimal") ? "--minimal" : "--fullscreen",
            forks ? "--fork-session" : NULL, "--permission-mode", present_mode()));
    if (attaches || streq(words[0], "lead"))
        strv_add(&next_launch, "--leader");
    if (attach_status()->len > 0)
        strv_adopt(&next_launch, xasprintf("--cwd=%s", pairs_text(attach_status(), "cwd")));
    if (streq(words[3], "worktree"))
        strv_add(&next_launch, "--worktree");
    if (resumes || *words[2])
        strv_adopt(&next_launch, xasprintf("--%s=%s", resumes ? "resume" : "model", words[2]));
    if (*prompt)
        strv_adopt(&next_launch, xasprintf(*prompt == '/' ? "%s" : " %s", prompt));
    session_quit(0);
}

void service_restart(void) {
    if (next_launch.len > 0)
        execve(
            next_launch.item[0], next_launch.item, (char *const *)strv_items(&launch.environment));
}

static void dial_leader(const struct service_request *request) {
    const char *verb = request->words[0], *subject = request->words[1];
    AUTO_STRV struct strv flags = { 0 };
    AUTO_FREE char *cause = NULL;
    for (char **flag = launch.flags.item; flag < launch.flags.item + launch_flags; flag += 2)
        pairs_add(&flags, flag[0], carries_over(flag[0], flag[1], false) ? flag[1] : NULL);
    pairs_add(&flags, streq(verb, "peek") ? "resume" : "model", *subject ? subject : NULL);
    AUTO_CLOSE int fd = attach_dial(
        streq(verb, "peek") || streq(verb, "dispatch") ? verb : "watch", &flags, &cause);
    if (fd < 0)
        service_finish(request->id, false, cause);
    else
        chan_send(ui_chan(), SUP_DIALED, NUM(request->id), FD(fd));
}

static void suspend(const struct service_request *request) {
    kill(0, SIGTSTP);
    service_finish(request->id, true, NULL);
}

static void sign_in(const struct service_request *request) {
    AUTO_STRV struct strv words = { 0 };
    strv_add_all(&words, request->words);
    service_finish(request->id, login_begin(&words, NULL), NULL);
}

static void tell_agent(const struct service_request *request) {
    agent_send_request(request->words[0], request->data);
    service_finish(request->id, true, NULL);
}

static const struct {
    const char *name;
    size_t least;
    bool needs_session;
    void (*serve)(const struct service_request *request);
} services[] = {
    { "file", 2, true, use_file },
    { "hooks", 0, false, list_hooks },
    { "setting", 1, false, save_setting },
    { "restart", 3, false, restart },
    { "leader", 2, false, dial_leader },
    { "suspend", 0, false, suspend },
    { "login", 0, false, sign_in },
    { "agent", 1, true, tell_agent },
    { "program", 1, false, service_run_program },
    { "job", 1, true, errand_serve },
    { "cancel", 0, true, errand_cancel },
};

bool service_is_local(const char *name) {
    return word_index(WORDS("restart", "leader", "suspend", "program", "setting"), name) >= 0;
}

bool service_on_request(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *name = msg_text(msg);
    const struct strv *words = msg_list(msg);
    if (service_is_local(name) && ui_front() != FRONT_TUI)
        return false;
    for (size_t i = 0; i < NITEMS(services); i++) {
        if (!streq(services[i].name, name) || words->len < services[i].least ||
            (services[i].needs_session && chan_state(ui_chan()) == UI_SETTING_UP))
            continue;
        services[i].serve(&(struct service_request){ id, strv_items(words), msg_bytes(msg) });
        return true;
    }
    return false;
}
