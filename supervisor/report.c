#include "supervisor/includes.h"

static const char *const *const grant_kinds = WORDS("grant", "host", "credential", "mode");

static void send_pairs(const char *section, const struct strv *pairs) {
    chan_send(ui_chan(), SUP_ROW, TEXT(section), LIST(pairs));
}

static int show_sandbox(void) {
    AUTO_STRV struct strv status = { 0 };
    boundary_status(&status);
    send_pairs("", &status);
    return 0;
}

static int remember(bool enabled, const char *profile) {
    struct sandbox checked = { 0 };
    char *cause = NULL;
    if (enabled ? profile &&
                !(profile_resolve(profile, &checked, &cause) && profile_is_allowed(profile, &cause))
                : !choice_may_be_off(&cause))
        fatal("%s", cause);
    sandbox_free(&checked);
    if (!preference_write(enabled, profile))
        fatal("cannot remember the choice: %m");
    AUDIT("preference", "enabled", enabled ? "true" : "false", "workspace", launch.workspace,
        profile ? "profile" : NULL, profile);
    ui_notice(NOTICE_INFO, "the sandbox is %s for new sessions in %s", enabled ? "on" : "off",
        launch.workspace);
    return 0;
}

static int turn_on(void) {
    const char *profile = strv_items(&launch.operands)[0];
    return streq(profile, "off") ? remember(false, NULL) : remember(true, profile);
}

static int turn_off(void) {
    return remember(false, NULL);
}

static int reset(void) {
    if (!preference_forget())
        fatal("cannot forget the choice: %m");
    AUDIT("preference", "enabled", "reset", "workspace", launch.workspace);
    ui_notice(NOTICE_INFO, "new sessions in %s follow the configuration", launch.workspace);
    return 0;
}

/* The job tells a host from a path. */
static int explain(void) {
    AUTO_STRV struct strv arguments = { 0 }, facts = { 0 };
    AUTO_FREE char *refusal = NULL, *cause = NULL;
    pairs_add(&arguments, "path", launch.operands.item[0]);
    sandbox_to_pairs(boundary_sandbox(), &arguments);
    if (!network_may_grant(launch.operands.item[0], &refusal))
        pairs_add(&arguments, "refusal", refusal);
    if (!cell_query(boundary_cell(false, &cause), "explain", &arguments, &facts, NULL, &cause))
        fatal("%s", cause);
    send_pairs("", &facts);
    return 0;
}

static int show_log(void) {
    AUTO_FREE char *path = audit_path();
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    ui_setup("sandbox log", fd);
    return 0;
}

/* Lists the grants of a project, or those for all projects. Returns whether wanted is one. */
static bool list_grants(const char *directory, const char *wanted) {
    AUTO_STRV struct strv stored = { 0 };
    bool found = false;
    store_load(directory, &stored);
    PAIRS_EACH (kind, value, &stored) {
        if (word_index(grant_kinds, kind) < 0 || (wanted && !streq(wanted, value)))
            continue;
        found = true;
        if (wanted == NULL)
            UI_ROW("grants", "grant", value, "kind", streq(kind, "grant") ? "rule" : kind, "scope",
                directory ? "project" : "all");
        else if (!store_amend(directory, WORDS(kind, value), NULL))
            fatal("%s is still granted", value);
    }
    return found;
}

static int show_grants(void) {
    bool here = list_grants(project_identity(), NULL);
    if (!list_grants(NULL, NULL) && !here)
        ui_notice(NOTICE_INFO, "nothing is remembered for %s", project_identity());
    return 0;
}

static int revoke_grant(void) {
    const char *grant = launch.operands.item[0];
    bool here = streq(grant, "all")
        ? store_amend(project_identity(),
              WORDS("grant", "", "host", "", "credential", "", "mode", ""), NULL)
        : list_grants(project_identity(), grant);
    if (!list_grants(NULL, grant) && !here)
        fatal("\"%s\" is not granted here; `kigi permissions` lists what is", grant);
    AUDIT("revocation", "subject", grant);
    return 0;
}

static int trust(void) {
    if (!trust_is_pending())
        ui_notice(NOTICE_INFO, "nothing in %s awaits your trust", project_root());
    trust_settle();
    return trust_is_pending();
}

