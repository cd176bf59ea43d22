#include "supervisor/includes.h"

static const char *const *const grant_kinds = WORDS("grant", "host", "credential", "mode");

static void send_pairs(const char *section, const struct strv *pairs) {
    chan_send(ui_chan(), SUP_ROW, TEXT(section), LIST(pairs));
}

int report_version(void) {
    UI_ROW("", "kigi", KIGI_VERSION);
    return 0;
}

int report_sandbox(void) {
    AUTO_STRV struct strv status = { 0 };
    boundary_survey();
    boundary_choose();
    boundary_status(&status);
    send_pairs("", &status);
    return 0;
}

static int remember(bool enabled, const char *profile) {
    struct sandbox checked = { 0 };
    char *cause = NULL;
    boundary_survey();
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

int report_turn_on(void) {
    const char *profile = strv_items(&launch.operands)[0];
    return streq(profile, "off") ? report_turn_off() : remember(true, profile);
}

int report_turn_off(void) {
    return remember(false, NULL);
}

int report_reset(void) {
    if (!preference_forget())
        fatal("cannot forget the choice: %m");
    AUDIT("preference", "enabled", "reset", "workspace", launch.workspace);
    ui_notice(NOTICE_INFO, "new sessions in %s follow the configuration", launch.workspace);
    return 0;
}

static void explain_host(const char *host) {
    const struct sandbox *sandbox = boundary_sandbox();
    AUTO_FREE char *refusal = NULL, *grant = xasprintf("--allow-host %s", host);
    struct host parsed = { 0 };
    bool valid = host_parse(&parsed, host, strlen(host), 443);
    bool listed = valid && host_listed(&sandbox->hosts, &parsed);
    bool is_public = valid && host_classify(&parsed) == HOST_PUBLIC;
    if (!sandbox->enabled || !network_may_grant(host, &refusal))
        UI_ROW("", "host", host, "connect", refusal ? "false" : "true", "reason",
            refusal ? refusal : "the sandbox is off");
    else if (listed || (sandbox->network == NETWORK_ALLOW && is_public))
        UI_ROW("", "host", host, "connect", "true", "reason",
            listed ? "it is on the allowlist" : "any public host is allowed");
    else
        UI_ROW("", "host", host, "connect", "false", "reason", "it is not on the allowlist",
            "grant", grant);
}

int report_explain(void) {
    AUTO_STRV struct strv arguments = { 0 }, facts = { 0 };
    const char *subject = launch.operands.item[0];
    char *cause = NULL;
    boundary_survey();
    boundary_choose();
    if (strpbrk(subject, ".:") && !strchr("./~", subject[0]) && !host_entry_fault(subject) &&
        faccessat(AT_FDCWD, subject, F_OK, AT_SYMLINK_NOFOLLOW) < 0) {
        explain_host(subject);
        return 0;
    }
    pairs_add(&arguments, "path", subject);
    pairs_add(&facts, "path", subject);
    if (!cell_query(boundary_cell(false, &cause), "explain", &arguments, &facts, NULL, &cause))
        fatal("%s", cause);
    send_pairs("", &facts);
    return 0;
}

int report_log(void) {
    AUTO_FREE char *path = audit_path();
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    ui_setup("sandbox log", fd);
    return 0;
}

/* Lists the grants of a project, or those for all projects. Returns whether wanted is one. */
static bool list_grants(const char *directory, const char *wanted) {
    AUTO_FREE char *path = store_project_path(directory);
    AUTO_STRV struct strv stored = { 0 };
    bool found = false;
    store_require(path, &stored);
    PAIRS_EACH (kind, value, &stored) {
        if (word_index(grant_kinds, kind) < 0 || (wanted && !streq(wanted, value)))
            continue;
        found = true;
        if (wanted == NULL)
            UI_ROW("grants", "grant", value, "kind", streq(kind, "grant") ? "rule" : kind, "scope",
                directory ? "project" : "all");
        else if (!store_change(path, WORDS(kind, value), NULL))
            fatal("%s is still granted", value);
    }
    return found;
}

int report_grants(void) {
    boundary_survey();
    bool here = list_grants(project_identity(), NULL);
    if (!list_grants(NULL, NULL) && !here)
        ui_notice(NOTICE_INFO, "nothing is remembered for %s", project_identity());
    return 0;
}

int report_revoke(void) {
    const char *grant = launch.operands.item[0];
    boundary_survey();
    AUTO_FREE char *path = store_project_path(project_identity());
    bool here = streq(grant, "all")
        ? store_change(path, WORDS("grant", "", "host", "", "credential", "", "mode", ""), NULL)
        : list_grants(project_identity(), grant);
    if (!list_grants(NULL, grant) && !here)
        fatal("\"%s\" is not granted here; `kigi permissions` lists what is", grant);
    AUDIT("revocation", "subject", grant);
    return 0;
}

int report_trust(void) {
    boundary_survey();
    if (!trust_is_pending())
        ui_notice(NOTICE_INFO, "nothing in %s awaits your trust", project_root());
    trust_settle();
    return trust_is_pending();
}

int report_distrust(void) {
    boundary_survey();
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

int report_inspect(void) {
    AUTO_FREE char *cause = NULL;
    report_sandbox();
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

static bool check(const char *name, bool passed, const char *good, const char *bad) {
    UI_ROW(
        "checks", "check", name, "result", passed ? "ok" : "FAILED", "detail", passed ? good : bad);
    return passed;
}

int report_doctor(void) {
    struct sandbox probe = { 0 };
    AUTO_FREE char *cause = NULL, *no_model = NULL, *sessions = home_state_directory("sessions");
    sandbox_set_builtin(&probe, "read-only");
    home_seal(&probe);
    struct cell *cell = cell_new(&probe, CELL_OFFLINE, NULL, &cause);
    AUTO_FREE char *tier = cell ? xasprintf("tier %s, Landlock ABI %s. %s", cell_fact(cell, "tier"),
                                      cell_fact(cell, "landlock_abi"), cell_fact(cell, "limits"))
                                : NULL;
    sandbox_free(&probe);

    bool well = check("sandbox", cell != NULL, tier, cause);
    well &= check("sessions", sessions && access(sessions, W_OK) == 0, sessions,
        "the kigi home cannot be written");
    well &=
        check("ripgrep", home_ripgrep() != NULL, home_ripgrep(), "rg is missing: install ripgrep");
    bool has_model = model_switch(launch_flag("model"), &no_model);
    well &= check("model", has_model, has_model ? model_name() : NULL, no_model);
    if (cell) {
        boundary_survey();
        boundary_choose();
        check("configuration", true, "every file loads, and its sandbox can be enforced", NULL);
    }
    const struct setting *floor = config_next(NULL, FROM_REQUIREMENTS, NULL);
    AUDIT("doctor", "result", well ? "ok" : "failed");
    check("requirements", true, floor ? "valid, and in force" : "none are set", NULL);
    return !well;
}
