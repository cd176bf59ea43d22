#include "supervisor/includes.h"

/* Read once, and only if it can count. Its profile is a temporary, so it serves the launch alone.
 */
static struct preference remembered;

static const char *explicit_profile(void) {
    return either(launch_flag("sandbox"), launch_variable("KIGI_SANDBOX"));
}

/* The profile's name by rules 3 to 6, before the requirements have their say. */
static const char *wanted_profile(void) {
    if (explicit_profile() || !remembered.present)
        return either(explicit_profile(), profile_configured(true));
    return remembered.enabled ? either(remembered.profile, profile_configured(false)) : "off";
}

/* Which of those rules it was. */
static const char *wanted_by(void) {
    const struct setting *setting = config_find(FROM_TRUSTED, "sandbox.profile");
    if (explicit_profile())
        return launch_flag("sandbox") ? "flag" : "environment";
    if (remembered.present || setting == NULL)
        return remembered.present ? "preference" : "default";
    if (setting->origin == FROM_PROJECT)
        return "project";
    return setting->origin == FROM_USER ? "config" : "managed";
}

bool choice_may_be_off(void) {
    const char *asked = launch_flag("network"), *place = "--network";
    if (!profile_is_allowed("off"))
        return false;
    CONFIG_EACH (setting, asked ? 0 : FROM_ANY, "sandbox.network")
        if (setting->origin != FROM_UNTRUSTED || !streq(setting->value, "allow")) {
            asked = setting->value;
            place = setting->file;
        }
    const char *remedy = "choose \"allow\" to run without it";
    return asked == NULL || streq(asked, "allow") ||
        failure("the network mode \"%s\" (%s) needs the sandbox; %s", asked, place, remedy);
}

static struct sandbox *read_snapshot(void) {
    const char *path = journal_path("sandbox.json");
    struct sandbox *sandbox = temp_sandbox(NULL);
    struct strv *kept = temp_list();
    PAIRS_EACH (name, value, store_read(path))
        if (!has_prefix(name, "read_") || !home_withholds(value))
            pairs_add(kept, name, value);
    if (!sandbox_from_pairs(sandbox, kept))
        fatal("cannot resume: its sandbox, %s, is missing, damaged or from a later kigi", path);
    if (!profile_is_allowed(profile_name(sandbox)))
        fatal("cannot resume this session: %s", last_failure);
    return sandbox;
}

struct sandbox *choice_provisional(void) {
    struct sandbox *sandbox = journal_is_resumed ? read_snapshot() : NULL;
    if (sandbox == NULL && !explicit_profile())
        remembered = preference_read();
    if (sandbox == NULL && profile_is_allowed(wanted_profile()))
        sandbox = profile_resolve(wanted_profile());
    sandbox = sandbox ? sandbox : profile_resolve("read-only");
    /* Restrictions may lie above the workspace, where a strict sandbox would miss them. */
    sandbox->reads = MAX(sandbox->reads, READ_BUT_SECRETS);
    return sandbox;
}

static const char *resume(struct sandbox *sandbox) {
    sandbox_copy(sandbox, read_snapshot());
    const char *name = profile_name(sandbox), *asked = launch_flag("sandbox");
    const char *network = network_names[profile_network(sandbox)], *wanted = launch_flag("network");
    if (!streq(either(asked, name), name) || !streq(either(wanted, network), network))
        fatal("this session keeps its sandbox \"%s\" with network \"%s\": drop the flag, "
              "or start a new session",
            name, network);
    if (!sandbox->enabled && !asked)
        ui_tell(NOTICE_WARNING, "the sandbox is off, as it was in this session");
    return "session";
}

static const char *choose_afresh(struct sandbox *sandbox) {
    const char *name = wanted_profile(), *source = wanted_by();
    if (!profile_is_allowed(name)) {
        const char *refusal = last_failure;
        if (explicit_profile() || !profile_is_allowed(name = profile_fallback()))
            fatal("%s", refusal);
        if (!streq(source, "default"))
            ui_warn("%s; using \"%s\"", refusal, name);
        source = "requirements";
    }
    bool off = streq(name, "off"), preferred = streq(source, "preference");
    bool named = preferred && remembered.profile;
    const struct sandbox *resolved = profile_resolve(named && off ? remembered.profile : name);
    const char *remedy = preferred ? "; `kigi sandbox reset` forgets the choice made here" : "";
    fatal_if(resolved == NULL, "%s%s", last_failure, remedy);
    sandbox_copy(sandbox, resolved);
    /* While it is off, the sandbox describes what "on" would give, as the project tightens it. */
    sandbox->enabled = !off;
    profile_apply_settings(sandbox, (explicit_profile() && !off) || named);
    sandbox->enabled &= !off || !(explicit_profile() || preferred);
    require(sandbox->enabled || choice_may_be_off());
    if (!sandbox->enabled && preferred)
        ui_tell(NOTICE_WARNING,
            "the sandbox is off, as remembered for this directory; `kigi sandbox on` undoes that");

    int network = word_index(network_names, launch_flag("network"));
    require(profile_allows_network(network));
    if (network >= 0 && sandbox->enabled)
        sandbox->network = (enum network_mode)network;
    return source;
}

const char *choice_make(struct sandbox *sandbox) {
    const char *source = journal_is_resumed ? resume(sandbox) : choose_afresh(sandbox);
    if (launch_flag("plan") && launch_flag("no-plan"))
        fatal("choose one of --permission-mode plan and --no-plan");
    const char *widening = sandbox->planning ? "add-dir|allow-host|no-plan" : "add-dir|allow-host";
    if (launch_flag("fork-session") && launch_pick(widening)->len > 0)
        fatal("a fork starts no wider than its parent: drop --add-dir, --allow-host or --no-plan");
    sandbox->planning = launch_flag("plan") || (sandbox->planning && !launch_flag("no-plan"));
    STRV_EACH (directory, launch_values("add-dir"))
        require(profile_add_directory(sandbox, directory));
    STRV_EACH (entry, launch_values("allow-host"))
        require(profile_allow_host(sandbox, entry));
    return source;
}
