#include "netproxy/ws/relay.h"

#include <event2/event.h>
#include <sys/param.h>

#include "lib/json.h"
#include "lib/log.h"
#include "netproxy/ws/dial.h"
#include "netproxy/ws/link.h"
#include "netproxy/ws/secret.h"

#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 30000
#define UNAUTHENTICATED "-32000"

static struct {
    const char *name;
    struct event *redial;
    int64_t pause_ms, connected_at;
} relay = { .pause_ms = FIRST_PAUSE_MS };

/* Only a request is answered, so that two agents on one relay cannot keep each other busy. */
static void refuse(struct link *link, const cJSON *message) {
    const cJSON *id = json_get(message, "id");
    AUTO_BUF struct buf reply = { 0 };
    if (!json_string(message, "method") || !(cJSON_IsString(id) || cJSON_IsNumber(id)))
        return;
    buf_puts(&reply, "{\"jsonrpc\":\"2.0\",\"id\":");
    json_print(&reply, id);
    buf_puts(&reply,
        ",\"error\":{\"code\":" UNAUTHENTICATED
        ",\"message\":\"begin with initialize, and give the "
        "agent's secret as _meta.secret\"}}");
    link_send(link, (struct bytes){ reply.data, reply.len });
}

/* Each initialize with the secret begins a new client. kigi-acp never sees the secret. */
static void on_received(void *curl, struct link *link, struct bytes text) {
    bool admitted = link_is_admitted(link);
    AUTO_JSON cJSON *message =
        text.len <= STRANGER_LIMIT ? json_parse(text.data, text.len, NULL) : NULL;
    cJSON *meta = json_get(json_get(message, "params"), "_meta");
    if (!streq(json_string(message, "method"), "initialize")) {
        if (admitted)
            link_forward(link, text);
        else
            refuse(link, message);
    } else if (secret_matches(json_string(meta, "secret"))) {
        AUTO_BUF struct buf rest = { 0 };
        cJSON_DeleteItemFromObjectCaseSensitive(meta, "secret");
        json_print(&rest, message);
        link_admit(link);
        link_forward(link, (struct bytes){ rest.data, rest.len });
    } else {
        refuse(link, message);
    }
}

static void pause_and_redial(void) {
    evtimer_add(
        relay.redial, (&(struct timeval){ relay.pause_ms / 1000, relay.pause_ms % 1000 * 1000 }));
    relay.pause_ms = MIN(relay.pause_ms * 2, LONGEST_PAUSE_MS);
}

static void on_closed(void *curl) {
    curl_easy_cleanup(curl);
    link_remark("lost the connection to %s; sessions go on", relay.name);
    if (monotonic_ms() - relay.connected_at > LONGEST_PAUSE_MS)
        relay.pause_ms = FIRST_PAUSE_MS;
    pause_and_redial();
}

static void on_redial(evutil_socket_t unused, short what, void *context) {
    static const struct carrier carrier = { true, dial_read, dial_write, on_received, on_closed };
    AUTO_FREE char *cause = NULL;
    int fd = -1;
    CURL *curl = dial(&fd, &cause);
    if (curl) {
        relay.connected_at = monotonic_ms();
        link_new(fd, &carrier, curl);
        link_remark("connected to %s", relay.name);
    } else if (relay.connected_at) {
        link_remark("cannot connect to %s: %s; trying again", relay.name, cause);
        pause_and_redial();
    } else {
        fatal("cannot connect to %s: %s", relay.name, cause);
    }
}

void relay_start(const struct strv *settings) {
    if (pairs_get(settings, "bind") || pairs_get(settings, "allow-origin"))
        fatal("--bind and --allow-origin are for `kigi agent serve`");
    relay.name = dial_setup(settings);
    secret_setup(pairs_get(settings, "secret"));
    relay.redial = evtimer_new(link_loop, on_redial, NULL);
    on_redial(-1, 0, NULL);
}
