/* Hands an event to each hook in turn. Matching it, running it and reading it is the job's work. */
#include "supervisor/includes.h"

#define GRACE_MS 5000

enum { MATCHING = CHAN_FIRST_STATE, RUNNING = 2 };

struct firing {
    LIST_ENTRY(firing) link;
    struct strv facts;
    const struct setting *hook; /* the present one */
    bool is_users;              /* as it began, whatever has been read since */
    struct chan *job;
    struct uplink uplink;
    hook_done *done;
    void *context;
};

static LIST_HEAD(, firing) firings = LIST_HEAD_INITIALIZER(firings);
static struct strv user_scripts;

static void add_user_script(const char *path) {
    strv_add_once(&user_scripts, path);
    home_note_source(path);
}

/* ~/.claude also holds credentials and transcripts, so only a script and its folder are opened. */
static void add_if_script(const char *word, const char *directory) {
    bool from_home = has_prefix(word, "$HOME/") || has_prefix(word, "${HOME}/");
    const char *path = temp_path(from_home ? temp_text("~%s", strchr(word, '/')) : word, directory);
    const char *folder = temp_path("..", path);
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) ||
        (!(info.st_mode & S_IXUSR) && !matches("*.@(*sh|py|*js|ts|rb|pl)", path)))
        return;
    add_user_script(path);
    if (path_within(folder, directory) && !streq(folder, directory))
        add_user_script(folder);
}

void hook_seal_scripts(void) {
    CONFIG_EACH (hook, FROM_PERSON, "hook.*") {
        /* A plugin's words open no file: its own are shown and sealed already. */
        if (strstr(hook->file, "/plugin:"))
            continue;
        const char *directory = temp_path("..", hook->file);
        add_user_script(temp_path(has_suffix(directory, "/hooks") ? "." : "hooks", directory));
        STRV_EACH (word, temp_split(hook->value, " \t\n\"';|&()<>"))
            add_if_script(word, directory);
    }
}

static void end_job(struct firing *firing) {
    chan_drop(&firing->job);
    uplink_stop(&firing->uplink);
}

static void finish(void *context, const char *denial) {
    AUTO_FREE struct firing *firing = context;
    end_job(firing);
    ui_withdraw(firing);
    LIST_REMOVE(firing, link);
    strv_free(&firing->facts);
    if (firing->done)
        firing->done(firing->context, denial);
}

static void run_next(struct firing *firing);

static void on_answered(void *firing, const char *choice, const char *reason) {
    if (streq(choice, "no"))
        finish(firing, *reason ? reason : "it asked the person, who said no");
    else
        run_next(firing);
}

static void conclude(struct firing *firing, int64_t status, const char *text) {
    const char *event = pairs_text(&firing->facts, "event");
    end_job(firing);
    if (status == HOOK_ASKS && ui_can_ask()) {
        ui_ask("hook", "A hook asks you to confirm this call", bytes_of(text),
            WORDS("once", "Go on"), on_answered, firing);
    } else if (status != HOOK_PASSED && streq(event, "PreToolUse")) {
        finish(firing, text);
    } else {
        if (*text)
            ui_warn("%s hook: %s", event, text);
        run_next(firing);
    }
}

/* The job fills in variables. Unless the host is one of those, it is the one that was written. */
static bool is_hooks_own(const struct setting *hook, const char *url, const char *host) {
    const char *written = temp(rule_url_host(hook->value)), *asked = temp(rule_url_host(url));
    return streq(asked, temp(rule_url_host(host))) && (*written == '\0' || streq(written, asked));
}

static bool on_matched(void *context, struct msg *msg) {
    struct firing *firing = context;
    const char *url = msg_text(msg), *host = msg_text(msg);
    bool posts = pairs_is(&firing->hook->detail, "type", "http");
    if (posts && !is_hooks_own(firing->hook, url, host))
        return false;
    if (posts && !site_allows_host("hooks.allowed_hosts", host)) {
        conclude(firing, HOOK_FAILED, REQUIREMENTS " does not let a hook post to that host");
        return true;
    }
    /* In their own file, the person has named this host. A project's faces the allowlist. */
    AUTO_CLOSE int proxy = posts ? network_connect_to(firing->is_users ? host : NULL) : -1;
    const struct strv *route = PAIRS("event", temp_text("POST %s", url));
    AUTO_CLOSE int client =
        posts ? uplink_start(&firing->uplink, temp_list(), route, msg_list(msg), proxy) : -1;
    CONFIG_EACH (script, firing->is_users ? 0 : FROM_PROJECT, "script")
        chan_send(firing->job, SUP_SCRIPT, TEXT(script->file), BUF(&script->content));
    chan_send(firing->job, SUP_HOOK_START, FD(client));
    return true;
}

static void on_result(void *firing, struct msg *msg) {
    conclude(firing, msg_num(msg), MSG_TEXT(msg, 1));
}

static void on_job_ended(void *firing, const char *cause) {
    conclude(firing, HOOK_FAILED, either(cause, "it was killed"));
}

static const struct route routes[] = { { JOB_MATCHED, MATCHING, on_matched, .next = RUNNING },
    { JOB_NOTICE, ANY_STATE, .take = cell_on_notice }, { JOB_RESULT, ANY_STATE, .take = on_result },
    { 0 } };
static const struct peer peer = { "a hook", routes, on_job_ended };

/* A project cannot give its hooks more access, or any variable. */
static struct chan *start_job(struct firing *firing, const struct setting *hook) {
    firing->is_users = hook->origin != FROM_PROJECT;
    struct strv *options = PAIRS("action", hook->value, "file", hook->file, "base",
        firing->is_users ? NULL : config_base(hook));
    strv_append(options, &hook->detail);
    STRV_EACH (name, firing->is_users ? pairs_values(&hook->detail, "pass_env") : NULL)
        if (launch_variable(name) && !model_is_key_variable(name))
            pairs_add(options, "env", temp_text("%s=%s", name, launch_variable(name)));
    struct strv *grants = PAIRS_OF("read_only", &user_scripts);
    struct cell *cell = firing->is_users ? annex_cell("your hooks", strv_append(grants, options), 0)
                                         : annex_cell("the project's hooks", NULL, 0);
    return cell_job(cell, &(struct job){ "hook", &firing->facts, options, &peer, firing });
}

static void run_next(struct firing *firing) {
    const char *name = temp_text("hook.%s", pairs_text(&firing->facts, "event"));
    /* Its parent fires SubagentStart and SubagentStop instead. */
    bool skipped = launch_flag("subagent") && matches("hook.@(Session|Stop)*", name);
    if (skipped || !(firing->hook = config_next(firing->hook, FROM_TRUSTED, name))) {
        finish(firing, NULL);
    } else if (!(firing->job = start_job(firing, firing->hook))) {
        on_job_ended(firing, last_failure);
    } else {
        double seconds = strtod(pairs_text(&firing->hook->detail, "timeout"), NULL);
        chan_set_deadline(firing->job, (int64_t)(seconds * 1000) + GRACE_MS, "it timed out");
    }
}

void hook_fire(const char *event, const struct strv *facts, hook_done *done, void *context) {
    struct firing *firing = NEW(struct firing, .done = done, .context = context);
    PAIRS_ADD(&firing->facts, "event", event, "session", journal_id, "root", project_root(), "mode",
        approval_mode());
    strv_append(&firing->facts, facts);
    LIST_INSERT_HEAD(&firings, firing, link);
    run_next(firing);
}

void hook_cancel(const void *context) {
    LIST_EACH (firing, firing, &firings)
        if (firing->context == context) {
            firing->done = NULL;
            finish(firing, NULL);
        }
}
