#include "supervisor/includes.h"

/* Read once, for the provisional sandbox, and only if it can count. */
static struct preference remembered;

static const char *explicit_profile(void) {
    return launch_flag("sandbox") ? launch_flag("sandbox") : launch_variable("KIGI_SANDBOX");
}

/* The profile's name by rules 3 to 6, before the requirements have their say. */
static const char *wanted_profile(const char **source) {
    const char *configured = profile_configured(source);
    if (explicit_profile()) {
        *source = launch_flag("sandbox") ? "flag" : "environment";
        return explicit_profile();
    }
    if (!remembered.present)
        return configured;
    *source = "preference";
    if (!remembered.enabled || remembered.profile)
        return remembered.enabled ? remembered.profile : "off";
    return streq(configured, "off") ? "workspace" : configured;
}

bool choice_may_be_off(char **cause) {
    const char *asked = launch_flag("network"), *place = "--network";
    if (!profile_is_allowed("off", cause))
        return false;
    CONFIG_EACH (setting, asked ? 0 : FROM_ANY, "sandbox.network")
        if (setting->origin != FROM_UNTRUSTED || !streq(setting->value, "allow")) {
            asked = setting->value;
            place = setting->file;
        }
    return asked == NULL || streq(asked, "allow") ||
        fail(cause,
            "the network mode \"%s\" (%s) needs the sandbox; choose \"allow\" to run without "
            "it",
            asked, place);
}

static void read_snapshot(struct sandbox *sandbox) {
    AUTO_FREE char *path = journal_path("sandbox.json");
    AUTO_STRV struct strv stored = { 0 }, kept = { 0 };
    bool read = store_read(path, &stored) == STORE_READ;
    PAIRS_EACH (name, value, &stored)
        if (!has_prefix(name, "read_") || !home_withholds(value))
            pairs_add(&kept, name, value);
    if (!read || !sandbox_from_pairs(sandbox, &kept))
        fatal("cannot resume: its sandbox, %s, is missing, damaged or from a later kigi", path);
}

void choice_provisional(struct sandbox *sandbox) {
    if (!journal_is_resumed() && !explicit_profile())
        remembered = preference_read();
    const char *source = NULL, *name = journal_is_resumed() ? NULL : wanted_profile(&source);
    AUTO_FREE char *refusal = NULL, *cause = NULL;
    if (journal_is_resumed()) {
        read_snapshot(sandbox);
        if (!profile_is_allowed(sandbox->enabled ? sandbox->profile : "off", &cause))
            fatal("cannot resume this session: %s", cause);
    } else if (!profile_is_allowed(name, &refusal) || !profile_resolve(name, sandbox, &cause)) {
        sandbox_free(sandbox);
        sandbox_set_builtin(sandbox, "read-only");
    }
    /* Restrictions may lie above the workspace, where a strict sandbox would miss them. */
    if (sandbox->reads == READ_SYSTEM)
        sandbox->reads = READ_BUT_SECRETS;
}

static void resume(struct sandbox *sandbox) {
    read_snapshot(sandbox);
    const char *name = sandbox->enabled ? sandbox->profile : "off", *asked = launch_flag("sandbox");
    const char *network = network_names[sandbox->enabled ? sandbox->network : NETWORK_ALLOW];
    if ((asked && !streq(asked, name)) ||
        (launch_flag("network") && !streq(launch_flag("network"), network)))
        fatal("this session keeps its sandbox \"%s\" with network \"%s\": drop the flag, "
              "or start a new session",
            name, network);
    if (!sandbox->enabled && !asked)
        ui_notice(NOTICE_WARNING, "the sandbox is off, as it was in this session");
}

static const char *choose_afresh(struct sandbox *sandbox) {
    const char *source = NULL, *name = wanted_profile(&source);
    AUTO_FREE char *refusal = NULL;
    char *cause = NULL;
    if (!profile_is_allowed(name, &refusal)) {
        if (explicit_profile() || !profile_is_allowed(name = profile_fallback(), &cause))
            fatal("%s", refusal);
        if (!streq(source, "default"))
            ui_notice(NOTICE_WARNING, "%s; using \"%s\"", refusal, name);
        source = "requirements";
    }
    bool off = streq(name, "off"), preferred = streq(source, "preference");
    if (!profile_resolve(
            off && preferred && remembered.profile ? remembered.profile : name, sandbox, &cause))
        fatal(
            "%s%s", cause, preferred ? "; `kigi sandbox reset` forgets the choice made here" : "");
    /* While it is off, the sandbox describes what "on" would give, as the project tightens it. */
    sandbox->enabled = !off;
    profile_apply_settings(
        sandbox, (explicit_profile() && !off) || (preferred && remembered.profile));
    sandbox->enabled &= !off || !(explicit_profile() || preferred);
    if (!sandbox->enabled && !choice_may_be_off(&cause))
        fatal("%s", cause);
    if (!sandbox->enabled && preferred)
        ui_notice(NOTICE_WARNING,
            "the sandbox is off, as remembered for this directory; `kigi sandbox on` "
            "undoes that");

    int network = word_index(network_names, launch_flag("network"));
    if (network > (int)profile_max_network())
        fatal("the administrator allows no network mode wider than \"%s\"",
            network_names[profile_max_network()]);
    if (network >= 0 && sandbox->enabled)
        sandbox->network = (enum network_mode)network;
    return source;
}

const char *choice_make(struct sandbox *sandbox) {
    const char *source = journal_is_resumed() ? "session" : choose_afresh(sandbox);
    char *cause = NULL;
    if (journal_is_resumed())
        resume(sandbox);
    if (launch_flag("plan") && launch_flag("no-plan"))
        fatal("choose one of --permission-mode plan and --no-plan");
    if (launch_flag("fork-session") &&
        (launch_flag("add-dir") || launch_flag("allow-host") ||
            (sandbox->planning && launch_flag("no-plan"))))
        fatal("a fork starts no wider than its parent: drop --add-dir, --allow-host or "
              "--no-plan");
    sandbox->planning = launch_flag("plan") || (sandbox->planning && !launch_flag("no-plan"));
    PAIRS_EACH (flag, value, &launch.flags)
        if ((streq(flag, "add-dir") && !profile_add_directory(sandbox, value, &cause)) ||
            (streq(flag, "allow-host") && !profile_allow_host(sandbox, value, &cause)))
            fatal("%s", cause);
    return source;
}
