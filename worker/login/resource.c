/* Protected resource metadata (RFC 9728), the issuer's (RFC 8414) and registration (RFC 7591). */
#include "worker/login/resource.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "lib/log.h"
#include "worker/login/http.h"

#define HTTP_OK 200

char *resource_challenge_field(const char *challenge, const char *name) {
    for (const char *at = challenge; *(at += strspn(at, " \t,"));) {
        size_t len = strcspn(at, "= \t,");
        bool wanted = len == strlen(name) && strncasecmp(at, name, len) == 0;
        at += len + strspn(at + len, " \t");
        if (*at != '=')
            continue;
        at += 1 + strspn(at + 1, " \t");
        AUTO_BUF struct buf value = { 0 };
        bool quoted = *at == '"';
        for (at += quoted; *at && !strchr(quoted ? "\"" : " \t,", *at); at++) {
            at += *at == '\\' && at[1];
            buf_putc(&value, *at);
        }
        at += *at == '"';
        if (wanted)
            return buf_take(&value);
    }
    return NULL;
}

static const char *authority_of(const char *url) {
    return strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
}

static const char *path_of(const char *url) {
    return authority_of(url) + strcspn(authority_of(url), "/?#");
}

static char *origin_of(const char *url) {
    return xstrndup(url, (size_t)(path_of(url) - url));
}

static char *trimmed(const char *url) {
    return xstrndup(url, strlen(url) - has_suffix(url, "/"));
}

/* The names of loopback count as one host. */
static char *host_of(const char *url) {
    const char *start = authority_of(url);
    char *host = xstrndup(start, strcspn(start, *start == '[' ? "]" : ":/?#"));
    for (char *letter = host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (streq(host, "127.0.0.1") || streq(host, "[::1"))
        xreplace(&host, "localhost");
    return host;
}

bool resource_may_name(const char *server, const char *url) {
    AUTO_FREE char *own = host_of(server), *host = host_of(url);
    bool secure = has_prefix(url, "https://");
    if (memchr(url, '@', (size_t)(path_of(url) - url)) || strpbrk(url, " \t\r\n\\"))
        return false;
    if (streq(host, own))
        return secure || (has_prefix(url, "http://") && strncasecmp(server, "http://", 7) == 0);
    /* No number ends in a label of letters, nor does a name of this machine have two. */
    return secure && fnmatch("+([a-z0-9._-]).[a-z]+([a-z0-9-])", host, FNM_EXTMATCH) == 0 &&
        !has_suffix(host, ".localhost");
}

static const char *vetted(const struct strv *settings, const char *url) {
    if (url && !resource_may_name(pairs_text(settings, "server"), url))
        fatal("the server names an address that is neither its own nor a host's by https: %.200s",
            url);
    return url;
}

/* A copy of the first document that has the member, or NULL. */
static cJSON *fetch_first(
    const struct strv *settings, const struct strv *urls, const char *member) {
    STRV_EACH (url, urls) {
        struct http_reply reply = http_probe(vetted(settings, url));
        if (reply.status == HTTP_OK && json_get(reply.json, member))
            return cJSON_Duplicate(reply.json, true);
    }
    return NULL;
}

static void add_well_known(struct strv *urls, const char *url, const char *name) {
    AUTO_FREE char *origin = origin_of(url), *path = trimmed(path_of(url));
    AUTO_FREE char *place = xasprintf("%s/.well-known/%s%s", origin, name, path);
    strv_add_once(urls, place);
}

/* A token for another resource must not be sent here, so the server has to lie within it. */
static void check_resource(const char *server, const char *resource) {
    AUTO_FREE char *own = origin_of(server), *claimed = origin_of(resource),
                   *path = trimmed(path_of(resource));
    if (strcasecmp(own, claimed) != 0 || !has_prefix(path_of(server), path) ||
        !strchr("/", path_of(server)[strlen(path)]))
        fatal("the server describes itself as %.200s: if that is right, configure that address",
            resource);
}

static cJSON *fetch_resource(const struct strv *settings) {
    const char *server = pairs_text(settings, "server");
    AUTO_FREE char *origin = origin_of(server);
    char *named = resource_challenge_field(pairs_text(settings, "challenge"), "resource_metadata");
    AUTO_STRV struct strv urls = { 0 };
    if (named)
        strv_adopt(&urls, named);
    add_well_known(&urls, server, "oauth-protected-resource");
    add_well_known(&urls, origin, "oauth-protected-resource");
    cJSON *resource = fetch_first(settings, &urls, "authorization_servers");
    if (resource)
        check_resource(server, json_text(resource, "resource"));
    return resource;
}

static cJSON *fetch_issuer(const struct strv *settings, const char *issuer) {
    AUTO_STRV struct strv urls = { 0 };
    AUTO_FREE char *origin = origin_of(issuer),
                   *appended = xasprintf("%s/.well-known/openid-configuration", issuer);
    add_well_known(&urls, issuer, "oauth-authorization-server");
    add_well_known(&urls, issuer, "openid-configuration");
    strv_add_once(&urls, appended);
    cJSON *metadata = fetch_first(settings, &urls, "authorization_endpoint");
    AUTO_FREE char *claimed = origin_of(json_text(metadata, "issuer"));
    if (metadata && strcasecmp(origin, claimed) != 0)
        fatal("the issuer %.200s calls itself %.200s", issuer, json_text(metadata, "issuer"));
    return metadata;
}

/* A list that is not there allows anything. */
static bool supports(const cJSON *metadata, const char *list, const char *value) {
    AUTO_STRV struct strv values = { 0 };
    json_strings(metadata, list, &values);
    return values.len == 0 || strv_has(&values, value);
}

static const char *first_method(const cJSON *metadata, const char *const *methods) {
    while (methods[1] && !supports(metadata, "token_endpoint_auth_methods_supported", *methods))
        methods++;
    return *methods;
}

static void register_client(
    struct strv *settings, const cJSON *metadata, const char *endpoint, const char *redirect_uri) {
    AUTO_JSON cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "client_name", "kigi");
    cJSON_AddStringToObject(request, "application_type", "native");
    cJSON_AddItemToObject(request, "redirect_uris", cJSON_CreateStringArray(&redirect_uri, 1));
    cJSON_AddItemToObject(request, "response_types", cJSON_CreateStringArray(WORDS("code"), 1));
    cJSON_AddItemToObject(request, "grant_types",
        cJSON_CreateStringArray(WORDS("authorization_code", "refresh_token"),
            1 + supports(metadata, "grant_types_supported", "refresh_token")));
    cJSON_AddStringToObject(request, "token_endpoint_auth_method",
        first_method(metadata, WORDS("none", "client_secret_basic", "client_secret_post")));
    struct http_reply reply = http_post_json(vetted(settings, endpoint), request);
    if (reply.status == 0)
        fatal("%s", reply.why);
    if (reply.status / 100 != 2 || is_empty(json_string(reply.json, "client_id")))
        fatal("the issuer did not register kigi (HTTP %d %.200s): get a client id from it, and set "
              "oauth.client_id",
            (int)reply.status, json_text(reply.json, "error"));
    pairs_set(settings, "client_id", json_text(reply.json, "client_id"));
    pairs_set(settings, "client_secret", json_text(reply.json, "client_secret"));
    pairs_add(settings, "client_method", json_string(reply.json, "token_endpoint_auth_method"));
}

