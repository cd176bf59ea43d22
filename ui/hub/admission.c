#include "ui/hub/admission.h"

#include "ui/hub/hub.h"

/* These are for the client's own front end, or say which session is meant. */
static const char *const *const own =
    WORDS("leader", "directory", "umask", "cwd", "resume", "continue", "single", "prompt-file",
        "prompt-json", "verbatim", "output-format", "minimal", "fullscreen", "yolo");
static const char *const *const restricting =
    WORDS("sandbox", "network", "deny", "plan", "tools", "disallowed-tools", "min-tier",
        "max-turns", "permission-mode", "agent", "no-subagents", "disable-web-search", "no-memory");

/* What the session has now for a flag that can change after the launch, or NULL. */
static const char *current(const char *flag) {
    if (hub.status.len == 0)
        return NULL;
    if (streq(flag, "sandbox"))
        return streq(pairs_get(&hub.status, "enabled"), "true") ? pairs_get(&hub.status, "profile")
                                                                : "off";
    if (streq(flag, "plan"))
        return streq(pairs_get(&hub.status, "planning"), "true") ? "plan" : "";
    if (streq(flag, "permission-mode"))
        return pairs_get(&hub.status, "mode");
    return word_index(WORDS("network", "model", "effort"), flag) >= 0 ? pairs_get(&hub.status, flag)
                                                                      : NULL;
}

static bool holds(const char *flag, const char *value) {
    if (current(flag))
        return streq(current(flag), value);
    PAIRS_EACH (name, given, &hub.flags)
        if (streq(name, flag) && streq(given, value))
            return true;
    return false;
}

static bool restricts(const char *flag, const char *value) {
    return word_index(restricting, flag) >= 0 &&
        word_index(WORDS("bypassPermissions", "off", "allow"), value) < 0;
}

bool admission_check(struct client *client, const struct strv *flags, char **cause) {
    PAIRS_EACH (flag, value, flags) {
        if (word_index(own, flag) >= 0 || holds(flag, value))
            continue;
        AUTO_FREE char *text = xasprintf("the session is running already, without --%s%s%s",
            streq(flag, "plan") ? "permission-mode" : flag, streq(value, "true") ? "" : " ",
            streq(value, "true") ? "" : value);
        if (restricts(flag, value))
            return fail(cause, "%s: drop the flag, or start a new session", text);
        chan_send(client->chan, SUP_NOTICE, NUM(NOTICE_WARNING), TEXT(text));
    }
    return true;
}
