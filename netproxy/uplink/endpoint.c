#include "netproxy/uplink/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/confine.h"
#include "lib/file.h"
#include "netproxy/uplink/scrub.h"
#include "policy/glob.h"

#define AUTO_URL __attribute__((cleanup(url_cleanup)))
#define PEM_LIMIT (16U << 20)
#define CONNECT_SECS 30L
#define IDLE_SECS 300

/* Where the links in a hashed certificate directory lead. */
static const char *const certificate_stores[] = { "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates", "/etc/ca-certificates", "/etc/pki/ca-trust", NULL };

/* Named one by one, since /etc also holds the company's keys, and for root the machine's. */
static const char *const resolver_files[] = { "/etc/resolv.conf", "/etc/hosts",
    "/etc/nsswitch.conf", "/etc/host.conf", "/etc/gai.conf", "/etc/ld.so.cache", NULL };

static bool is_secret_name(const char *name) {
    for (const char *const *word =
             WORDS("auth", "key", "token", "secret", "cookie", "pass", "credential", "sig", "code");
         *word; word++)
        if (strcasestr(name, *word))
            return true;
    return false;
}

static void url_cleanup(CURLU **url) {
    curl_url_cleanup(*url);
}

/* The part, or NULL if the URL has none. */
static char *url_part(CURLU *url, CURLUPart part, unsigned flags) {
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    return text;
}

static bool is_loopback(const char *host) {
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(host, "localhost") == 0 || streq(host, "[::1]");
}

/* Checks that a route is of the same origin as those before it. */
static bool adopt_route(struct endpoint *endpoint, const char *route, bool *loopback) {
    AUTO_URL CURLU *url = curl_url();
    const char *address = strchr(route, ' ');
    CURLUcode code = curl_url_set(url, CURLUPART_URL, address ? address + 1 : "", 0);
    if (code != CURLUE_OK)
        return fail(&endpoint->fault, "the address is not a URL: %s", curl_url_strerror(code));
    AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0);
    AUTO_FREE char *user = url_part(url, CURLUPART_USER, 0);
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0);
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    if (user || word_index(WORDS("http", "https"), scheme) < 0)
        return fail(&endpoint->fault, "the address must be an http or https URL without a user");
    AUTO_FREE char *origin =
        xasprintf("%s://%s%s%s", scheme, host, port ? ":" : "", port ? port : "");
    if (endpoint->origin && strcasecmp(origin, endpoint->origin) != 0)
        return fail(&endpoint->fault,
            "%s and %s are different origins, and a credential goes to one", endpoint->origin,
            origin);
    xreplace(&endpoint->origin, origin);
    *loopback = is_loopback(host);
    return true;
}

char *endpoint_follow(const struct endpoint *endpoint, const char *route, const char *reference) {
    AUTO_URL CURLU *url = curl_url();
    const char *address = strchr(route, ' ') + 1;
    if (curl_url_set(url, CURLUPART_URL, address, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_URL, reference, 0) != CURLUE_OK)
        return NULL;
    AUTO_FREE char *whole = url_part(url, CURLUPART_URL, 0);
    char *followed = xasprintf("%.*s%s", (int)(address - route), route, whole ? whole : "");
    struct endpoint trial = { .origin = xstrdup(endpoint->origin) };
    if (!adopt_route(&trial, followed, &(bool){ false }))
        xreplace(&followed, NULL);
    free(trial.origin);
    free(trial.fault);
    return followed;
}

/* Adds the options query_params.NAME to each route. The first of a name counts. */
static void add_query(struct endpoint *endpoint, const struct strv *options) {
    PAIRS_EACH (option, value, options) {
        if (!has_prefix(option, "query_params.") || pairs_get(options, option) != value)
            continue;
        AUTO_FREE char *name = curl_easy_escape(NULL, strchr(option, '.') + 1, 0);
        AUTO_FREE char *escaped = curl_easy_escape(NULL, value, 0);
        for (size_t i = 1; i < endpoint->routes.len; i += 2) {
            AUTO_FREE char *route = endpoint->routes.item[i];
            endpoint->routes.item[i] =
                xasprintf("%s%c%s=%s", route, strchr(route, '?') ? '&' : '?', name, escaped);
        }
    }
}

static void learn_query(struct endpoint *endpoint, const char *route) {
    AUTO_STRV struct strv fields = { 0 };
    strv_split(&fields, strchrnul(route, '?'), "?&");
    for (size_t i = 0; i < fields.len; i++) {
        char *value = fields.item[i];
        if (!is_secret_name(strsep(&value, "=")) || is_empty(value))
            continue;
        AUTO_FREE char *plain = curl_easy_unescape(NULL, value, 0, NULL);
        scrub_learn(value);
        scrub_learn(plain ? plain : "");
        endpoint->has_secrets = true;
    }
}

static void learn_headers(struct endpoint *endpoint) {
    STRV_EACH (line, &endpoint->headers) {
        AUTO_FREE char *name = xstrndup(line, strcspn(line, ":"));
        if (is_secret_name(name)) {
            scrub_learn_header(line);
            endpoint->has_secrets = true;
        }
    }
}

/* Reads the files now, so that the confined process needs no right to them. Authorities add up. */
static struct curl_blob read_pem(
    struct endpoint *endpoint, const struct strv *options, const char *option, struct buf *pem) {
    const char *bundle = curl_version_info(CURLVERSION_NOW)->cainfo;
    PAIRS_EACH (name, given, options) {
        /* The system's bundle repeats its directory, and takes 20 ms to load. */
        if (!streq(name, option) || is_empty(given) || streq(given, bundle) ||
            (!streq(option, "ca_file") && pairs_get(options, option) != given))
            continue;
        AUTO_FREE char *path =
            path_normal(given, pairs_text(options, "kigi_home"), pairs_text(options, "home"));
        if (!file_read(AT_FDCWD, path, PEM_LIMIT, pem) && !endpoint->fault)
            fail(&endpoint->fault, "cannot read %s (%s): %m", path, option);
        buf_putc(pem, '\n');
    }
    return (struct curl_blob){ pem->data, pem->len, CURL_BLOB_COPY };
}

