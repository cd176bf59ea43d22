#include "worker/login/oauth.h"

#include <inttypes.h>
#include <sha2.h>
#include <sys/param.h>

#include "lib/log.h"
#include "worker/login/callback.h"
#include "worker/login/form.h"
#include "worker/login/http.h"
#include "worker/login/token.h"

#define HTTP_OK 200
#define RANDOM_BYTES 32
#define POLL_SECS 5
#define POLL_LIMIT_SECS 600
#define DEVICE_CODE_SECS 900

static const char *const endpoint_names[] = { "authorization_endpoint", "token_endpoint",
    "device_authorization_endpoint", NULL };

static char *without_final_slash(const char *url) {
    return xstrndup(url, strlen(url) - has_suffix(url, "/"));
}

/* OpenID's address for the metadata, and then that of RFC 8414, which goes before the path. */
static const cJSON *fetch_metadata(const char *issuer) {
    const char *host = strstr(issuer, "://");
    if (host == NULL)
        fatal("the issuer \"%s\" is not a URL", issuer);
    const char *path = strchrnul(host + strlen("://"), '/');
    AUTO_STRV struct strv places = { 0 };
    strv_adopt(&places, xasprintf("%s/.well-known/openid-configuration", issuer));
    strv_adopt(&places,
        xasprintf(
            "%.*s/.well-known/oauth-authorization-server%s", (int)(path - issuer), issuer, path));
    STRV_EACH (url, &places) {
        struct http_reply reply = http_request(url, NULL);
        if (reply.status == 0)
            fatal("%s", reply.why);
        if (reply.status == HTTP_OK && json_string(reply.json, "issuer"))
            return reply.json;
    }
    fatal("there is no issuer's metadata at %s: check the issuer, or set "
          "authorization_endpoint and token_endpoint",
        places.item[0]);
}

/* An issuer that is reached by TLS cannot send us to a plain address, on loopback or elsewhere. */
static const char *vetted(const char *url, const struct strv *settings) {
    if (url && !has_prefix(url, "https://") &&
        (!has_prefix(url, "http://") || has_prefix(pairs_text(settings, "issuer"), "https:")))
        fatal("the issuer named an address that is not https: %.200s", url);
    return url;
}

/* Fills in the endpoints that are not configured, and returns the one that starts the flow. */
static const char *discover(struct strv *settings, const char *wanted) {
    if (!pairs_get(settings, wanted) || !pairs_get(settings, "token_endpoint")) {
        AUTO_FREE char *issuer = without_final_slash(pairs_text(settings, "issuer"));
        const cJSON *metadata = fetch_metadata(issuer);
        AUTO_FREE char *claimed = without_final_slash(json_text(metadata, "issuer"));
        if (!streq(issuer, claimed))
            fatal("the issuer %s calls itself %s: if that is right, configure that name", issuer,
                claimed);
        for (const char *const *name = endpoint_names; *name; name++)
            pairs_add(settings, *name, vetted(json_string(metadata, *name), settings));
    }
    if (!pairs_get(settings, wanted) || !pairs_get(settings, "token_endpoint"))
        fatal("the issuer does not offer this way to sign in: it has no %s",
            pairs_get(settings, wanted) ? "token_endpoint" : wanted);
    return pairs_get(settings, wanted);
}

static void add_client(struct strv *form, const struct strv *settings) {
    pairs_add(form, "client_id", pairs_get(settings, "client_id"));
    pairs_add(form, "resource", pairs_get(settings, "resource"));
}

static void add_scope(struct strv *form, const struct strv *settings) {
    AUTO_STRV struct strv named = { 0 }, scopes = { 0 };
    PAIRS_EACH (name, scope, settings)
        if (streq(name, "scopes"))
            strv_split(&named, scope, " ");
    STRV_EACH (scope, &named)
        strv_add_once(&scopes, scope);
    if (scopes.len == 0 && !pairs_get(settings, "resource"))
        strv_add_all(&scopes, WORDS("openid", "profile", "email", "offline_access"));
    AUTO_FREE char *joined = strv_join(&scopes, " ");
    pairs_add(form, "scope", scopes.len > 0 ? joined : NULL);
    pairs_add(form, "audience", pairs_get(settings, "audience"));
    /* OpenID Connect grants offline access only with explicit consent. */
    if (strv_has(&scopes, "offline_access"))
        pairs_add(form, "prompt", "consent");
}

static void __attribute__((noreturn)) refused(const char *error, const char *description) {
    fatal("the issuer refused: %.100s%s%.500s", error, *description ? ": " : "", description);
}

/* A server may quote a request in its error, and these parts of one are credentials. */
static bool quotes_secret(const char *text, const struct strv *form) {
    PAIRS_EACH (name, value, form)
        if (word_index(
                WORDS("refresh_token", "code", "code_verifier", "device_code", "client_secret"),
                name) >= 0 &&
            strstr(text, value))
            return true;
    return false;
}

static const cJSON *expect_success(struct http_reply reply, const struct strv *form) {
    const char *description = json_text(reply.json, "error_description");
    if (reply.status == 0)
        fatal("%s", reply.why);
    if (json_string(reply.json, "error"))
        refused(
            json_text(reply.json, "error"), quotes_secret(description, form) ? "" : description);
    if (reply.status != HTTP_OK || reply.json == NULL)
        fatal("the issuer answered with HTTP %" PRId64 " and no OAuth reply", reply.status);
    return reply.json;
}

