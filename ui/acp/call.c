#include "ui/acp/call.h"

#include <event2/event.h>
#include <inttypes.h>

#include "ui/acp/build.h"
#include "ui/acp/server.h"
#include "ui/acp/update.h"

/* Each update replaces a call's whole content, so a running one shows only its tail, and seldom. */
#define TAIL_SIZE 8192
#define REFRESH_MS 100

struct call {
    TAILQ_ENTRY(call) link;
    struct session *session;
    cJSON *announced, *diffs;
    bool started;
    struct buf tail;
    struct event *refresh;
};

static const char *id_of(const struct call *call) {
    return json_text(call->announced, "toolCallId");
}

static struct call *find(struct session *session, const char *id) {
    struct call *call = NULL;
    TAILQ_FOREACH (call, &session->calls, link)
        if (streq(id_of(call), id))
            break;
    return call;
}

static struct call *find_number(struct session *session, int64_t number) {
    AUTO_FREE char *id = xasprintf("%" PRId64, number);
    return find(session, id);
}

static void drop(struct call *call) {
    TAILQ_REMOVE(&call->session->calls, call, link);
    cJSON_Delete(call->announced);
    cJSON_Delete(call->diffs);
    buf_free(&call->tail);
    event_free(call->refresh);
    free(call);
}

void call_drop_all(struct session *session) {
    struct call *call = NULL, *next = NULL;
    TAILQ_FOREACH_SAFE (call, &session->calls, link, next)
        drop(call);
}

static cJSON *update_of(const struct call *call, const char *status) {
    return OBJECT("sessionUpdate", "tool_call_update", "toolCallId", id_of(call), "status", status);
}

static void on_refresh(evutil_socket_t unused, short what, void *context) {
    struct call *call = context;
    cJSON *update = update_of(call, NULL);
    const char *tail = buf_text(&call->tail);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    build_add_code(cJSON_AddArrayToObject(update, "content"), tail);
    update_send(call->session, update, 0);
}

void call_show(struct session *session, cJSON *update) {
    struct call *call = xcalloc(1, sizeof(*call));
    *call = (struct call){ .session = session,
        .announced = cJSON_Duplicate(update, true),
        .refresh = evtimer_new(server.loop, on_refresh, call) };
    TAILQ_INSERT_TAIL(&session->calls, call, link);
    update_send(session, cJSON_Duplicate(update, true), UPDATE_BOTH);
}

/* An edit goes on showing its diff. Text that is no Markdown goes in a code block. */
static void set_final_content(const struct call *call, cJSON *update) {
    const char *kind = json_text(call->announced, "kind");
    const char *text =
        json_text(json_get(json_first(json_get(update, "content")), "content"), "text");
    if (json_first(call->diffs) && streq(json_string(update, "status"), "completed")) {
        build_with(update, "content", cJSON_Duplicate(call->diffs, true));
    } else if (*text && word_index(WORDS("execute", "read", "search"), kind) >= 0) {
        cJSON *content = cJSON_CreateArray();
        build_add_code(content, text);
        build_with(update, "content", content);
    }
}

void call_show_update(struct session *session, cJSON *update) {
    struct call *call = find(session, json_text(update, "toolCallId"));
    if (call && word_index(WORDS("completed", "failed"), json_text(update, "status")) >= 0) {
        set_final_content(call, update);
        drop(call);
    }
    update_send(session, cJSON_Duplicate(update, true), UPDATE_BOTH);
}

static void start(struct call *call, const char *subject, const char *diff) {
    cJSON *update = update_of(call, "in_progress");
    call->started = true;
    if (*diff && streq(json_string(call->announced, "kind"), "edit")) {
        cJSON *place = OBJECT("path", subject);
        cJSON_Delete(call->diffs);
        call->diffs = cJSON_CreateArray();
        cJSON_AddNumberToObject(place, "line", (double)build_add_diff(call->diffs, subject, diff));
        cJSON_AddItemToArray(cJSON_AddArrayToObject(update, "locations"), place);
        build_with(update, "content", cJSON_Duplicate(call->diffs, true));
    }
    update_send(call->session, update, UPDATE_BOTH);
}

bool call_on_started(void *session, struct msg *msg) {
    struct call *call = find_number(session, msg_num(msg));
    msg_text(msg);
    const char *subject = msg_text(msg);
    if (call)
        start(call, subject, msg_bytes(msg).data);
    return true;
}

bool call_on_recall(void *session, struct msg *msg) {
    struct call *call = find_number(session, msg_num(msg));
    struct bytes body = msg_bytes(msg);
    AUTO_JSON cJSON *record = call ? json_parse(body.data, body.len, NULL) : NULL;
    if (call && json_string(record, "diff"))
        start(call, json_text(record, "subject"), json_text(record, "diff"));
    return true;
}

bool call_on_output(void *session, struct msg *msg) {
    struct call *call = find_number(session, msg_num(msg));
    struct bytes output = msg_bytes(msg);
    if (call == NULL)
        return true;
    buf_add(&call->tail, output.data, output.len);
    if (call->tail.len > TAIL_SIZE)
        buf_consume(&call->tail, call->tail.len - TAIL_SIZE);
    if (!evtimer_pending(call->refresh, NULL))
        evtimer_add(call->refresh, &(struct timeval){ .tv_usec = REFRESH_MS * 1000L });
    return true;
}

const char *call_match(struct session *session, const char *kind, const char *request) {
    const struct call *call = NULL, *best = NULL;
    size_t longest = 0;
    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->started || (kind && !streq(json_string(call->announced, "kind"), kind)))
            continue;
        JSON_EACH (argument, json_get(call->announced, "rawInput")) {
            const char *text = cJSON_IsString(argument) ? argument->valuestring : "";
            if (strlen(text) > longest && strstr(request, text)) {
                longest = strlen(text);
                best = call;
            }
        }
    }
    return best ? id_of(best) : NULL;
}
