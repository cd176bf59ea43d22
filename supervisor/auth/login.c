#include "supervisor/includes.h"

static const char *const methods[] = { "--oauth", "--device-auth", "--api-key", NULL };

static struct {
    struct strv model;
    const char *method;
    struct flow *flow;
    bool is_subcommand, succeeded;
} login;

void login_cancel(void) {
    ui_withdraw(&login);
    flow_stop(&login.flow);
    strv_free(&login.model);
}

static void finish(void *unused, const struct strv *entry, const char *cause) {
    const char *origin = pairs_text(&login.model, "origin");
    login.succeeded = entry && auth_file_write(origin, entry, NULL);
    const char *text = login.succeeded
        ? temp_text("signed in to %s (%s)", pairs_text(&login.model, "account"), origin)
        : temp_text("cannot sign in: %s", either(cause, last_failure));
    login_cancel();
    if (!login.is_subcommand)
        chan_send(ui.chan, SUP_COMMAND_DONE, TEXT("sign-in"), NUM(login.succeeded), TEXT(text));
    else if (login.succeeded)
        ui_tell(NOTICE_INFO, text);
    else
        session_exit(1, text);
}

void login_on_secret(void *context, struct msg *msg) {
    flow_give_secret(login.flow, msg_text(msg));
}

/* A gateway takes any name for one of its models, and would get the key of a misspelt provider. */
static struct strv *find_account(const char *name) {
    if (provider_next(NULL, "name", name))
        return provider_resolve(name);
    return failure("no provider was chosen: `kigi login` alone lists them");
}

static void sign_in(void *context, const char *name, const char *unused) {
    if (strv_set(&login.model, find_account(name))->len > 0 && auth_file_read(""))
        login.flow = flow_start(login.method, &login.model, NULL, finish, NULL);
    else
        finish(NULL, NULL, NULL);
}

bool login_begin(const struct strv *words) {
    struct strv *choices = temp_list();
    const char *name = NULL;
    login_cancel();
    login.method = "usual";
    for (const char *const *flag = methods; *flag; flag++)
        if (strv_has(words, *flag) || launch_flag(*flag + strlen("--")))
            login.method = *flag + strlen("--");
    STRV_EACH (word, words)
        name = word_index(methods, word) < 0 ? word : name;
    /* Nobody is asked if the company's sign-in is for one endpoint beyond doubt. */
    ENTRY_EACH (model, "choice") {
        if (!name && !pairs_get(model, "fault") && pairs_get(model, "is_company"))
            name = pairs_get(model, "name");
        if (!pairs_get(model, "fault") && !pairs_get(choices, pairs_text(model, "account")))
            pairs_add(choices, pairs_text(model, "account"), pairs_get(model, "menu_line"));
    }
    if (name)
        sign_in(NULL, name, NULL);
    else
        ui_ask("provider", "Sign in to which provider?", bytes_of(""), strv_items(choices), sign_in,
            &login);
    return true;
}

bool login_forget(const struct strv *words) {
    const char *name = *strv_items(words);
    const struct strv *model = name ? find_account(name) : temp_list();
    if (model == NULL || !auth_file_write(pairs_get(model, "origin"), NULL, NULL))
        return false;
    subagent_stop_all();
    return command_succeed("signed out of %s", either(name, "every provider"));
}

void login_subcommand(void) {
    login.is_subcommand = true;
    login_begin(&launch.operands);
    session_wait(&login.succeeded);
}

void logout_subcommand(void) {
    require(login_forget(&launch.operands));
    ui_tell(NOTICE_INFO, command_reply);
}
