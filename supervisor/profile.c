#include "supervisor/includes.h"

#define REQUIREMENTS "/etc/kigi/requirements.toml"

const char *profile_configured(const char **source) {
    const struct setting *setting = config_find(FROM_TRUSTED, "sandbox.profile");
    *source = !setting                    ? "default"
        : setting->origin == FROM_MANAGED ? "managed"
        : setting->origin == FROM_USER    ? "config"
                                          : "project";
    return setting ? setting->value : "workspace";
}

bool profile_grant(struct sandbox *sandbox, const char *path, bool writable, char **cause) {
    AUTO_FREE char *whole = path_normal(path, launch.workspace, launch.home);
    if (!home_may_grant(whole))
        return fail(
            cause, "%s cannot be granted: it holds kigi's own configuration or records", whole);
    strv_add_once(writable ? &sandbox->read_write : &sandbox->read_only, whole);
    return true;
}

bool profile_add_directory(struct sandbox *sandbox, const char *path, char **cause) {
    AUTO_FREE char *whole = path_normal(path, launch.workspace, launch.home);
    if (sandbox->enabled && sandbox->writes == WRITE_TEMP)
        return fail(cause, "cannot make %s writable: the profile \"%s\" writes nothing", whole,
            sandbox->profile);
    if (access(whole, F_OK) < 0)
        return fail(cause, "cannot make %s writable: %m", whole);
    return profile_grant(sandbox, whole, true, cause);
}

bool profile_allow_host(struct sandbox *sandbox, const char *entry, char **cause) {
    if (host_entry_fault(entry))
        return fail(cause, "cannot allow the host \"%s\": %s", entry, host_entry_fault(entry));
    strv_add_once(&sandbox->hosts, entry);
    return true;
}

static void add_glob(struct strv *globs, const struct setting *setting) {
    AUTO_FREE char *base = config_base(setting),
                   *glob = glob_anchor(setting->value, base, launch.home);
    strv_add_once(globs, glob);
}

static void set_network(struct sandbox *sandbox, const struct setting *setting) {
    int index = word_index(network_names, setting->value);
    enum network_mode mode = index < 0 ? NETWORK_DENY : (enum network_mode)index;
    sandbox->network = setting->origin == FROM_UNTRUSTED ? MIN(sandbox->network, mode) : mode;
}

static bool is_field_of(const struct setting *setting, const char *profile) {
    return setting->key.len == 3 && streq(setting->key.item[0], "profiles") &&
        streq(setting->key.item[1], profile) && *setting->value;
}

/* An untrusted field only tightens. */
static bool apply_field(struct sandbox *sandbox, const struct setting *setting, char **cause) {
    const char *field = setting->key.item[2];
    bool trusted = setting->origin != FROM_UNTRUSTED, writable = streq(field, "read_write");
    AUTO_FREE char *base = config_base(setting),
                   *path = path_normal(setting->value, base, launch.home);
    AUTO_SANDBOX struct sandbox limit = { 0 };
    if (streq(field, "extends") && !trusted && sandbox_set_builtin(&limit, setting->value))
        sandbox_narrow(sandbox, &limit);
    if (streq(field, "deny"))
        add_glob(&sandbox->deny, setting);
    if (streq(field, "network"))
        set_network(sandbox, setting);
    if (streq(field, "read_only") && (!trusted || path_within(path, launch.workspace)) &&
        !path_within(launch.workspace, path))
        add_glob(&sandbox->protect, setting);
    if (trusted && streq(field, "allowed_hosts"))
        strv_add_once(&sandbox->hosts, setting->value);
    AUTO_FREE char *why = NULL;
    if (trusted && (writable || streq(field, "read_only")) && !home_withholds(path) &&
        !profile_grant(sandbox, path, writable, &why))
        return fail(cause, "%s:%d: %s", setting->file, (int)setting->line, why);
    return true;
}

static char *definition(unsigned origins, const char *name) {
    AUTO_STRV struct strv lines = { 0 };
    CONFIG_EACH (setting, origins, NULL)
        if (is_field_of(setting, name))
            strv_adopt(&lines, xasprintf("%s=%s", setting->name, setting->value));
    strv_sort(&lines);
    return strv_join(&lines, "\n");
}

/* What an untrusted profile starts from: the sandbox that the person would have had without it. */
static bool resolve_own(const char *but, struct sandbox *sandbox, char **cause) {
    const char *own = config_get("sandbox.profile");
    bool known = own && !streq(own, but) && !streq(own, "off") &&
        !config_find(FROM_UNTRUSTED, "profiles.%s.extends", own);
    return profile_resolve(known ? own : "workspace", sandbox, cause);
}

static bool resolve_custom(const char *name, struct sandbox *sandbox, char **cause) {
    const struct setting *extends = NULL;
    for (unsigned origin = FROM_REQUIREMENTS; origin <= FROM_UNTRUSTED && !extends; origin <<= 1)
        extends = config_find(origin, "profiles.%s.extends", name);
    if (extends == NULL)
        return fail(cause,
            "unknown sandbox profile \"%s\": use workspace, read-only, strict, devbox or "
            "off, "
            "or define [profiles.%s] in %s/sandbox.toml",
            name, name, launch.kigi_home);
    if (extends->origin == FROM_UNTRUSTED
            ? !resolve_own(name, sandbox, cause)
            : !sandbox_set_builtin(sandbox, extends->value) || !sandbox->enabled)
        return *cause
            ? false
            : fail(cause, "%s: profile \"%s\" must extend a built-in one", extends->file, name);

    unsigned origins = extends->origin & FROM_PROJECT_FILES ? FROM_PROJECT_FILES : extends->origin;
    CONFIG_EACH (setting, origins, NULL)
        if (is_field_of(setting, name) && !apply_field(sandbox, setting, cause))
            return false;
    AUTO_FREE char *restricts = xasprintf("profiles.%s.restrict_network", name);
    CONFIG_EACH (setting, origins, restricts)
        sandbox->network = streq(setting->value, "true") ? NETWORK_DENY : sandbox->network;
    xreplace(&sandbox->profile, name);

    AUTO_FREE char *used = definition(origins, name),
                   *projects = definition(FROM_PROJECT_FILES, name);
    if (*projects && !streq(used, projects))
        ui_notice(NOTICE_WARNING,
            "this project defines the profile \"%s\" differently; using the one in %s", name,
            extends->file);
    return true;
}

