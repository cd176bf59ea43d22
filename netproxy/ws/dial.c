#include "netproxy/ws/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>

#include "lib/confine.h"
#include "lib/file.h"
#include "lib/log.h"
#include "netproxy/ws/head.h"
#include "netproxy/ws/secret.h"
#include "policy/host.h"

#define BUNDLE_LIMIT (16U << 20)
#define RECORD_SIZE 16384

static struct {
    char *name, *authority, *target, *url;
    const char *proxy, *no_proxy, *ca_path;
    struct buf authorities;
} relay;

/* "" if the URL has none. */
static char *part_of(CURLU *url, CURLUPart which) {
    char *part = NULL;
    curl_url_get(url, which, &part, 0);
    char *copy = xstrdup(part ? part : "");
    curl_free(part);
    return copy;
}

/* No message quotes the URL, whose path or query may be a credential. Returns whether it is local.
 */
static bool parse_url(const char *given) {
    CURLU *url = curl_url();
    bool parsed = given && !curl_url_set(url, CURLUPART_URL, given, CURLU_NON_SUPPORT_SCHEME);
    AUTO_FREE char *scheme = part_of(url, CURLUPART_SCHEME), *name = part_of(url, CURLUPART_HOST),
                   *port = part_of(url, CURLUPART_PORT), *path = part_of(url, CURLUPART_PATH),
                   *query = part_of(url, CURLUPART_QUERY), *user = part_of(url, CURLUPART_USER);
    curl_url_cleanup(url);
    struct host host;
    bool secure = streq(scheme, "wss");
    if (!parsed || (!secure && !streq(scheme, "ws")) || *user ||
        !host_parse(&host, name, strlen(name), 443))
        fatal("`kigi agent headless` needs --kigi-ws-url wss://HOST[:PORT]/PATH");
    bool local = streq(name, "localhost") || host_classify(&host) == HOST_LOOPBACK;
    if (!secure && !local)
        fatal("ws:// would send the secret and the session unencrypted to %s: use wss://", name);
    relay.authority = xasprintf("%s%s%s", name, *port ? ":" : "", port);
    relay.name = xasprintf("%s://%s", scheme, relay.authority);
    relay.url = xasprintf("%s://%s/", secure ? "https" : "http", relay.authority);
    relay.target = xasprintf("%s%s%s", path, *query ? "?" : "", query);
    return local;
}

const char *dial_setup(const struct strv *settings) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        fatal("cannot set up libcurl");
    const char *system = curl_version_info(CURLVERSION_NOW)->cainfo,
               *own = pairs_get(settings, "ca_file");
    relay.proxy =
        parse_url(pairs_get(settings, "kigi-ws-url")) ? "" : pairs_text(settings, "https_proxy");
    relay.no_proxy = pairs_text(settings, "no_proxy");
    relay.ca_path = pairs_get(settings, "ca_path");
    if (own && !file_read(AT_FDCWD, own, BUNDLE_LIMIT, &relay.authorities))
        fatal("cannot read the certificate authorities in %s: %m", own);
    buf_putc(&relay.authorities, '\n');
    if (system)
        file_read(AT_FDCWD, system, BUNDLE_LIMIT, &relay.authorities);
    confine(&(struct confinement){ .readable = WORDS(relay.ca_path), .dials = true });
    return relay.name;
}

ssize_t dial_read(void *curl, void *data, size_t len) {
    size_t got = 0;
    CURLcode code = curl_easy_recv(curl, data, len, &got);
    errno = code == CURLE_AGAIN ? EAGAIN : EIO;
    return code == CURLE_OK ? (ssize_t)got : -1;
}

ssize_t dial_write(void *curl, const void *data, size_t len) {
    /* OpenSSL wants a write that it put off tried again from the same address. */
    static char record[RECORD_SIZE];
    size_t sent = 0;
    len = MIN(len, sizeof(record));
    CURLcode code = curl_easy_send(curl, memcpy(record, data, len), len, &sent);
    errno = code == CURLE_AGAIN ? EAGAIN : EIO;
    return code == CURLE_OK ? (ssize_t)sent : -1;
}

static bool connect_to_relay(CURL *curl, int *fd, char **cause) {
    struct curl_blob authorities = { relay.authorities.data, relay.authorities.len,
        CURL_BLOB_NOCOPY };
    curl_easy_setopt(curl, CURLOPT_URL, relay.url);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)HANDSHAKE_SECS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, relay.proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, relay.no_proxy);
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authorities);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &authorities);
    curl_easy_setopt(curl, CURLOPT_CAPATH, relay.ca_path);
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, fd);
    return code == CURLE_OK ||
        fail(cause, "%s%s", curl_easy_strerror(code),
            code == CURLE_PEER_FAILED_VERIFICATION ? "; for a private authority, set SSL_CERT_FILE"
                                                   : "");
}

/* After a read or a write that failed: whether it is worth another try by the deadline. */
static bool becomes_ready(int fd, short events, int64_t deadline) {
    int64_t left = deadline - monotonic_ms();
    return errno == EAGAIN && left > 0 && poll(&(struct pollfd){ fd, events, 0 }, 1, (int)left) > 0;
}

/* The reply is read by the byte, since the first frame may follow at once. */
static bool exchange(CURL *curl, int fd, const struct buf *request, struct buf *reply) {
    int64_t deadline = monotonic_ms() + HANDSHAKE_SECS * 1000L;
    for (size_t sent = 0; sent < request->len;) {
        ssize_t count = dial_write(curl, request->data + sent, request->len - sent);
        if (count < 0 && !becomes_ready(fd, POLLOUT, deadline))
            return false;
        sent += count > 0 ? (size_t)count : 0;
    }
    while (reply->len < 4 || memcmp(reply->data + reply->len - 4, "\r\n\r\n", 4) != 0) {
        char byte = '\0';
        ssize_t got = dial_read(curl, &byte, 1);
        if (got == 0 || reply->len == HEAD_LIMIT ||
            (got < 0 && !becomes_ready(fd, POLLIN, deadline)))
            return false;
        if (got > 0)
            buf_putc(reply, byte);
    }
    return true;
}

static bool upgrade(CURL *curl, int fd, char **cause) {
    char key[KEY_SIZE], accept[ACCEPT_SIZE];
    AUTO_BUF struct buf request = { 0 }, reply = { 0 };
    __attribute__((cleanup(head_free))) struct head head = { 0 };
    head_make_key(key);
    buf_printf(&request,
        "GET %s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\nAuthorization: Bearer %s\r\n\r\n",
        relay.target, relay.authority, key, secret_text());
    if (!exchange(curl, fd, &request, &reply) || !head_parse(&head, &reply))
        return fail(cause, "it did not answer in HTTP");
    if (!streq(head.words.item[1], "101"))
        return fail(cause, "it answered with the status %.3s", head.words.item[1]);
    return (head_lists(&head, "upgrade", "websocket") &&
               streq(pairs_get(&head.fields, "sec-websocket-accept"), head_accept(key, accept))) ||
        fail(cause, "its answer is no WebSocket handshake");
}

CURL *dial(int *fd, char **cause) {
    CURL *curl = curl_easy_init();
    if (curl == NULL)
        fatal("cannot set up libcurl");
    if (connect_to_relay(curl, fd, cause) && upgrade(curl, *fd, cause))
        return curl;
    curl_easy_cleanup(curl);
    return NULL;
}
