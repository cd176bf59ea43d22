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
    flow_free(login.flow);
    strv_free(&login.model);
    login.flow = NULL;
}

static void finish(void *unused, const struct strv *entry, const char *failure) {
    AUTO_FREE char *cause = NULL;
    const char *origin = pairs_text(&login.model, "origin");
    bool stored = entry && auth_file_write(origin, entry, NULL, &cause);
    AUTO_FREE char *text = stored
        ? xasprintf("signed in to %s (%s)", pairs_text(&login.model, "account"), origin)
        : xasprintf("cannot sign in: %s", cause ? cause : failure);
    login_cancel();
    login.succeeded = stored;
    if (login.is_subcommand && !stored)
        session_exit(1, text);
    if (login.is_subcommand)
        ui_notice(NOTICE_INFO, "%s", text);
    else
        chan_send(ui_chan(), SUP_COMMAND_DONE, TEXT("sign-in"), NUM(stored), TEXT(text));
}

bool login_on_secret(void *context, struct msg *msg) {
    flow_give_secret(login.flow, msg_text(msg));
    return true;
}

/* A gateway takes any name for one of its models, and would get the key of a misspelt provider. */
static bool find_account(const char *name, struct strv *model, char **cause) {
    return provider_next(NULL, "name", name)
        ? provider_resolve(name, model, cause)
        : fail(cause, "no provider was chosen: `kigi login` alone lists them");
}

static void sign_in(void *context, const char *name, const char *unused) {
    AUTO_FREE char *cause = NULL;
    if (find_account(name, &login.model, &cause) && auth_file_read("", &login.model, &cause))
        login.flow = flow_start(login.method, &login.model, NULL, finish, NULL);
    else
        finish(NULL, NULL, cause);
}

/* Asks, unless the company's sign-in is for one endpoint beyond doubt. */
static void choose_account(void) {
    AUTO_STRV struct strv choices = { 0 };
    ENTRY_EACH (model, "choice") {
        const char *account = pairs_text(model, "account");
        if (!pairs_get(model, "fault") && pairs_get(model, "is_company")) {
            sign_in(NULL, pairs_get(model, "name"), NULL);
            return;
        }
        if (!pairs_get(model, "fault") && !pairs_get(&choices, account))
            pairs_add(&choices, account, pairs_get(model, "menu_line"));
    }
    ui_ask("provider", "Sign in to which provider?", (struct bytes){ "", 0 }, strv_items(&choices),
        sign_in, &login);
}

bool login_begin(const struct strv *words, char **reply) {
    const char *name = NULL;
    login_cancel();
    login.method = "usual";
    for (const char *const *flag = methods; *flag; flag++)
        if (strv_has(words, *flag) || launch_flag(*flag + strlen("--")))
            login.method = *flag + strlen("--");
    STRV_EACH (word, words)
        name = word_index(methods, word) < 0 ? word : name;
    if (name)
        sign_in(NULL, name, NULL);
    else
        choose_account();
    return true;
}

bool login_forget(const struct strv *words, char **reply) {
    AUTO_STRV struct strv model = { 0 };
    if ((words->len > 0 && !find_account(words->item[0], &model, reply)) ||
        !auth_file_write(pairs_get(&model, "origin"), NULL, NULL, reply))
        return false;
    subagent_stop_all();
    *reply = xasprintf("signed out of %s", words->len ? words->item[0] : "every provider");
    return true;
}

int login_subcommand(void) {
    login.is_subcommand = true;
    login_begin(&launch.operands, NULL);
    session_wait(&login.succeeded);
    return 0;
}

int logout_subcommand(void) {
    AUTO_FREE char *reply = NULL;
    if (!login_forget(&launch.operands, &reply))
        fatal("%s", reply);
    ui_notice(NOTICE_INFO, "%s", reply);
    return 0;
}