static void take_token(struct http_reply reply, const struct strv *form,
    const struct strv *settings, struct strv *token) {
    token_from_json(expect_success(reply, form), "the issuer", token);
    /* An issuer that does not rotate refresh tokens sends none. */
    const char *refresh_token = json_text(reply.json, "refresh_token");
    pairs_add(token, "refresh_token",
        *refresh_token ? refresh_token : pairs_get(settings, "refresh_token"));
    add_client(token, settings);
    pairs_add(token, "token_endpoint", pairs_get(settings, "token_endpoint"));
}

static void redeem(struct strv *form, const struct strv *settings, struct strv *token) {
    const char *method = pairs_get(settings, "client_method"),
               *secret = pairs_text(settings, "client_secret");
    AUTO_FREE char *basic = streq(method, "client_secret_basic")
        ? form_basic(pairs_text(settings, "client_id"), secret)
        : NULL;
    add_client(form, settings);
    pairs_add(form, "client_secret", streq(method, "client_secret_post") ? secret : NULL);
    take_token(
        http_post_as(pairs_text(settings, "token_endpoint"), form, basic), form, settings, token);
    pairs_add(token, "client_method", method);
    pairs_add(token, "client_secret", *secret ? secret : NULL);
}

static char *random_text(void) {
    unsigned char bytes[RANDOM_BYTES];
    arc4random_buf(bytes, sizeof(bytes));
    return form_base64(bytes, sizeof(bytes));
}

static char *challenge_for(const char *verifier) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)verifier, strlen(verifier));
    SHA256Final(digest, &context);
    return form_base64(digest, sizeof(digest));
}

/* An issuer that names itself in the redirect must be the one that was asked (RFC 9207). */
static void check_redirect(const struct strv *query, const struct strv *settings) {
    AUTO_FREE char *expected = without_final_slash(pairs_text(settings, "issuer"));
    AUTO_FREE char *named = without_final_slash(pairs_text(query, "iss"));
    if (*expected && *named && !streq(expected, named))
        fatal("the browser came back from %.200s, not from %s", named, expected);
    if (pairs_get(query, "error"))
        refused(pairs_text(query, "error"), pairs_text(query, "error_description"));
    if (is_empty(pairs_get(query, "code")))
        fatal("the browser came back without a code");
}

void oauth_browser(struct strv *settings, int listener, struct strv *token) {
    const char *endpoint = discover(settings, "authorization_endpoint");
    AUTO_FREE char *redirect = callback_uri(listener);
    AUTO_FREE char *state = random_text();
    AUTO_FREE char *verifier = random_text();
    AUTO_FREE char *challenge = challenge_for(verifier);

    AUTO_STRV struct strv request = { 0 }, query = { 0 }, form = { 0 };
    strv_add_all(&request,
        WORDS("response_type", "code", "redirect_uri", redirect, "state", state, "code_challenge",
            challenge, "code_challenge_method", "S256"));
    add_client(&request, settings);
    add_scope(&request, settings);
    AUTO_BUF struct buf url = { 0 };
    buf_printf(&url, "%s%c", endpoint, strchr(endpoint, '?') ? '&' : '?');
    form_encode(&url, &request);
    http_notice("to sign in, open %s", url.data);
    chan_send(supervisor, LOGIN_VISIT, TEXT(url.data));

    callback_await(listener, state, &query);
    check_redirect(&query, settings);
    strv_add_all(&form,
        WORDS("grant_type", "authorization_code", "code", pairs_text(&query, "code"),
            "redirect_uri", redirect, "code_verifier", verifier));
    redeem(&form, settings, token);
}

static void show_device_code(const cJSON *grant, const struct strv *settings) {
    /* The last is Google's name for it. */
    for (const char *const *name =
             WORDS("verification_uri_complete", "verification_uri", "verification_url");
         *name && !is_empty(json_string(grant, "user_code")); name++) {
        if (json_string(grant, *name)) {
            http_notice("to sign in, open %s", vetted(json_string(grant, *name), settings));
            http_notice("and confirm the code %s", json_string(grant, "user_code"));
            return;
        }
    }
    fatal("the issuer gave no address and code to sign in with");
}

void oauth_device(struct strv *settings, struct strv *token) {
    AUTO_STRV struct strv request = { 0 }, form = { 0 };
    add_client(&request, settings);
    add_scope(&request, settings);
    const char *endpoint = discover(settings, "device_authorization_endpoint");
    const cJSON *grant = expect_success(http_request(endpoint, &request), &request);
    show_device_code(grant, settings);

    int64_t interval = MAX(1, token_seconds(grant, "interval", POLL_SECS));
    int64_t deadline = monotonic_ms() + token_seconds(grant, "expires_in", DEVICE_CODE_SECS) * 1000;
    strv_add_all(&form,
        WORDS("grant_type", "urn:ietf:params:oauth:grant-type:device_code", "device_code",
            json_text(grant, "device_code")));
    add_client(&form, settings);
    while (monotonic_ms() < deadline) {
        chan_wait(supervisor, (int)MIN(interval, POLL_LIMIT_SECS) * 1000);
        struct http_reply reply = http_request(pairs_text(settings, "token_endpoint"), &form);
        const char *error = json_text(reply.json, "error");
        if (streq(error, "slow_down") || reply.status == 0 || reply.status / 100 == 5) {
            interval += POLL_SECS;
        } else if (!streq(error, "authorization_pending")) {
            take_token(reply, &form, settings, token);
            return;
        }
    }
    fatal("the code expired before it was entered");
}

void oauth_refresh(const struct strv *settings, struct strv *token) {
    const char *refresh_token = pairs_text(settings, "refresh_token");
    AUTO_STRV struct strv form = { 0 };
    strv_add_all(&form, WORDS("grant_type", "refresh_token", "refresh_token", refresh_token));
    redeem(&form, settings, token);
}
