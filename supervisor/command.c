#include "supervisor/includes.h"

static char trust_question;

/* Commits a draft if it could be altered as wished, else discards it. */
static bool change_if(bool altered, struct sandbox *draft, const char *event, char **reply) {
    if (altered)
        return boundary_change(draft, event, reply);
    sandbox_free(draft);
    return false;
}

static bool draft_toggle(struct sandbox *draft, const char *word, char **cause) {
    if (word == NULL || streq(word, "on") || streq(word, "off")) {
        boundary_draft(draft);
        draft->enabled = word ? streq(word, "on") : !draft->enabled;
    } else if (profile_resolve(word, draft, cause)) {
        /* A restriction that the person gave by name outlasts the profile. */
        int network = word_index(network_names, launch_flag("network"));
        profile_apply_settings(draft, true);
        if (network >= 0 && network < (int)draft->network)
            draft->network = (enum network_mode)network;
    } else {
        return false;
    }
    return draft->enabled ? profile_is_allowed(draft->profile, cause) : choice_may_be_off(cause);
}

/* /sandbox [on|off|PROFILE] [--session] */
static bool set_sandbox(const struct strv *words, char **reply) {
    struct sandbox draft = { 0 };
    const char *word = NULL;
    if (boundary_sandbox()->planning)
        return fail(reply, "plan mode holds the sandbox: end it first, with /plan off");
    STRV_EACH (given, words)
        word = streq(given, "--session") ? word : given;
    if (!change_if(draft_toggle(&draft, word, reply), &draft, "toggle", reply))
        return false;

    const struct sandbox *now = boundary_sandbox();
    const char *name = now->enabled ? now->profile : "off";
    if (strv_has(words, "--session"))
        *reply = xasprintf("The sandbox is %s for this session.", name);
    else if (preference_write(now->enabled, streq(word, now->profile) ? word : NULL))
        *reply = xasprintf("The sandbox is %s, and will be %s for new sessions in this directory.",
            name, !now->enabled || streq(word, name) ? name : "on");
    else
        *reply = xasprintf("The sandbox is %s for this session, but the choice could not "
                           "be remembered: %m.",
            name);
    return true;
}

/* /network deny|allowlist|allow, /network allow ENTRY, or /network publish|unpublish PORT */
static bool set_network(const struct strv *words, char **reply) {
    struct sandbox draft = { 0 };
    int mode = word_index(network_names, words->item[0]);
    if (words->len > 1 && word_index(WORDS("publish", "unpublish"), words->item[0]) >= 0)
        return network_publish(words->item[1], streq(words->item[0], "publish"), reply);
    if (mode < 0 || (words->len > 1 && mode != NETWORK_ALLOW))
        return fail(reply, "use deny, allowlist, allow, allow HOST, or publish PORT");
    if (!boundary_sandbox()->enabled)
        return fail(reply, "the network is not restricted while the sandbox is off");
    if (words->len == 1 && mode > (int)profile_max_network())
        return fail(reply, "the administrator allows no mode wider than \"%s\"",
            network_names[profile_max_network()]);
    boundary_draft(&draft);
    if (words->len > 1)
        return change_if(profile_allow_host(&draft, words->item[1], reply) &&
                network_may_grant(words->item[1], reply),
            &draft, "network", reply);
    draft.network = (enum network_mode)mode;
    if (!boundary_change(&draft, "network", reply))
        return false;
    pairs_add(&launch.flags, "network", words->item[0]);
    return true;
}

static bool add_directory(const struct strv *words, char **reply) {
    struct sandbox draft = { 0 };
    boundary_draft(&draft);
    return change_if(profile_add_directory(&draft, words->item[0], reply), &draft, "grant", reply);
}

static bool set_mode(const struct strv *words, char **reply) {
    return approval_set_mode(words->item[0], reply);
}

static bool set_model(const struct strv *words, char **reply) {
    if (!model_switch(words->item[0], reply))
        return false;
    agent_send_model();
    session_send_status();
    return true;
}

static bool set_effort(const struct strv *words, char **reply) {
    if (!options_allow(MODEL_EFFORTS, words->item[0]))
        return fail(reply, "the effort is one of %s", MODEL_EFFORTS);
    pairs_add(&launch.flags, "effort", words->item[0]);
    agent_send_model();
    session_send_status();
    return true;
}

/* The snapshot stays; the project's rules, and the denials that follow from them, are renewed. */
static bool renew_rules(char **reply) {
    struct sandbox draft = { 0 };
    approval_load();
    boundary_draft(&draft);
    return boundary_change(&draft, "profile", reply);
}

static void on_trust_answer(void *context, const char *choice, const char *reason) {
    AUTO_FREE char *cause = NULL;
    if (!streq(choice, "yes"))
        return;
    trust_accept();
    if (!renew_rules(&cause))
        ui_notice(NOTICE_ERROR, "%s", cause);
}

static bool review_trust(const struct strv *words, char **reply) {
    struct cell *cell = boundary_cell(false, reply);
    if (cell == NULL)
        return false;
    /* An earlier question showed other content than is about to be read. */
    ui_withdraw(&trust_question);
    if (!project_load(cell, reply) || !renew_rules(reply))
        return false;
    AUTO_FREE char *difference = trust_difference();
    if (trust_is_pending())
        ui_ask("trust", "Trust these settings of the project?",
            (struct bytes){ difference, strlen(difference) }, WORDS("yes", "Trust them"),
            on_trust_answer, &trust_question);
    else
        *reply = xstrdup("Nothing in this project awaits your trust.");
    return true;
}

static bool reload_hooks(const struct strv *words, char **reply) {
    if (!plugin_reload(true, reply))
        return false;
    hook_seal_scripts();
    return renew_rules(reply);
}

static bool revoke_trust(const struct strv *words, char **reply) {
    trust_revoke();
    return renew_rules(reply);
}

static const struct command {
    const char *name;
    size_t least, most;
    bool between_turns;
    bool (*run)(const struct strv *words, char **reply);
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

bool command_on_message(void *context, struct msg *msg) {
    const char *name = msg_text(msg);
    const struct strv *words = msg_list(msg);
    const struct command *command = commands;
    AUTO_FREE char *reply = NULL;
    bool done = false;
    while (!streq(command->name, name))
        if (++command == commands + NITEMS(commands))
            return false;
    if (words->len < command->least || words->len > command->most)
        fail(&reply, "/%s takes %s", name,
            words->len < command->least ? "an argument" : "fewer arguments");
    else if (command->between_turns && agent_is_busy())
        fail(&reply, "/%s must wait until the turn is over", name);
    else if (guest_may_run(name, words, &reply))
        done = command->run(words, &reply);
    chan_send(ui_chan(), SUP_COMMAND_DONE, TEXT(name), NUM(done), TEXT(reply));
    return true;
}
