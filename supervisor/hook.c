/* Hands an event to each hook in turn. Matching it, running it and reading it is the job's work. */
#include "supervisor/includes.h"

#define GRACE_MS 5000

enum { MATCHING = CHAN_FIRST_STATE, RUNNING = 2 };

struct firing {
    LIST_ENTRY(firing) link;
    struct strv facts, hook; /* the latter are the present job's options */
    char *setting;
    size_t next;
    struct chan *job;
    struct uplink uplink;
    hook_done *done;
    void *context;
};

static LIST_HEAD(, firing) firings = LIST_HEAD_INITIALIZER(firings);
static struct strv user_scripts;

static void add_user_script(const char *name, const char *directory) {
    AUTO_FREE char *path = path_normal(name, directory, launch.home);
    strv_add_once(&user_scripts, path);
    home_note_source(path);
}

/* ~/.claude also holds credentials and transcripts, so only a script and its folder are opened. */
static void add_if_script(const char *word, const char *directory) {
    bool from_home = has_prefix(word, "$HOME/") || has_prefix(word, "${HOME}/");
    AUTO_FREE char *path = path_normal(
        from_home ? strchr(word, '/') + 1 : word, from_home ? launch.home : directory, launch.home);
    AUTO_FREE char *folder = path_normal("..", path, "/");
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) ||
        (!(info.st_mode & S_IXUSR) && fnmatch("*.@(*sh|py|*js|ts|rb|pl)", path, FNM_EXTMATCH)))
        return;
    add_user_script(path, "/");
    if (path_within(folder, directory) && !streq(folder, directory))
        add_user_script(folder, "/");
}

void hook_seal_scripts(void) {
    CONFIG_EACH (hook, FROM_PERSON, NULL) {
        /* A plugin's words open no file: its own are shown and sealed already. */
        if (!has_prefix(hook->name, "hook.") || strstr(hook->file, "/plugin:"))
            continue;
        AUTO_FREE char *directory = path_normal("..", hook->file, "/");
        AUTO_STRV struct strv words = { 0 };
        add_user_script(has_suffix(directory, "/hooks") ? "." : "hooks", directory);
        strv_split(&words, hook->value, " \t\n\"';|&()<>");
        STRV_EACH (word, &words)
            add_if_script(word, directory);
    }
}

static bool is_users(const struct firing *firing) {
    return pairs_get(&firing->hook, "base") == NULL;
}

/* A project cannot give its hooks more access. */
static struct cell *cell_for(const struct firing *firing, char **cause) {
    AUTO_STRV struct strv grants = { 0 };
    if (!is_users(firing))
        return annex_cell("the project's hooks", &grants, 0, cause);
    STRV_EACH (script, &user_scripts)
        pairs_add(&grants, "read_only", script);
    strv_add_all(&grants, strv_items(&firing->hook));
    return annex_cell("your hooks", &grants, 0, cause);
}

static void end_job(struct firing *firing) {
    chan_free(firing->job);
    firing->job = NULL;
    uplink_stop(&firing->uplink);
}

static void finish(struct firing *firing, const char *denial) {
    hook_done *done = firing->done;
    void *context = firing->context;
    end_job(firing);
    ui_withdraw(firing);
    LIST_REMOVE(firing, link);
    strv_free(&firing->facts);
    strv_free(&firing->hook);
    free(firing->setting);
    free(firing);
    if (done)
        done(context, denial);
}

static void run_next(struct firing *firing);

static void on_answered(void *firing, const char *choice, const char *reason) {
    if (streq(choice, "no"))
        finish(firing, *reason ? reason : "it asked the person, who said no");
    else
        run_next(firing);
}

static void conclude(struct firing *firing, int64_t status, const char *text) {
    end_job(firing);
    if (status == HOOK_ASKS && ui_can_ask()) {
        ui_ask("hook", "A hook asks you to confirm this call", (struct bytes){ text, strlen(text) },
            WORDS("once", "Go on"), on_answered, firing);
    } else if (status != HOOK_PASSED && streq(firing->setting, "hook.PreToolUse")) {
        finish(firing, text);
    } else {
        if (*text)
            ui_notice(NOTICE_WARNING, "%s hook: %s", pairs_text(&firing->facts, "event"), text);
        run_next(firing);
    }
}

/* The job fills in variables. Unless the host is one of those, it is the one that was written. */
static bool is_hooks_own(const struct firing *firing, const char *url, const char *host) {
    AUTO_FREE char *written = rule_url_host(pairs_text(&firing->hook, "action")),
                   *asked = rule_url_host(url), *claimed = rule_url_host(host);
    return streq(asked, claimed) && (*written == '\0' || streq(written, asked));
}

