#include "supervisor/includes.h"

const char *profile_configured(bool may_be_off) {
    const char *name = config_value(FROM_TRUSTED, "sandbox.profile");
    return name && (may_be_off || !streq(name, "off")) ? name : "workspace";
}

const char *profile_name(const struct sandbox *sandbox) {
    return sandbox->enabled ? sandbox->profile : "off";
}

bool profile_grant(struct sandbox *sandbox, const char *path, bool writable) {
    path = temp_path(path, launch.workspace);
    if (!home_may_grant(path))
        return failure("%s cannot be granted: it holds kigi's own configuration or records", path);
    strv_add_once(writable ? &sandbox->read_write : &sandbox->read_only, path);
    return true;
}

bool profile_add_directory(struct sandbox *sandbox, const char *path) {
    path = temp_path(path, launch.workspace);
    if (sandbox->enabled && sandbox->writes == WRITE_TEMP)
        return failure(
            "cannot make %s writable: the profile \"%s\" writes nothing", path, sandbox->profile);
    if (access(path, F_OK) < 0)
        return failure("cannot make %s writable: %m", path);
    return profile_grant(sandbox, path, true);
}

bool profile_allow_host(struct sandbox *sandbox, const char *entry) {
    if (host_entry_fault(entry))
        return failure("cannot allow the host \"%s\": %s", entry, host_entry_fault(entry));
    strv_add_once(&sandbox->hosts, entry);
    return true;
}

