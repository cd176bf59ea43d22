#include "ui/acp/list.h"

#include "ui/acp/build.h"
#include "ui/acp/open.h"
#include "ui/acp/server.h"

#define PAGE_SIZE 100
#define CURSOR_DIGITS 7

struct listing {
    struct request request;
    struct chan *supervisor;
    long first, seen; /* a cursor is the number of sessions to pass over */
    cJSON *result;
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

/* A directory that is gone is no error: it has no session to offer. */
static bool on_exit_message(void *context, struct msg *msg) {
    struct listing *listing = context;
    bool failed = msg_num(msg) != 0;
    const char *error = msg_text(msg);
    if (failed && !has_prefix(error, "cannot work in"))
        rpc_fail(&listing->request, RPC_INTERNAL_ERROR, "%s", error);
    rpc_reply(&listing->request, cJSON_Duplicate(listing->result, true));
    return true;
}

static void on_ended(void *context, const char *cause) {
    AUTO_FREE struct listing *listing = context;
    rpc_fail(&listing->request, RPC_INTERNAL_ERROR, "cannot list the sessions");
    chan_free(listing->supervisor);
    cJSON_Delete(listing->result);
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
    if (fd < 0)
        on_ended(listing, NULL);
    else
        listing->supervisor = chan_new(fd, &peer, listing, server.loop);
}

static cJSON *no_sessions(void) {
    return build_with(cJSON_CreateObject(), "sessions", cJSON_CreateArray());
}

static void start(struct request *request, const char *cwd, long first) {
    struct listing *listing = xcalloc(1, sizeof(*listing));
    AUTO_STRV struct strv flags = { 0 };
    *listing = (struct listing){ rpc_defer(request), .first = first, .result = no_sessions() };
    strv_add_all(&flags, WORDS("subcommand", "sessions", "json", "true"));
    pairs_add_num(&flags, "limit", first + PAGE_SIZE + 1);
    if (!server.remote)
        pairs_add(&flags, cwd ? "cwd" : "all", cwd ? cwd : "true");
    server_open(&flags, on_opened, listing);
}

void list_sessions(struct request *request, const cJSON *params) {
    const char *cwd = json_string(params, "cwd"), *cursor = json_text(params, "cursor");
    if (cwd && *cwd != '/')
        rpc_fail(request, RPC_INVALID_PARAMS, "\"cwd\" must be an absolute path");
    else if (strlen(cursor) > CURSOR_DIGITS || cursor[strspn(cursor, "0123456789")])
        rpc_fail(request, RPC_INVALID_PARAMS, "\"cursor\" must be an earlier \"nextCursor\"");
    else if (cwd && server.remote && !open_is_directory(cwd, server.directory))
        rpc_reply(request, no_sessions());
    else if (server_is_full() && !session_evict())
        rpc_fail(request, RPC_INTERNAL_ERROR, "too many sessions are open: close one");
    else
        start(request, cwd, strtol(cursor, NULL, 10));
}
