#include "worker/tools/lsp/serve.h"

#include "lib/text.h"
#include "worker/tools/lsp/link.h"
#include "worker/tools/lsp/query.h"
#include "worker/tools/lsp/session.h"
#include "worker/tools/path.h"

enum { AWAITING_JOB = CHAN_FIRST_STATE, AWAITING_COMMIT = 2, WORKING = 4 };

struct request {
    struct call *call;
    struct chan *chan;
    struct strv arguments;
    struct buf out;
};

static char *locate(const struct call *call, const char *path) {
    return has_prefix(path, "~/") ? path_resolve(path + 2, call->cell->home)
                                  : path_resolve(path, call->cell->workspace);
}

/* What the rules hide is given anew with each request. */
static bool on_job(void *context, struct msg *msg) {
    struct request *request = context;
    strv_add_all(&request->arguments, strv_items(msg_list(msg)));
    strv_free(&request->call->options);
    strv_add_all(&request->call->options, strv_items(msg_list(msg)));
    chan_set_state(request->chan, WORKING);
    return true;
}

static bool on_commit(void *context, struct msg *msg) {
    chan_set_state(((struct request *)context)->chan, WORKING);
    return true;
}

/* Returns false if the supervisor has withdrawn the request. */
static bool await(struct request *request, unsigned state) {
    chan_set_state(request->chan, state);
    while (chan_state(request->chan) == state && chan_wait(request->chan, -1))
        continue;
    return chan_state(request->chan) == WORKING;
}

static void check_edit(struct request *request, const char *path) {
    struct call *call = request->call;
    const char *name = pairs_text(&call->arguments, "name"), *fault = NULL;
    AUTO_BUF struct buf text = { 0 }, found = { 0 };
    AUTO_FREE char *cause = NULL;
    if (streq(pairs_get(&call->arguments, "diagnostics"), "false") || session_is_over())
        return;
    struct document *document = document_use(call, path, &text, &fault);
    if (document == NULL)
        fail(&cause, "was not shown this file: %s", fault);
    else if (session_prepare(call, &cause))
        session_await_diagnostics(document, &cause);
    /* A cancelled request would tell nobody, and they would never be new again. */
    if (chan_wait(request->chan, 0) || chan_state(request->chan) != WORKING)
        return;
    document_report(call, NULL, &found);
    if (found.len > 0)
        buf_printf(&request->out, "\n\nNew diagnostics from %s:%s", name, found.data);
    if (cause)
        buf_printf(&request->out, "\n[The language server %s %s]", name, cause);
}

static bool run_tool(struct request *request, const char *path) {
    const char *fault = NULL;
    AUTO_BUF struct buf text = { 0 };
    AUTO_FREE char *cause = NULL;
    chan_send(request->chan, JOB_PREPARED, TEXT(path), TEXT(""), BYTES("", 0));
    if (!await(request, AWAITING_COMMIT))
        return false;
    AUTO_FREE char *again = path_resolve(path, "/");
    struct document *document =
        streq(again, path) ? document_use(request->call, path, &text, &fault) : NULL;
    if (document == NULL)
        buf_printf(&request->out, "Cannot read %s: %s.", path, fault ? fault : "it has moved");
    else if (!session_prepare(request->call, &cause))
        buf_printf(&request->out, "The language server %s", cause);
    else
        return query_run(request->call, &request->arguments, document, &text, &request->out);
    return false;
}

static void on_withdrawn(void *context, const char *cause) {
    chan_set_state(((struct request *)context)->chan, AWAITING_JOB);
}

static void serve_request(struct call *call, int socket) {
    static const struct route routes[] = { { SUP_JOB, AWAITING_JOB, on_job },
        { SUP_COMMIT, AWAITING_COMMIT, on_commit }, { 0 } };
    static const struct peer peer = { "the supervisor", routes, on_withdrawn };
    struct request request = { call };
    AUTO_BUF struct buf text = { 0 };
    request.chan = chan_new(socket, &peer, &request, NULL);
    AUTO_FREE char *path = await(&request, AWAITING_JOB)
        ? locate(call, pairs_text(&request.arguments, "file_path"))
        : NULL;
    bool succeeded = path != NULL;
    if (path == NULL)
        buf_puts(&request.out, "The path cannot be resolved.");
    else if (pairs_get(&call->options, "edited"))
        check_edit(&request, path);
    else
        succeeded = run_tool(&request, path);
    text_add_valid(&text, buf_text(&request.out), request.out.len);
    chan_send(
        request.chan, JOB_RESULT, NUM(!succeeded), BUF(&text), TEXT(""), TEXT(""), BYTES("", 0));
    chan_free(request.chan);
    strv_free(&request.arguments);
    buf_free(&request.out);
}

void lsp_serve(struct call *call) {
    const char *folder = pairs_get(&call->arguments, "cwd");
    AUTO_FREE char *root = locate(call, folder ? folder : ".");
    AUTO_STRV struct strv notices = { 0 };
    pairs_set(&call->arguments, "cwd", root ? root : call->cell->workspace);
    /* So that the keeper's checks do not wait for this job's end. */
    call->cell->check_git(&notices);
    STRV_EACH (notice, &notices)
        call_notice(call, "%s", notice);
    for (;;) {
        int socket = call_take_spawned(call);
        if (socket >= 0)
            serve_request(call, socket);
        else if (!link_wait(INT64_MAX))
            chan_wait(call->chan, -1);
    }
}
