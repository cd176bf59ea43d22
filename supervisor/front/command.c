#include "supervisor/includes.h"

const char *command_reply;
static char trust_question;

static struct sandbox *draft_toggle(const char *word) {
    bool toggles = word == NULL || streq(word, "on") || streq(word, "off");
    struct sandbox *draft = toggles ? temp_sandbox(&boundary_snapshot) : profile_resolve(word);
    if (draft == NULL)
        return NULL;
    if (toggles) {
        draft->enabled = word ? streq(word, "on") : !draft->enabled;
    } else {
        /* A restriction that the person gave by name outlasts the profile. */
        int network = word_index(network_names, launch_flag("network"));
        profile_apply_settings(draft, true);
        if (network >= 0 && network < (int)draft->network)
            draft->network = (enum network_mode)network;
    }
    bool allowed = draft->enabled ? profile_is_allowed(draft->profile) : choice_may_be_off();
    return allowed ? draft : NULL;
}

/* /sandbox [on|off|PROFILE] [--session] */
static bool set_sandbox(const struct strv *words) {
    const struct sandbox *now = boundary_now;
    const char *word = NULL;
    if (now->planning)
        return failure("plan mode holds the sandbox: end it first, with /plan off");
    STRV_EACH (given, words)
        word = streq(given, "--session") ? word : given;
    const struct sandbox *draft = draft_toggle(word);
    if (draft == NULL || !boundary_change(draft, "toggle"))
        return false;

    const char *name = profile_name(now);
    if (strv_has(words, "--session"))
        return command_succeed("The sandbox is %s for this session.", name);
    if (preference_write(now->enabled, streq(word, now->profile) ? word : NULL))
        return command_succeed(
            "The sandbox is %s, and will be %s for new sessions in this directory.", name,
            !now->enabled || streq(word, name) ? name : "on");
    return command_succeed(
        "The sandbox is %s for this session, but the choice could not be remembered: %m.", name);
}

/* /network deny|allowlist|allow, /network allow ENTRY, or /network publish|unpublish PORT */
static bool set_network(const struct strv *words) {
    struct sandbox *draft = temp_sandbox(&boundary_snapshot);
    const char *verb = words->item[0], *subject = words->item[1];
    int mode = word_index(network_names, verb);
    if (subject && matches("?(un)publish", verb))
        return network_publish(subject, streq(verb, "publish"));
    if (mode < 0 || (subject && mode != NETWORK_ALLOW))
        return failure("use deny, allowlist, allow, allow HOST, or publish PORT");
    if (!boundary_now->enabled)
        return failure("the network is not restricted while the sandbox is off");
    if (subject)
        return profile_allow_host(draft, subject) && network_may_grant(subject) &&
            boundary_change(draft, "network");
    draft->network = (enum network_mode)mode;
    return profile_allows_network(mode) && boundary_change(draft, "network") &&
        PAIRS_ADD(&launch.flags, "network", verb);
}

static bool add_directory(const struct strv *words) {
    struct sandbox *draft = temp_sandbox(&boundary_snapshot);
    return profile_add_directory(draft, words->item[0]) && boundary_change(draft, "grant");
}

static bool set_mode(const struct strv *words) {
    return approval_set_mode(words->item[0]);
}

static bool renew_model(void) {
    model_connect(agent.chan);
    session_send_status();
    return true;
}

static bool set_model(const struct strv *words) {
    return model_switch(words->item[0]) && renew_model();
}

static bool set_effort(const struct strv *words) {
    if (!options_allow(MODEL_EFFORTS, words->item[0]))
        return failure("the effort is one of %s", MODEL_EFFORTS);
    pairs_add(&launch.flags, "effort", words->item[0]);
    return renew_model();
}

/* The snapshot stays; the project's rules, and the denials that follow from them, are renewed. */
static bool renew_rules(void) {
    approval_load();
    return boundary_change(temp_sandbox(&boundary_snapshot), "profile");
}

static void on_trust_answer(void *context, const char *choice, const char *reason) {
    if (!streq(choice, "yes"))
        return;
    trust_accept();
    if (!renew_rules())
        ui_tell(NOTICE_ERROR, last_failure);
}

static bool review_trust(const struct strv *words) {
    /* An earlier question showed other content than is about to be read. */
    ui_withdraw(&trust_question);
    if (!project_load(boundary_cell(false)) || !renew_rules())
        return false;
    if (!trust_is_pending())
        return command_succeed("Nothing in this project awaits your trust.");
    ui_ask("trust", "Trust these settings of the project?", bytes_of(trust_difference()),
        WORDS("yes", "Trust them"), on_trust_answer, &trust_question);
    return true;
}

static bool reload_hooks(const struct strv *words) {
    if (!plugin_reload(true))
        return false;
    hook_seal_scripts();
    return renew_rules();
}

static bool revoke_trust(const struct strv *words) {
    trust_revoke();
    return renew_rules();
}

static const struct command {
    const char *name;
    size_t least, most;
    bool between_turns;
    bool (*run)(const struct strv *words);
} commands[] = {
    { "sandbox", 0, 2, false, set_sandbox },
    { "network", 1, 2, false, set_network },
    { "add-dir", 1, 1, false, add_directory },
    { "mode", 1, 1, false, set_mode },
    { "plan", 1, 1, false, plan_command },
    { "background", 0, 0, false, call_detach },
    { "stop-task", 1, 1, false, task_stop_command },
    { "memory", 1, 1, false, memory_command },
    { "model", 1, 1, true, set_model },
    { "models", 0, 0, false, model_list },
    { "effort", 1, 1, true, set_effort },
    { "login", 0, 2, true, login_begin },
    { "logout", 0, 1, true, login_forget },
    { "switch", 3, 3, false, plugin_switch },
    { "import-claude", 0, 0, false, import_command },
    { "mcp", 0, 999, false, mcp_command },
    { "hooks-reload", 0, 0, true, reload_hooks },
    { "hooks-trust", 0, 0, true, review_trust },
    { "hooks-untrust", 0, 0, true, revoke_trust },
};

static bool run(const struct command *command, const struct strv *words) {
    if (words->len < command->least || words->len > command->most)
        return failure("/%s takes %s", command->name,
            words->len < command->least ? "an argument" : "fewer arguments");
    if (command->between_turns && agent_is_busy())
        return failure("/%s must wait until the turn is over", command->name);
    command_reply = NULL;
    return guest_may_run(command->name, words) && command->run(words);
}

bool command_on_message(void *context, struct msg *msg) {
    const char *name = msg_text(msg);
    for (const struct command *each = commands; each < commands + NITEMS(commands); each++)
        if (streq(each->name, name)) {
            bool done = run(each, msg_list(msg));
            chan_send(ui.chan, SUP_COMMAND_DONE, TEXT(name), NUM(done),
                TEXT(done ? command_reply : last_failure));
            return true;
        }
    return false;
}
