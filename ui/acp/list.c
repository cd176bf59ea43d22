#include "ui/acp/list.h"

#include <sys/param.h>

#include "ui/acp/build.h"
#include "ui/acp/open.h"
#include "ui/acp/server.h"
#include "ui/acp/session.h"
#include "ui/acp/update.h"

#define PAGE_SIZE 100
#define CURSOR_DIGITS 7
#define TITLE_LIMIT 200 /* as kigi-sessions has it */

struct listing {
    struct request request;
    struct chan *supervisor;
    long first, seen; /* a cursor is the number of sessions to pass over */
    cJSON *result;
    char *renamed; /* a session's id */
};

static bool on_row(void *context, struct msg *msg) {
    struct listing *listing = context;
    msg_text(msg);
    const struct strv *row = msg_list(msg);
    const char *title = pairs_text(row, "title");
    if (!pairs_get(row, "id") || listing->seen++ < listing->first)
        return true;
    if (listing->seen > listing->first + PAGE_SIZE) {
        AUTO_FREE char *cursor = xasprintf("%ld", listing->first + PAGE_SIZE);
        build_with(listing->result, "nextCursor", cJSON_CreateString(cursor));
    } else if (pairs_get(row, "cwd")) {
        cJSON_AddItemToArray(json_get(listing->result, "sessions"),
            OBJECT("sessionId", pairs_get(row, "id"), "cwd", pairs_get(row, "cwd"), "title",
                *title ? title : NULL, "updatedAt", pairs_get(row, "updated")));
    }
    return true;
}

/* A directory that is gone has no session to offer, and a session that is gone is deleted. */
static bool on_exit_message(void *context, struct msg *msg) {
    struct listing *listing = context;
    bool failed = msg_num(msg) != 0;
    const char *error = msg_text(msg);
    bool unknown = strstr(error, "there is no session") || strstr(error, "is not a session id");
    struct session *live = listing->renamed ? session_find(listing->renamed) : NULL;
    if (failed && (unknown ? listing->renamed != NULL : !has_prefix(error, "cannot work in")))
        rpc_fail(&listing->request, unknown ? RPC_NOT_FOUND : RPC_INTERNAL_ERROR, "%s", error);
    rpc_reply(&listing->request, cJSON_Duplicate(listing->result, true));
    if (live && !failed)
        update_send(live,
            OBJECT("sessionUpdate", "session_info_update", "title",
                json_text(listing->result, "title")),
            UPDATE_SHOW);
    return true;
}

static void on_ended(void *context, const char *cause) {
    AUTO_FREE struct listing *listing = context;
    rpc_fail(&listing->request, RPC_INTERNAL_ERROR, "cannot reach the stored sessions");
    chan_free(listing->supervisor);
    cJSON_Delete(listing->result);
    free(listing->renamed);
    server_release();
}

static const struct route routes[] = {
    { SUP_ROW, ANY_STATE, on_row },
    { SUP_EXIT, ANY_STATE, on_exit_message },
    { SUP_UI_SETUP, ANY_STATE, server_ignore },
    { SUP_NOTICE, ANY_STATE, server_ignore },
    { 0 },
};

static void on_opened(void *context, int fd, const char *refused) {
    static const struct peer peer = { "a supervisor", routes, on_ended };
    struct listing *listing = context;
    if (fd >= 0) {
        listing->supervisor = chan_new(fd, &peer, listing, server.loop);
        return;
    }
    rpc_fail(&listing->request, RPC_INVALID_REQUEST, "a remote client cannot do that");
    on_ended(listing, NULL);
}

static cJSON *no_sessions(void) {
    return build_with(cJSON_CreateObject(), "sessions", cJSON_CreateArray());
}

/* Takes over the result. Without a cwd, an editor means the sessions of every directory. */
static void start(struct request *request, struct listing plan, const char *command,
    const char *const *operands, const char *cwd) {
    AUTO_STRV struct strv flags = { 0 };
    if (server_is_full() && !session_evict()) {
        rpc_fail(request, RPC_INTERNAL_ERROR, "too many sessions are open: close one");
        cJSON_Delete(plan.result);
        free(plan.renamed);
        return;
    }
    struct listing *listing = xcalloc(1, sizeof(*listing));
    *listing = plan;
    listing->request = rpc_defer(request);
    strv_add_all(&flags, WORDS("subcommand", command, "json", "true"));
    pairs_add_num(&flags, "limit", plan.first + PAGE_SIZE + 1);
    if (!server.remote)
        pairs_add(&flags, cwd ? "cwd" : "all", cwd ? cwd : "true");
    server_open(&flags, operands, on_opened, listing);
}

void list_sessions(struct request *request, const cJSON *params) {
    const char *cwd = json_string(params, "cwd"), *cursor = json_text(params, "cursor");
    if (cwd && *cwd != '/')
        rpc_fail(request, RPC_INVALID_PARAMS, "\"cwd\" must be an absolute path");
    else if (strlen(cursor) > CURSOR_DIGITS || cursor[strspn(cursor, "0123456789")])
        rpc_fail(request, RPC_INVALID_PARAMS, "\"cursor\" must be an earlier \"nextCursor\"");
    else if (cwd && server.remote && !open_is_directory(cwd, server.directory))
        rpc_reply(request, no_sessions());
    else
        start(request,
            (struct listing){ .first = strtol(cursor, NULL, 10), .result = no_sessions() },
            "sessions list", WORDS(NULL), cwd);
}

void list_rename(struct request *request, const cJSON *params) {
    const char *id = json_text(params, "sessionId"), *given = json_text(params, "title");
    given += strspn(given, " \t\r\n");
    size_t len = MIN(strcspn(given, "\r\n"), TITLE_LIMIT);
    while (len > 0 && (given[len] & 0xc0) == 0x80)
        len--;
    AUTO_FREE char *title = xstrndup(given, len);
    if (len == 0)
        rpc_fail(request, RPC_INVALID_PARAMS, "the title is empty");
    else
        start(request, (struct listing){ .result = OBJECT("title", title), .renamed = xstrdup(id) },
            "sessions rename", WORDS(id, title), NULL);
}

void list_delete_stored(struct request *request, const char *id) {
    start(request, (struct listing){ .result = cJSON_CreateObject() }, "sessions delete", WORDS(id),
        NULL);
}

void list_delete(struct request *request, const cJSON *params) {
    const char *id = json_text(params, "sessionId");
    struct session *live = session_find(id);
    if (live && !server.remote && !live->opening.id) {
        live->deleting = rpc_defer(request);
        session_close(live);
    } else {
        list_delete_stored(request, id);
    }
}