bool profile_resolve(const char *name, struct sandbox *sandbox, char **cause) {
    const char *source = NULL, *configured = profile_configured(&source);
    *cause = NULL;
    if (!streq(name, "off"))
        return sandbox_set_builtin(sandbox, name) || resolve_custom(name, sandbox, cause);
    if (!profile_resolve(streq(configured, "off") ? "workspace" : configured, sandbox, cause))
        return false;
    sandbox->enabled = false;
    return true;
}

void profile_apply_settings(struct sandbox *sandbox, bool chosen_by_person) {
    /* A profile that closes the network is chosen for that; a general default does not open it. */
    bool closed = sandbox->network == NETWORK_DENY;
    CONFIG_EACH (setting, closed ? 0 : FROM_TRUSTED, "sandbox.network")
        set_network(sandbox, setting);
    CONFIG_EACH (setting, FROM_UNTRUSTED, "sandbox.network")
        set_network(sandbox, setting);
    config_values(FROM_TRUSTED, "sandbox.allowed_hosts", &sandbox->hosts);

    CONFIG_EACH (setting, chosen_by_person ? 0 : FROM_UNTRUSTED, "sandbox.profile") {
        AUTO_SANDBOX struct sandbox limit = { 0 };
        const struct sandbox before = *sandbox;
        AUTO_FREE char *cause = NULL;
        if (!profile_resolve(setting->value, &limit, &cause))
            fatal("%s: %s", setting->file, cause);
        if (limit.enabled) {
            sandbox_narrow(sandbox, &limit);
            strv_add_all(&sandbox->deny, strv_items(&limit.deny));
            strv_add_all(&sandbox->protect, strv_items(&limit.protect));
            sandbox->enabled = true;
            if (before.reads != sandbox->reads || before.writes != sandbox->writes ||
                before.deny.len != sandbox->deny.len)
                xreplace(&sandbox->profile, limit.profile);
        }
    }
}

void profile_check_settings(void) {
    AUTO_SANDBOX struct sandbox builtin = { 0 };
    CONFIG_EACH (setting, FROM_ANY, NULL) {
        const char *fault = NULL;
        if (*setting->value == '\0' ||
            (!has_prefix(setting->name, "sandbox.") && !has_prefix(setting->name, "profiles.")))
            continue;
        if (has_suffix(setting->name, ".deny"))
            fault = glob_fault(setting->value);
        else if (has_suffix(setting->name, ".allowed_hosts"))
            fault = host_entry_fault(setting->value);
        else if (streq(setting->name, "sandbox.profile") && setting->line &&
            setting->origin == FROM_UNTRUSTED && !sandbox_set_builtin(&builtin, setting->value) &&
            !config_find(FROM_ANY, "profiles.%s.extends", setting->value))
            fault = "there is no such profile";
        if (fault)
            config_fault(
                "%s:%d: \"%s\": %s", setting->file, (int)setting->line, setting->value, fault);
    }
}

enum network_mode profile_max_network(void) {
    int index = word_index(network_names, config_required("sandbox.max_network"));
    return index < 0 ? NETWORK_ALLOW : (enum network_mode)index;
}

bool profile_is_allowed(const char *name, char **cause) {
    AUTO_STRV struct strv allowed = { 0 };
    config_values(FROM_REQUIREMENTS, "sandbox.allowed_profiles", &allowed);
    AUTO_FREE char *names = strv_join(&allowed, ", ");
    if (config_required("sandbox.allowed_profiles") && !strv_has(&allowed, name))
        return fail(
            cause, REQUIREMENTS " does not allow the profile \"%s\"; it allows: %s", name, names);
    /* None of these could be enforced without a sandbox. */
    bool needed = streq(config_required("sandbox.required"), "true") ||
        profile_max_network() != NETWORK_ALLOW || config_required("sandbox.allowed_hosts") ||
        !is_empty(config_required("sandbox.deny")) || config_required("sandbox.min_tier");
    return !needed || !streq(name, "off") || fail(cause, REQUIREMENTS " requires the sandbox");
}

const char *profile_fallback(void) {
    const char *source = NULL, *configured = profile_configured(&source);
    AUTO_FREE char *cause = NULL;
    if (!streq(configured, "off") && profile_is_allowed(configured, &cause))
        return configured;
    CONFIG_EACH (setting, FROM_REQUIREMENTS, "sandbox.allowed_profiles")
        if (!streq(setting->value, "off"))
            return setting->value;
    return "workspace";
}

void profile_apply_floor(struct sandbox *sandbox) {
    sandbox->network = MIN(sandbox->network, profile_max_network());
    CONFIG_EACH (setting, FROM_ANY, "sandbox.deny")
        if (*setting->value)
            add_glob(&sandbox->deny, setting);
    /* Or working elsewhere, with the project as an added directory, would shed these. */
    CONFIG_EACH (setting, FROM_REQUIREMENTS, "sandbox.deny")
        STRV_EACH (directory, &sandbox->read_write) {
            AUTO_FREE char *glob = glob_anchor(setting->value, directory, launch.home);
            if (*setting->value)
                strv_add_once(&sandbox->deny, glob);
        }
}