/* In the specification's order: a configured id, a document's address, registration. */
static void become_client(struct strv *settings, const cJSON *metadata, const char *redirect_uri) {
    if (cJSON_IsTrue(json_get(metadata, "client_id_metadata_document_supported")))
        pairs_add(settings, "client_id", pairs_get(settings, "client_metadata_url"));
    if (!pairs_get(settings, "client_id") && !json_string(metadata, "registration_endpoint"))
        fatal("the issuer registers no clients: get a client id from it, and set oauth.client_id");
    if (!pairs_get(settings, "client_id"))
        register_client(
            settings, metadata, json_text(metadata, "registration_endpoint"), redirect_uri);
    pairs_add(settings, "client_method",
        is_empty(pairs_get(settings, "client_secret"))
            ? "none"
            : first_method(metadata, WORDS("client_secret_basic", "client_secret_post", "none")));
}

/* The revision of 2025-03-26 has these, for a server that describes nothing. */
static cJSON *default_endpoints(const char *origin) {
    static const char *const paths[][2] = { { "authorization_endpoint", "authorize" },
        { "token_endpoint", "token" }, { "registration_endpoint", "register" } };
    cJSON *metadata = cJSON_CreateObject();
    for (size_t i = 0; i < NITEMS(paths); i++) {
        AUTO_FREE char *url = xasprintf("%s/%s", origin, paths[i][1]);
        cJSON_AddStringToObject(metadata, paths[i][0], url);
    }
    return metadata;
}

static void choose_scopes(struct strv *settings, const cJSON *resource) {
    AUTO_FREE char *demanded = resource_challenge_field(pairs_text(settings, "challenge"), "scope");
    bool chosen = pairs_get(settings, "scopes") || !is_empty(demanded);
    pairs_add(settings, "scopes", demanded);
    JSON_EACH (scope, chosen ? NULL : json_get(resource, "scopes_supported"))
        pairs_add(settings, "scopes", cJSON_GetStringValue(scope));
}

void resource_discover(struct strv *settings, const char *redirect_uri) {
    AUTO_FREE char *server = xstrdup(pairs_text(settings, "server"));
    AUTO_JSON cJSON *resource = fetch_resource(settings);
    const char *named =
        cJSON_GetStringValue(json_first(json_get(resource, "authorization_servers")));
    AUTO_FREE char *issuer = named ? trimmed(named) : origin_of(server);
    AUTO_JSON cJSON *metadata = fetch_issuer(settings, issuer);
    if (metadata == NULL && named)
        fatal("the issuer %.200s does not describe itself%s%s", issuer,
            *http_last_failure() ? ": " : "", http_last_failure());
    if (metadata == NULL)
        metadata = default_endpoints(issuer);
    if (!supports(metadata, "code_challenge_methods_supported", "S256"))
        fatal("the issuer does not support PKCE with S256");
    pairs_add(settings, "issuer", json_string(metadata, "issuer"));
    pairs_add(settings, "resource", resource ? json_text(resource, "resource") : server);
    for (const char *const *name = WORDS("authorization_endpoint", "token_endpoint"); *name; name++)
        pairs_add(settings, *name, vetted(settings, json_text(metadata, *name)));
    choose_scopes(settings, resource);
    become_client(settings, metadata, redirect_uri);
}