static void set_up_tls(
    struct endpoint *endpoint, CURL *curl, const struct strv *options, struct strv *readable) {
    const curl_version_info_data *built = curl_version_info(CURLVERSION_NOW);
    const char *directory = pairs_get(options, "ca_path");
    if (is_empty(directory))
        directory = built->capath;
    if (directory) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, directory);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, directory);
        strv_split(readable, directory, ":");
    } else if (built->cainfo) {
        strv_add(readable, built->cainfo);
    }
    strv_add_all(readable, certificate_stores);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);

    AUTO_BUF struct buf authorities = { 0 }, certificate = { 0 }, key = { 0 };
    struct curl_blob blob = read_pem(endpoint, options, "ca_file", &authorities);
    if (blob.len > 0) {
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &blob);
    }
    blob = read_pem(endpoint, options, "client_cert", &certificate);
    if (blob.len > 0)
        curl_easy_setopt(curl, CURLOPT_SSLCERT_BLOB, &blob);
    blob = read_pem(endpoint, options, "client_key", &key);
    if (blob.len > 0)
        curl_easy_setopt(curl, CURLOPT_SSLKEY_BLOB, &blob);
}

static curl_socket_t hand_over_tunnel(
    void *context, curlsocktype purpose, struct curl_sockaddr *address) {
    struct endpoint *endpoint = context;
    int tunnel = endpoint->open_tunnel ? endpoint->open_tunnel() : endpoint->tunnel;
    endpoint->tunnel = CURL_SOCKET_BAD;
    return tunnel;
}

static int already_connected(void *context, curl_socket_t fd, curlsocktype purpose) {
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static void use_tunnel(struct endpoint *endpoint, CURL *curl) {
    /* Never dialled: being numeric, it only keeps libcurl from resolving anything. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "http://127.0.0.1:1");
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, hand_over_tunnel);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, endpoint);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, already_connected);
    endpoint->proxied = true;
}

static void use_network(
    struct endpoint *endpoint, CURL *curl, const char *proxy, const char *no_proxy) {
    curl_easy_setopt(curl, CURLOPT_PROXY, proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, no_proxy);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    endpoint->proxied = !is_empty(proxy);
    /* libcurl quotes a malformed proxy address, password and all. */
    if (strchr(proxy, '@'))
        scrub_learn(proxy);
}

static uint64_t resolver_stamp(void) {
    uint64_t stamp = 1;
    struct stat info;
    for (const char *const *path = resolver_files; *path; path++)
        stamp = stamp * 31 + (stat(*path, &info) == 0 ? info.st_ino : 0);
    return stamp;
}

bool endpoint_is_stale(const struct endpoint *endpoint) {
    return endpoint->resolver && endpoint->resolver != resolver_stamp();
}

void endpoint_open(struct endpoint *endpoint, CURL *curl, const struct strv *options) {
    bool loopback = false, tunnelled = endpoint->tunnel >= 0 || endpoint->open_tunnel;
    PAIRS_EACH (name, route, &endpoint->routes)
        if (!adopt_route(endpoint, route, &loopback))
            break;
    bool encrypted = endpoint->origin && has_prefix(endpoint->origin, "https:");
    endpoint->secure = encrypted || loopback || streq(pairs_get(options, "allow_http"), "true");
    int64_t idle_secs = pairs_num(options, "inference_idle_timeout_secs", IDLE_SECS);
    endpoint->idle_ms = MIN(pairs_num(options, "idle_secs", idle_secs), INT32_MAX) * 1000;
    endpoint->confidential = pairs_get(options, "confidential") != NULL;
    if (endpoint->idle_ms <= 0 || endpoint->steerable) /* whose client keeps time */
        endpoint->idle_ms = INT64_MAX / 2;
    endpoint->page = pairs_get(options, "page") != NULL;
    learn_headers(endpoint);
    PAIRS_EACH (name, value, options)
        if (streq(name, "secret"))
            scrub_learn(value);
    add_query(endpoint, options);
    PAIRS_EACH (name, route, &endpoint->routes)
        learn_query(endpoint, endpoint->page ? "" : route);

    /* With one request at a time, HTTP/2 would add a parser and nothing else. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "kigi/" KIGI_VERSION);
    /* A page's client keeps time, in which the person may be asked about the host. */
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, endpoint->page ? IDLE_SECS : CONNECT_SECS);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, endpoint->page ? "" : NULL);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);

    AUTO_STRV struct strv readable = { 0 };
    const char *proxy =
        loopback ? "" : pairs_text(options, encrypted ? "https_proxy" : "http_proxy");
    if (encrypted || has_prefix(proxy, "https:"))
        set_up_tls(endpoint, curl, options, &readable);
    if (tunnelled)
        use_tunnel(endpoint, curl);
    else
        use_network(endpoint, curl, proxy, pairs_text(options, "no_proxy"));
    if (!tunnelled) {
        endpoint->resolver = resolver_stamp();
        strv_add_all(&readable, resolver_files);
    }
    confine(&(struct confinement){ .readable = strv_items(&readable),
        .dials = !tunnelled,
        .without_etc = true,
        .connected = true });
}