static bool on_matched(void *context, struct msg *msg) {
    struct firing *firing = context;
    AUTO_STRV struct strv routes = { 0 }, hosts = { 0 };
    AUTO_CLOSE int client = -1;
    chan_set_state(firing->job, RUNNING);
    if (streq(pairs_get(&firing->hook, "type"), "http")) {
        const char *url = msg_text(msg), *host = msg_text(msg);
        if (!is_hooks_own(firing, url, host))
            return false;
        strv_add(&routes, "event");
        strv_adopt(&routes, xasprintf("POST %s", url));
        AUTO_STRV struct strv allowed = { 0 };
        config_values(FROM_REQUIREMENTS, "hooks.allowed_hosts", &allowed);
        if (config_required("hooks.allowed_hosts") && !host_entries_cover(&allowed, host)) {
            conclude(firing, HOOK_FAILED,
                "/etc/kigi/requirements.toml does not let a hook post to that host");
            return true;
        }
        /* In their own file, the person has named this host. A project's faces the allowlist. */
        if (is_users(firing) && !host_entry_fault(host) && !strpbrk(host, "*/"))
            strv_add(&hosts, host);
        AUTO_CLOSE int proxy = network_connect(&hosts);
        client = uplink_start(&firing->uplink, &routes, msg_list(msg), proxy);
    }
    CONFIG_EACH (script, is_users(firing) ? 0 : FROM_PROJECT, "script")
        chan_send(firing->job, SUP_SCRIPT, TEXT(script->file), BUF(&script->content));
    chan_send(firing->job, SUP_HOOK_START, FD(client));
    return true;
}

static bool on_result(void *firing, struct msg *msg) {
    int64_t status = msg_num(msg);
    conclude(firing, status, msg_bytes(msg).data);
    return true;
}

static void on_job_ended(void *firing, const char *cause) {
    conclude(firing, HOOK_FAILED, cause ? cause : "it was killed");
}

static const struct route routes[] = {
    { JOB_MATCHED, MATCHING, on_matched },
    { JOB_NOTICE, ANY_STATE, cell_on_notice },
    { JOB_RESULT, ANY_STATE, on_result },
    { 0 },
};
static const struct peer peer = { "a hook", routes, on_job_ended };

static void describe(const struct setting *hook, struct strv *options) {
    bool project = hook->origin == FROM_PROJECT;
    AUTO_FREE char *base = project ? config_base(hook) : NULL;
    strv_free(options);
    strv_add_all(options, WORDS("action", hook->value, "file", hook->file));
    pairs_add(options, "base", base);
    PAIRS_EACH (name, value, &hook->detail) {
        pairs_add(options, name, value);
        if (streq(name, "pass_env") && !project && launch_variable(value) &&
            !model_is_key_variable(value)) {
            AUTO_FREE char *entry = xasprintf("%s=%s", value, launch_variable(value));
            pairs_add(options, "env", entry);
        }
    }
}

static void run_next(struct firing *firing) {
    const struct setting *hook = NULL;
    /* Its parent fires SubagentStart and SubagentStop instead. */
    bool skipped =
        launch_flag("subagent") && !fnmatch("hook.@(Session|Stop)*", firing->setting, FNM_EXTMATCH);
    for (size_t i = 0; !skipped && i <= firing->next && (i == 0 || hook); i++)
        hook = config_next(hook, FROM_TRUSTED, firing->setting);
    if (hook == NULL) {
        finish(firing, NULL);
        return;
    }
    firing->next++;
    describe(hook, &firing->hook);
    AUTO_FREE char *cause = NULL;
    struct cell *cell = cell_for(firing, &cause);
    if (cell == NULL) {
        on_job_ended(firing, cause);
        return;
    }
    firing->job = cell_job(cell, "hook", &firing->facts, &firing->hook, &peer, firing);
    double seconds = strtod(pairs_text(&firing->hook, "timeout"), NULL);
    chan_set_deadline(firing->job, (int64_t)(seconds * 1000) + GRACE_MS, "it timed out");
}

void hook_fire(const char *event, const char *const *facts, hook_done *done, void *context) {
    struct firing *firing = xcalloc(1, sizeof(*firing));
    *firing =
        (struct firing){ .setting = xasprintf("hook.%s", event), .done = done, .context = context };
    strv_add_all(&firing->facts,
        WORDS("event", event, "session", journal_id(), "root", project_root(), "mode",
            mode_names[approval_mode()]));
    strv_add_all(&firing->facts, facts);
    LIST_INSERT_HEAD(&firings, firing, link);
    run_next(firing);
}

void hook_cancel(const void *context) {
    struct firing *firing = NULL, *next = NULL;
    LIST_FOREACH_SAFE (firing, &firings, link, next)
        if (firing->context == context) {
            firing->done = NULL;
            finish(firing, NULL);
        }
}
