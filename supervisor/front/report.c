#include "supervisor/includes.h"

static void show_sandbox(void) {
    ui_row("", boundary_status());
}

static void remember(bool on, const char *profile) {
    require(on || choice_may_be_off());
    require(!profile || (profile_resolve(profile) && profile_is_allowed(profile)));
    fatal_if(!preference_write(on, profile), "cannot remember the choice: %m");
    AUDIT("preference", "enabled", TRUTH(on), "workspace", launch.workspace, "profile", profile);
    ui_inform("the sandbox is %s for new sessions in %s", on ? "on" : "off", launch.workspace);
}

static void turn_on(void) {
    const char *profile = *strv_items(&launch.operands);
    remember(!streq(profile, "off"), streq(profile, "off") ? NULL : profile);
}

static void turn_off(void) {
    remember(false, NULL);
}

static void reset(void) {
    fatal_if(!preference_forget(), "cannot forget the choice: %m");
    AUDIT("preference", "enabled", "reset", "workspace", launch.workspace);
    ui_inform("new sessions in %s follow the configuration", launch.workspace);
}

/* The job tells a host from a path. */
static void explain(void) {
    const char *subject = launch.operands.item[0];
    struct strv *arguments = PAIRS_ADD(pairs_of_sandbox(boundary_now), "path", subject);
    pairs_add(arguments, "refusal", network_may_grant(subject) ? NULL : last_failure);
    ui_row("", cell_require("explain", arguments));
}