static void add_glob(struct strv *globs, const char *pattern, const char *base) {
    if (*pattern)
        strv_add_once(globs, temp(glob_anchor(pattern, base, launch.home)));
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
static bool apply_field(struct sandbox *sandbox, const struct setting *setting) {
    const char *field = setting->key.item[2], *base = config_base(setting);
    const char *path = temp_path(setting->value, base);
    bool trusted = setting->origin != FROM_UNTRUSTED, writable = streq(field, "read_write");
    struct sandbox *limit = temp_sandbox(NULL);
    if (streq(field, "extends") && !trusted && sandbox_set_builtin(limit, setting->value))
        sandbox_narrow(sandbox, limit);
    if (streq(field, "deny"))
        add_glob(&sandbox->deny, setting->value, base);
    if (streq(field, "network"))
        set_network(sandbox, setting);
    if (streq(field, "read_only") && (!trusted || path_within(path, launch.workspace)) &&
        !path_within(launch.workspace, path))
        add_glob(&sandbox->protect, setting->value, base);
    if (trusted && streq(field, "allowed_hosts"))
        strv_add_once(&sandbox->hosts, setting->value);
    bool grants = trusted && (writable || streq(field, "read_only")) && !home_withholds(path);
    return !grants || profile_grant(sandbox, path, writable) ||
        failure("%s: %s", config_place(setting), last_failure);
}

static const char *definition(unsigned origins, const char *name) {
    struct strv *lines = temp_list();
    CONFIG_EACH (setting, origins, "profiles.*")
        if (is_field_of(setting, name))
            strv_add(lines, temp_text("%s=%s", setting->name, setting->value));
    strv_sort(lines);
    return temp_join(lines, "\n");
}

static const struct setting *find_extends(unsigned origins, const char *name) {
    return config_find(origins, temp_text("profiles.%s.extends", name));
}

/* An untrusted profile starts from the sandbox that the person would have had without it. */
static struct sandbox *resolve_base(const struct setting *extends, const char *name) {
    const char *own = either(config_get("sandbox.profile"), "off");
    bool known = !streq(own, name) && !streq(own, "off") && !find_extends(FROM_UNTRUSTED, own);
    struct sandbox *sandbox = temp_sandbox(NULL);
    if (extends->origin == FROM_UNTRUSTED)
        return profile_resolve(known ? own : "workspace");
    if (!sandbox_set_builtin(sandbox, extends->value) || !sandbox->enabled)
        return failure("%s: profile \"%s\" must extend a built-in one", extends->file, name);
    return sandbox;
}

static struct sandbox *resolve_custom(const char *name) {
    const struct setting *extends = NULL;
    for (unsigned origin = FROM_REQUIREMENTS; origin <= FROM_UNTRUSTED && !extends; origin <<= 1)
        extends = find_extends(origin, name);
    if (extends == NULL)
        return failure(
            "unknown sandbox profile \"%s\": use workspace, read-only, strict, devbox or off, "
            "or define [profiles.%s] in %s/sandbox.toml",
            name, name, launch.kigi_home);
    struct sandbox *sandbox = resolve_base(extends, name);
    if (sandbox == NULL)
        return NULL;
    unsigned origins = extends->origin & FROM_PROJECT_FILES ? FROM_PROJECT_FILES : extends->origin;
    CONFIG_EACH (setting, origins, "profiles.*")
        if (is_field_of(setting, name) && !apply_field(sandbox, setting))
            return NULL;
    CONFIG_EACH (setting, origins, "profiles.*.restrict_network")
        if (is_field_of(setting, name) && streq(setting->value, "true"))
            sandbox->network = NETWORK_DENY;
    xreplace(&sandbox->profile, name);

    const char *projects = definition(FROM_PROJECT_FILES, name);
    if (*projects && !streq(definition(origins, name), projects))
        ui_warn("this project defines the profile \"%s\" differently; using the one in %s", name,
            extends->file);
    return sandbox;
}

struct sandbox *profile_resolve(const char *name) {
    const char *when_on = streq(name, "off") ? profile_configured(false) : name;
    struct sandbox *sandbox = temp_sandbox(NULL);
    if (sandbox_set_builtin(sandbox, when_on) || (sandbox = resolve_custom(when_on)))
        sandbox->enabled = !streq(name, "off");
    return sandbox;
}

void profile_apply_settings(struct sandbox *sandbox, bool chosen_by_person) {
    /* A profile that closes the network is chosen for that; a general default does not open it. */
    bool closed = sandbox->network == NETWORK_DENY;
    CONFIG_EACH (setting, closed ? 0 : FROM_TRUSTED, "sandbox.network")
        set_network(sandbox, setting);
    CONFIG_EACH (setting, FROM_UNTRUSTED, "sandbox.network")
        set_network(sandbox, setting);
    strv_append(&sandbox->hosts, config_values(FROM_TRUSTED, "sandbox.allowed_hosts"));

    CONFIG_EACH (setting, chosen_by_person ? 0 : FROM_UNTRUSTED, "sandbox.profile") {
        const struct sandbox *limit = profile_resolve(setting->value);
        fatal_if(limit == NULL, "%s: %s", setting->file, last_failure);
        if (!limit->enabled)
            continue;
        if (limit->reads < sandbox->reads || limit->writes < sandbox->writes || limit->deny.len > 0)
            xreplace(&sandbox->profile, limit->profile);
        sandbox_narrow(sandbox, limit);
        strv_append(&sandbox->deny, &limit->deny);
        strv_append(&sandbox->protect, &limit->protect);
        sandbox->enabled = true;
    }
}

static const char *fault_of(const struct setting *setting) {
    if (has_suffix(setting->name, ".deny"))
        return glob_fault(setting->value);
    if (has_suffix(setting->name, ".allowed_hosts"))
        return host_entry_fault(setting->value);
    bool unknown = streq(setting->name, "sandbox.profile") && setting->line &&
        setting->origin == FROM_UNTRUSTED &&
        !sandbox_set_builtin(temp_sandbox(NULL), setting->value) &&
        !find_extends(FROM_ANY, setting->value);
    return unknown ? "there is no such profile" : NULL;
}

void profile_check_settings(void) {
    CONFIG_EACH (each, FROM_ANY, "@(sandbox|profiles).*")
        if (*each->value && fault_of(each))
            config_fault("%s: \"%s\": %s", config_place(each), each->value, fault_of(each));
}

static enum network_mode max_network(void) {
    int index = word_index(network_names, config_required("sandbox.max_network"));
    return index < 0 ? NETWORK_ALLOW : (enum network_mode)index;
}

bool profile_allows_network(int mode) {
    return mode <= (int)max_network() ||
        failure("the administrator allows no network mode wider than \"%s\"",
            network_names[max_network()]);
}

bool profile_is_allowed(const char *name) {
    const struct strv *allowed = config_values(FROM_REQUIREMENTS, "sandbox.allowed_profiles");
    if (config_required("sandbox.allowed_profiles") && !strv_has(allowed, name))
        return failure(REQUIREMENTS " does not allow the profile \"%s\"; it allows: %s", name,
            temp_join(allowed, ", "));
    /* None of these could be enforced without a sandbox. */
    bool needed = streq(config_required("sandbox.required"), "true") ||
        max_network() != NETWORK_ALLOW || config_required("sandbox.allowed_hosts") ||
        !is_empty(config_required("sandbox.deny")) || config_required("sandbox.min_tier");
    return !needed || !streq(name, "off") || failure(REQUIREMENTS " requires the sandbox");
}

const char *profile_fallback(void) {
    if (!streq(profile_configured(true), "off") && profile_is_allowed(profile_configured(true)))
        return profile_configured(true);
    CONFIG_EACH (setting, FROM_REQUIREMENTS, "sandbox.allowed_profiles")
        if (!streq(setting->value, "off"))
            return setting->value;
    return "workspace";
}

void profile_apply_floor(struct sandbox *sandbox) {
    sandbox->network = MIN(sandbox->network, max_network());
    CONFIG_EACH (setting, FROM_ANY, "sandbox.deny")
        add_glob(&sandbox->deny, setting->value, config_base(setting));
    /* Or working elsewhere, with the project as an added directory, would shed these. */
    CONFIG_EACH (setting, FROM_REQUIREMENTS, "sandbox.deny")
        STRV_EACH (directory, &sandbox->read_write)
            add_glob(&sandbox->deny, setting->value, directory);
}
