/* `kigi inspect`: the supervisor's settings, sorted into sections and worded. */
#include "ui/ctl/inspect.h"

#define IN_EFFECT "in effect"

/* A URL carries its secret before the host or in the query, and a webhook's in the path too. */
static char *without_secrets(const char *value, bool is_webhook) {
    if (!has_prefix(value, "http://") && !has_prefix(value, "https://"))
        return xstrdup(value);
    const char *start = strchr(value, '/') + 2, *path = start + strcspn(start, "/?#");
    const char *at = memrchr(start, '@', (size_t)(path - start)), *host = at ? at + 1 : start;
    size_t shown = is_webhook ? *path == '/' : strcspn(path, "?#");
    return xasprintf("%.*s%s%.*s%s", (int)(start - value), value, at ? "(hidden)@" : "",
        (int)((size_t)(path - host) + shown), host, path[shown] ? "(hidden)" : "");
}

/* A single value gives way to a later file's. Lists add up, and requirements are a floor. */
static void mark_overridden(struct report *report, const char *name, const char *file) {
    const char *last = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
    if (has_prefix(name, "hook.") || has_prefix(name, "profiles.") ||
        word_index(WORDS("script", "allow", "ask", "deny", "allowed_hosts", "pass_env"), last) >= 0)
        return;
    for (size_t i = 0; i < report->section_count; i++)
        for (size_t j = 0; j < report->sections[i].row_count; j++) {
            struct strv *row = &report->sections[i].rows[j];
            const char *source = pairs_text(row, "source");
            if (streq(pairs_get(row, "name"), name) && !has_prefix(source, file) &&
                !has_prefix(source, "/etc/kigi/requirements") &&
                streq(pairs_get(row, "state"), IN_EFFECT))
                pairs_set(row, "state", "overridden");
        }
}

void inspect_add(struct report *report, const struct strv *setting) {
    const char *name = pairs_text(setting, "name"), *state = pairs_text(setting, "state"),
               *file = pairs_text(setting, "file");
    bool is_hook = has_prefix(name, "hook."), is_script = streq(name, "script");
    bool is_rule = has_prefix(name, "permission.");
    int64_t line = pairs_num(setting, "line", 0);
    AUTO_FREE char *source = line ? xasprintf("%s:%lld", file, (long long)line) : xstrdup(file);
    AUTO_FREE char *value = without_secrets(pairs_text(setting, "value"), is_hook);
    AUTO_STRV struct strv row = { 0 };
    /* A project's sandbox settings narrow the others rather than replace them. */
    if (*state == '\0' && !has_prefix(name, "sandbox."))
        mark_overridden(report, name, file);

    pairs_add(&row, "name", name);
    if (is_hook || is_script)
        pairs_add(&row, "matcher",
            pairs_get(setting, "matcher") ? pairs_get(setting, "matcher")
                : is_hook                 ? "*"
                                          : "");
    strv_add_all(&row,
        WORDS("value", value, "source", source, "state",
            streq(state, "skipped")    ? "skipped: not trusted"
                : streq(state, "held") ? "held"
                                       : IN_EFFECT));
    PAIRS_EACH (field, text, setting)
        if (word_index(WORDS("timeout", "read_only", "read_write", "allowed_hosts", "pass_env"),
                field) >= 0) {
            AUTO_FREE char *option = xasprintf("%s=%s", field, text);
            pairs_add(&row, "options", option);
        }
    report_add(report, is_hook || is_script ? "hooks" : is_rule ? "permissions" : "settings", &row);
}