static int distrust(void) {
    trust_revoke();
    ui_notice(NOTICE_INFO, "%s is no longer trusted", project_root());
    return 0;
}

static void show_rules_file(const char *path, struct bytes text) {
    AUTO_FREE char *size = xasprintf("about %zu tokens", text.len / 4);
    UI_ROW("rules_files", "path", path, "size", size);
}

/* kigi-ctl sorts and words these. No credential reaches it. */
static void show_setting(const struct setting *setting) {
    AUTO_STRV struct strv row = { 0 };
    bool secret =
        fnmatch("*@(api_key|headers.*|query_params.*|secret*)", setting->name, FNM_EXTMATCH) == 0 ||
        (has_suffix(setting->name, "_url") && strpbrk(setting->value, "?@"));
    const char *shown = pairs_get(&setting->detail, "shown");
    const char *state = trust_is_skipped(setting) ? "skipped" : setting->held ? "held" : "";
    strv_add_all(&row,
        WORDS("name", setting->name, "value",
            secret      ? "(hidden)"
                : shown ? shown
                        : setting->value,
            "file", setting->file, "state", state));
    pairs_add_num(&row, "line", setting->line);
    PAIRS_EACH (name, value, &setting->detail)
        pairs_add(&row, name,
            word_index(WORDS("env", "header", "arg", "oidc.client_secret"), name) >= 0 ? NULL
                                                                                       : value);
    send_pairs("setting", &row);
}

static int inspect(void) {
    AUTO_FREE char *cause = NULL;
    show_sandbox();
    UI_ROW("", "mode", mode_names[approval_mode()], "project", project_root(), "trusted",
        trust_is_pending() ? "false" : "true");
    CONFIG_EACH (setting, FROM_ANY, NULL)
        show_setting(setting);
    PAIRS_EACH (flag, rule, &launch.flags)
        if (streq(flag, "allow") || streq(flag, "deny"))
            UI_ROW("setting", "name", flag, "value", rule, "file", "the command line");
    list_grants(project_identity(), NULL);
    list_grants(NULL, NULL);
    project_rules(boundary_cell(false, &cause), show_rules_file);
    return errand_run("library");
}

/* It has passed if something was found. */
static bool check(const char *name, const char *found, const char *fault) {
    UI_ROW("checks", "check", name, "result", found ? "ok" : "FAILED", "detail",
        found ? found : fault);
    return found != NULL;
}

static int doctor(void) {
    struct sandbox probe = { 0 };
    AUTO_FREE char *cause = NULL, *no_model = NULL, *sessions = home_state_directory("sessions");
    sandbox_set_builtin(&probe, "read-only");
    home_seal(&probe);
    struct cell *cell = cell_new(&probe, CELL_OFFLINE, NULL, &cause);
    AUTO_FREE char *tier = cell ? xasprintf("tier %s, Landlock ABI %s. %s", cell_fact(cell, "tier"),
                                      cell_fact(cell, "landlock_abi"), cell_fact(cell, "limits"))
                                : NULL;
    sandbox_free(&probe);

    bool well = check("sandbox", tier, cause);
    well &= check("sessions", sessions && access(sessions, W_OK) == 0 ? sessions : NULL,
        "the kigi home cannot be written");
    well &= check("ripgrep", home_ripgrep(), "rg is missing: install ripgrep");
    bool has_model = model_switch(launch_flag("model"), &no_model);
    well &= check("model", has_model ? model_name() : NULL, no_model);
    if (cell) {
        boundary_survey();
        boundary_choose();
        check("configuration", "every file loads, and its sandbox can be enforced", NULL);
    }
    const struct setting *floor = config_next(NULL, FROM_REQUIREMENTS, NULL);
    AUDIT("doctor", "result", well ? "ok" : "failed");
    check("requirements", floor ? "valid, and in force" : "none are set", NULL);
    return !well;
}

static int show_syntax(void);

