/* kigi-login: reads what issuers, browsers and token commands say, and hands back one token. */
#include <signal.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/login/callback.h"
#include "worker/login/http.h"
#include "worker/login/oauth.h"
#include "worker/login/resource.h"
#include "worker/login/token.h"

#define RENEWAL_SECS 60
#define SIGN_IN_SECS 1800

enum { AWAITING_ORDER = CHAN_FIRST_STATE, WORKING = 2 };

static struct {
    char *method;
    struct strv settings;
    bool renews;
} order;
static char *pasted;
static struct buf overdue; /* a frame, made ahead because a signal handler cannot allocate */

static bool on_login(void *context, struct msg *msg) {
    order.method = xstrdup(msg_text(msg));
    const struct strv *settings = msg_list(msg);
    PAIRS_EACH (name, value, settings)
        pairs_add(&order.settings, name + (has_prefix(name, "oidc.") ? strlen("oidc.") : 0), value);
    order.renews = msg_num(msg);
    token_default_lifetime = pairs_num(settings, "auth_token_ttl", token_default_lifetime);
    chan_set_state(supervisor, WORKING);
    return true;
}

static bool on_secret(void *context, struct msg *msg) {
    xreplace(&pasted, msg_text(msg));
    return true;
}

static void on_ended(void *context, const char *cause) {
    _exit(cause != NULL);
}

static const struct route routes[] = {
    { SUP_LOGIN, AWAITING_ORDER, on_login },
    { SUP_UPLINK, WORKING, http_on_uplink },
    { SUP_SECRET, WORKING, on_secret },
    { 0 },
};
static const struct peer supervisor_peer = { "the supervisor", routes, on_ended };

static void on_alarm(int number) {
    _exit(write(ROLE_FD, overdue.data, overdue.len) < 0 ? 2 : 1);
}

static void set_deadline(void) {
    frame_encode(&overdue, &(struct fd_queue){ 0 }, CHILD_FAILED,
        (struct field[]){ TEXT("it did not finish in time"), { 0 } });
    signal(SIGALRM, on_alarm);
    alarm(order.renews ? RENEWAL_SECS : SIGN_IN_SECS);
}

static void ask_for_key(struct strv *token) {
    AUTO_FREE char *prompt = xasprintf("API key for %s at %s",
        pairs_text(&order.settings, "account"), pairs_text(&order.settings, "origin"));
    chan_send(supervisor, LOGIN_WANTS_SECRET, TEXT(prompt));
    while (pasted == NULL)
        chan_wait(supervisor, -1);
    token_from_paste(pasted, token);
}

/* Without an issuer to turn to, a failure is fatal. */
static bool run_command(bool has_fallback, struct strv *token) {
    AUTO_FREE char *cause = NULL;
    if (token_from_command(token, &cause))
        return true;
    if (!has_fallback)
        fatal("%s", cause);
    http_notice("%s; trying the browser", cause);
    return false;
}

static void obtain(const char *method, int listener, struct strv *token) {
    AUTO_FREE char *redirect = streq(method, "mcp") ? callback_uri(listener) : NULL;
    if (redirect)
        resource_discover(&order.settings, redirect);
    if (streq(method, "refresh"))
        oauth_refresh(&order.settings, token);
    else if (streq(method, "command"))
        run_command(false, token);
    else if (streq(method, "usual") && pairs_get(&order.settings, "has_command") &&
        run_command(listener >= 0, token))
        return;
    else if (listener >= 0)
        oauth_browser(&order.settings, listener, token);
    else if (streq(method, "usual") || streq(method, "api-key"))
        ask_for_key(token);
    else if (pairs_get(&order.settings, "client_id"))
        oauth_device(&order.settings, token);
    else
        fatal("%s has no issuer: set issuer and client_id under [kigi_com_config.oidc] or "
              "[platforms.ID.oidc]",
            pairs_text(&order.settings, "account"));
}

int main(void) {
    role_start("kigi-login", SIGKILL);
    supervisor = chan_new(ROLE_FD, &supervisor_peer, NULL, NULL);
    while (order.method == NULL)
        chan_wait(supervisor, -1);
    bool browses = streq(order.method, "mcp") ||
        (pairs_get(&order.settings, "client_id") &&
            word_index(WORDS("usual", "oauth"), order.method) >= 0);
    int listener =
        browses ? callback_listen((int)pairs_num(&order.settings, "callback_port", 0)) : -1;
    set_deadline();
    confine(&(struct confinement){ .accepts = browses });

    AUTO_STRV struct strv token = { 0 };
    if (pairs_get(&order.settings, "has_key") && !order.renews)
        http_notice("the model's own api_key or env_key will outrank this sign-in");
    obtain(order.method, listener, &token);
    chan_send(supervisor, LOGIN_TOKEN, LIST(&token));
    return 0;
}