static void show_log(void) {
    AUTO_CLOSE int fd = open(audit_path(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ui_setup("sandbox log", fd);
}

/* Lists the grants of a project, or those for all projects; or revokes one. Returns how many. */
static int visit_grants(const char *directory, const char *revoked) {
    const struct strv *stored = store_require(store_project_path(directory));
    int found = 0;
    PAIRS_EACH (kind, value, pairs_pick(stored, "grant|host|credential|mode")) {
        found += !revoked || streq(revoked, value);
        if (revoked == NULL)
            UI_ROW("grants", "grant", value, "kind", streq(kind, "grant") ? "rule" : kind, "scope",
                directory ? "project" : "all");
        else if (streq(revoked, value) && !store_amend(directory, PAIRS(kind, value), NULL))
            fatal("%s is still granted", value);
    }
    return found;
}

static void show_grants(void) {
    bool here = visit_grants(project_identity(), NULL);
    if (!visit_grants(NULL, NULL) && !here)
        ui_inform("nothing is remembered for %s", project_identity());
}

static void revoke_grant(void) {
    const char *grant = launch.operands.item[0];
    const struct strv *all = PAIRS("grant", "", "host", "", "credential", "", "mode", "");
    bool here = streq(grant, "all") ? store_amend(project_identity(), all, NULL)
                                    : visit_grants(project_identity(), grant);
    if (!visit_grants(NULL, grant) && !here)
        fatal("\"%s\" is not granted here; `kigi permissions` lists what is", grant);
    AUDIT("revocation", "subject", grant);
}

static void trust(void) {
    if (!trust_is_pending())
        ui_inform("nothing in %s awaits your trust", project_root());
    trust_settle();
    session_exit(trust_is_pending(), NULL);
}

static void distrust(void) {
    trust_revoke();
    ui_inform("%s is no longer trusted", project_root());
}

static void show_rules_file(const char *path, struct bytes text) {
    UI_ROW("rules_files", "path", path, "size", temp_text("about %zu tokens", text.len / 4));
}

/* kigi-ctl sorts and words these. No credential reaches it. */
static void show_setting(const struct setting *setting) {
    bool secret = matches("*@(api_key|headers.*|query_params.*|secret*)", setting->name) ||
        (has_suffix(setting->name, "_url") && strpbrk(setting->value, "?@"));
    const char *shown = either(pairs_get(&setting->detail, "shown"), setting->value);
    const char *state = trust_is_skipped(setting) ? "skipped" : setting->held ? "held" : "";
    struct strv *row = PAIRS("name", setting->name, "value", secret ? "(hidden)" : shown, "file",
        setting->file, "state", state, "line", temp_number(setting->line));
    strv_append(row, pairs_pick(&setting->detail, "!(env|header|arg|oidc.client_secret)"));
    ui_row("setting", row);
}

static void inspect(void) {
    show_sandbox();
    UI_ROW("", "mode", approval_mode(), "project", project_root(), "trusted",
        TRUTH(!trust_is_pending()));
    CONFIG_EACH (setting, FROM_ANY, "*")
        show_setting(setting);
    visit_grants(project_identity(), NULL);
    visit_grants(NULL, NULL);
    project_rules(boundary_cell(false), show_rules_file);
}

static bool check(const char *name, bool ok, const char *found, const char *fault) {
    UI_ROW("checks", "check", name, "result", ok ? "ok" : "FAILED", "detail", ok ? found : fault);
    return ok;
}

static void doctor(void) {
    const char *sessions = home_state_directory("sessions");
    struct sandbox *probe = profile_resolve("read-only");
    home_seal(probe);
    struct cell *cell = cell_new(probe, CELL_OFFLINE, NULL);
    const struct strv *facts = cell ? &cell->facts : NULL;
    const char *tier = temp_text("tier %s, Landlock ABI %s. %s", pairs_text(facts, "tier"),
        pairs_text(facts, "landlock_abi"), pairs_text(facts, "limits"));

    bool well = check("sandbox", cell, tier, last_failure);
    well &= check("sessions", sessions && access(sessions, W_OK) == 0, sessions,
        "the kigi home cannot be written");
    well &= check("ripgrep", home_ripgrep, home_ripgrep, "rg is missing: install ripgrep");
    bool has_model = model_switch(launch_flag("model"));
    well &= check("model", has_model, model_name(), last_failure);
    if (cell) {
        boundary_survey();
        boundary_choose();
        check("configuration", true, "every file loads, and its sandbox can be enforced", NULL);
    }
    const struct setting *floor = config_next(NULL, FROM_REQUIREMENTS, "*");
    AUDIT("doctor", "result", well ? "ok" : "failed");
    check("requirements", true, floor ? "valid, and in force" : "none are set", NULL);
    session_exit(!well, NULL);
}

static void show_syntax(void);

/* The sentences that `kigi help` adds are in ui/ctl/help.c. */
static const struct subcommand subcommands[] = {
    { "help", "", 0, 0, show_syntax, NEEDS_NOTHING },
    { "version", "", 0, 0, NULL, NEEDS_NOTHING },
    { "completions", "SHELL", 1, 1, show_syntax, NEEDS_NOTHING },
    { "models", "[PROVIDER]", 0, 1, model_report },
    { "login", "[PROVIDER]", 0, 1, login_subcommand },
    { "logout", "[PROVIDER]", 0, 1, logout_subcommand },
    { "sessions", "[VERB]", 0, 99, .job = "sessions" },
    { "sessions rewind", "ID [N|undo]", 1, 3, checkpoint_open_session, .job = "rewind" },
    { "sessions diff", "ID [N]", 1, 2, checkpoint_open_session, .job = "diff" },
    { "memory clear", "", 0, 0, NULL, NEEDS_PROJECT, "memory" },
    { "leader", "start|status|stop", 1, 1, attach_leader, NEEDS_NOTHING },
    { "dashboard", "", 0, 0, attach_dashboard },
    { "worktree", "[VERB]", 0, 2, worktree_subcommand, NEEDS_SANDBOX },
    { "agent", "stdio|serve|headless", 1, 1, gateway_run },
    { "plugin", "[VERB]", 0, 2, plugin_subcommand },
    { "import-claude", "", 0, 0, import_subcommand },
    { "mcp", "[VERB]", 0, -1, mcp_subcommand, NEEDS_SANDBOX },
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
    { "inspect", "", 0, 0, inspect, NEEDS_SANDBOX, "library" },
    { "doctor", "", 0, 0, doctor },
};

/* kigi-ctl makes the help and the completions of this. */
static void show_syntax(void) {
    for (size_t i = 0; i < NITEMS(subcommands); i++)
        UI_ROW("subcommand", subcommands[i].name, subcommands[i].operands);
    ui_row("flags", temp_split(options_syntax, ";"));
}

/* `kigi sandbox` is `kigi sandbox status`, and "sandbox off" in quotes is a prompt. */
const struct subcommand *subcommand_find(void) {
    const struct subcommand *found = NULL;
    const char *const *words = strv_items(&launch.operands);
    if (words[0] == NULL || strchr(words[0], ' '))
        return NULL;
    const char *two = temp_text("%s %s", words[0], either(words[1], "status"));
    for (size_t i = 0; i < NITEMS(subcommands); i++)
        if (streq(subcommands[i].name, two) || (!found && streq(subcommands[i].name, words[0])))
            found = &subcommands[i];
    return found;
}

const struct subcommand *subcommand_choose(bool is_adopted) {
    if (launch_flag("help") || launch_flag("version"))
        return &subcommands[launch_flag("help") ? 0 : 1];
    bool only_prompt = is_adopted && !launch_flag("subcommand");
    const struct subcommand *command = only_prompt ? NULL : subcommand_find();
    if (command == NULL && launch.operands.len > 1)
        fatal("\"%s %s\" is not a command (see kigi --help); a prompt needs quotes",
            launch.operands.item[0], launch.operands.item[1]);
    if (command == NULL)
        return NULL;
    size_t named = strchr(command->name, ' ') && launch.operands.len > 1 ? 2 : 1;
    strv_set(&launch.operands, temp_words(strv_items(&launch.operands) + named));
    int count = (int)launch.operands.len;
    if (count < command->least || (command->most >= 0 && count > command->most) ||
        (islower((unsigned char)*command->operands) &&
            !options_allow(command->operands, launch.operands.item[0])))
        fatal("usage: kigi %s %s", command->name, command->operands);
    return command;
}

void subcommand_run(const struct subcommand *command) {
    if (command->needs >= NEEDS_PROJECT)
        boundary_survey();
    if (command->needs == NEEDS_SANDBOX)
        boundary_choose();
    if (command->run)
        command->run();
    if (command->job)
        errand_run(command->job);
    session_exit(0, NULL);
}