/* The sentences that `kigi help` adds are in ui/ctl/help.c. */
static const struct subcommand subcommands[] = {
    { "help", "", 0, 0, show_syntax, NEEDS_NOTHING },
    { "version", "", 0, 0, NULL, NEEDS_NOTHING },
    { "completions", "SHELL", 1, 1, show_syntax, NEEDS_NOTHING },
    { "models", "[PROVIDER]", 0, 1, model_report },
    { "login", "[PROVIDER]", 0, 1, login_subcommand },
    { "logout", "[PROVIDER]", 0, 1, logout_subcommand },
    { "sessions", "[VERB]", 0, 99, archive_subcommand },
    { "sessions rewind", "ID [N|undo]", 1, 3, checkpoint_rewind },
    { "sessions diff", "ID [N]", 1, 2, checkpoint_diff },
    { "memory clear", "", 0, 0, memory_subcommand },
    { "leader", "start|status|stop", 1, 1, attach_leader, NEEDS_NOTHING },
    { "dashboard", "", 0, 0, attach_dashboard },
    { "worktree", "[VERB]", 0, 2, worktree_subcommand },
    { "agent", "stdio|serve|headless", 1, 1, gateway_run },
    { "plugin", "[VERB]", 0, 2, plugin_subcommand },
    { "import-claude", "", 0, 0, import_subcommand },
    { "mcp", "[VERB]", 0, -1, mcp_subcommand },
    { "sandbox status", "", 0, 0, show_sandbox, NEEDS_SANDBOX },
    { "sandbox on", "[PROFILE]", 0, 1, turn_on, NEEDS_PROJECT },
    { "sandbox off", "", 0, 0, turn_off, NEEDS_PROJECT },
    { "sandbox reset", "", 0, 0, reset },
    { "sandbox explain", "PATH|HOST", 1, 1, explain, NEEDS_SANDBOX },
    { "sandbox log", "", 0, 0, show_log },
    { "sandbox run", "-- COMMAND...", 1, -1, run_command },
    { "permissions", "", 0, 0, show_grants, NEEDS_PROJECT },
    { "permissions revoke", "GRANT|all", 1, 1, revoke_grant, NEEDS_PROJECT },
    { "trust", "", 0, 0, trust, NEEDS_PROJECT },
    { "trust revoke", "", 0, 0, distrust, NEEDS_PROJECT },
    { "inspect", "", 0, 0, inspect, NEEDS_SANDBOX },
    { "doctor", "", 0, 0, doctor },
};

/* kigi-ctl makes the help and the completions of this. */
static int show_syntax(void) {
    for (size_t i = 0; i < NITEMS(subcommands); i++)
        UI_ROW("subcommand", subcommands[i].name, subcommands[i].operands);
    UI_ROW("flags", NULL);
    return 0;
}

/* `kigi sandbox` is `kigi sandbox status`, and "sandbox off" in quotes is a prompt. */
const struct subcommand *subcommand_find(void) {
    const struct subcommand *found = NULL;
    const char *const *words = strv_items(&launch.operands);
    if (words[0] == NULL || strchr(words[0], ' '))
        return NULL;
    AUTO_FREE char *two = xasprintf("%s %s", words[0], words[1] ? words[1] : "status");
    for (size_t i = 0; i < NITEMS(subcommands); i++)
        if (streq(subcommands[i].name, two) || (!found && streq(subcommands[i].name, words[0])))
            found = &subcommands[i];
    return found;
}

const struct subcommand *subcommand_choose(void) {
    if (launch_flag("help") || launch_flag("version"))
        return &subcommands[launch_flag("help") ? 0 : 1];
    const struct subcommand *command = subcommand_find();
    if (command == NULL && launch.operands.len > 1)
        fatal("\"%s %s\" is not a command (see kigi --help); a prompt needs quotes",
            launch.operands.item[0], launch.operands.item[1]);
    if (command == NULL)
        return NULL;
    AUTO_STRV struct strv words = launch.operands;
    launch.operands = (struct strv){ 0 };
    strv_add_all(&launch.operands,
        strv_items(&words) + (strchr(command->name, ' ') && words.len > 1 ? 2 : 1));
    int count = (int)launch.operands.len;
    if (count < command->least || (command->most >= 0 && count > command->most) ||
        (islower((unsigned char)*command->operands) &&
            !options_allow(command->operands, launch.operands.item[0])))
        fatal("usage: kigi %s %s", command->name, command->operands);
    return command;
}
