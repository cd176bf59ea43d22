#include "supervisor/includes.h"

static struct {
    char *subject;
    bool is_host, writable;
    access_done *done;
    void *context;
} asked;

/* Alters a draft as the request asks, or says why that cannot be. */
static bool apply(struct sandbox *draft, char **cause) {
    if (asked.is_host)
        return profile_allow_host(draft, asked.subject, cause) &&
            network_may_grant(asked.subject, cause);
    STRV_EACH (glob, &boundary_sandbox()->deny)
        if (glob_covers(glob, asked.subject))
            return fail(cause, "%s is denied by the configuration, which no grant overrides",
                asked.subject);
    if (asked.writable && draft->planning)
        return fail(cause, "nothing can be made writable in plan mode");
    if (asked.writable)
        return profile_add_directory(draft, asked.subject, cause);
    /* There the grant would add nothing, and take away writing. */
    if (path_within(asked.subject, launch.workspace) && !strstr(asked.subject, "/.env"))
        return fail(cause, "%s is in the workspace, and needs no grant", asked.subject);
    return profile_grant(draft, asked.subject, false, cause);
}

static void finish(bool granted, const char *text) {
    access_done *done = asked.done;
    asked.done = NULL;
    done(asked.context, granted, text);
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct sandbox draft = { 0 };
    AUTO_FREE char *cause = NULL;
    AUDIT("approval", "subject", asked.subject, "choice", choice);
    if (streq(choice, "no")) {
        fail(&cause, "The person refused%s%s", *reason ? ": " : ".", reason);
    } else if (asked.is_host) {
        network_grant(WORDS(asked.subject), choice, &cause);
    } else {
        boundary_draft(&draft);
        if (apply(&draft, &cause))
            boundary_change(&draft, "grant", &cause);
        else
            sandbox_free(&draft);
    }
    finish(cause == NULL,
        cause               ? cause
            : asked.is_host ? "Granted."
                            : "Granted. Servers that you started earlier are out of reach now; "
                              "start them again.");
}

void access_request(const struct strv *arguments, access_done *done, void *context) {
    const char *path = pairs_text(arguments, "path"), *host = pairs_text(arguments, "host");
    if (asked.done || !*path == !*host || !boundary_sandbox()->enabled) {
        done(context, false,
            boundary_sandbox()->enabled ? "Ask for exactly one path or one host at a time."
                                        : "The sandbox is off: there is nothing to grant.");
        return;
    }
    free(asked.subject);
    asked.subject = *host ? xstrdup(host) : path_normal(path, launch.workspace, launch.home);
    asked.is_host = *host;
    asked.writable = streq(pairs_get(arguments, "write"), "true");
    asked.done = done;
    asked.context = context;

    struct sandbox draft = { 0 };
    AUTO_FREE char *cause = NULL;
    boundary_draft(&draft);
    if (apply(&draft, &cause) && !ui_can_ask()) {
        fail(&cause, "nobody is here to grant access to %s; the person can pass %s", asked.subject,
            *host                ? "--allow-host"
                : asked.writable ? "--add-dir"
                                 : "a profile with read_only");
        ui_notice(NOTICE_WARNING, "the model asked for access, but %s", cause);
    }
    sandbox_free(&draft);
    AUTO_FREE char *request =
        xasprintf("%s\nThe model's reason: %s", asked.subject, pairs_text(arguments, "reason"));
    if (cause)
        finish(false, cause);
    else if (*host)
        ui_ask("host", "Let tools connect to this host?",
            (struct bytes){ request, strlen(request) }, network_choices + 2, on_answer, &asked);
    else
        ui_ask("path", asked.writable ? "Let tools change this path?" : "Let tools read this path?",
            (struct bytes){ request, strlen(request) }, WORDS("session", "Yes, for this session"),
            on_answer, &asked);
}

void access_withdraw(const void *context) {
    if (asked.done == NULL || asked.context != context)
        return;
    ui_withdraw(&asked);
    asked.done = NULL;
}
