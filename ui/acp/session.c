#include "ui/acp/session.h"

#include <event2/event.h>

#include "ui/acp/ask.h"
#include "ui/acp/call.h"
#include "ui/acp/command.h"
#include "ui/acp/list.h"
#include "ui/acp/open.h"
#include "ui/acp/option.h"
#include "ui/acp/server.h"
#include "ui/acp/turn.h"
#include "ui/acp/update.h"

/* A command that the supervisor has yet to answer, which it does in order. */
struct order {
    STAILQ_ENTRY(order) link;
    struct request request;
    session_done *done;
};

static TAILQ_HEAD(, session) sessions = TAILQ_HEAD_INITIALIZER(sessions);

struct session *session_find(const char *id) {
    struct session *session = NULL;
    TAILQ_FOREACH (session, &sessions, link)
        if (streq(session->id, id) && !session->quitting)
            break;
    return session;
}

struct session *session_asking(int64_t client, int64_t id) {
    struct session *session = NULL;
    TAILQ_FOREACH (session, &sessions, link)
        if (session->client == client && ask_awaits(session, id))
            break;
    return session;
}

void session_command(struct session *session, const char *name, const char *const *words,
    struct request *request, session_done *done) {
    struct order *order = xcalloc(1, sizeof(*order));
    *order = (struct order){ .done = done };
    if (request)
        order->request = rpc_defer(request);
    STAILQ_INSERT_TAIL(&session->orders, order, link);
    chan_send(session->supervisor, UI_COMMAND, TEXT(name), LIST_OF(words));
}

static bool on_command_done(void *context, struct msg *msg) {
    struct session *session = context;
    AUTO_FREE struct order *order = STAILQ_FIRST(&session->orders);
    msg_text(msg);
    bool succeeded = msg_num(msg) != 0;
    if (order == NULL)
        return false;
    STAILQ_REMOVE_HEAD(&session->orders, link);
    order->done(session, &order->request, succeeded, msg_text(msg));
    return true;
}

static bool on_status(void *context, struct msg *msg) {
    struct session *session = context;
    bool first = session->status.len == 0;
    session->retelling = false;
    strv_free(&session->status);
    strv_add_all(&session->status, strv_items(msg_list(msg)));
    if (first)
        open_on_ready(session);
    else
        option_announce(session);
    return true;
}

static bool on_row(void *session, struct msg *msg) {
    return (streq(msg->field[0].bytes.data, "models") ? option_on_row : command_on_row)(
        session, msg);
}

static bool on_recall(void *session, struct msg *msg) {
    if (streq(msg->field[1].bytes.data, "{\"event\":\"replay\"}"))
        update_begin_retelling(session);
    return call_on_recall(session, msg);
}

static bool on_exit_message(void *context, struct msg *msg) {
    struct session *session = context;
    msg_num(msg);
    xreplace(&session->last_words, msg_text(msg));
    return true;
}

static void release(struct session *session) {
    TAILQ_REMOVE(&sessions, session, link);
    call_drop_all(session);
    chan_free(session->supervisor);
    event_free(session->announcement);
    strv_free(&session->status);
    strv_free(&session->models);
    buf_free(&session->history);
    buf_free(&session->backlog);
    buf_free(&session->queued);
    buf_free(&session->report);
    strv_free(&session->tasks);
    cJSON_Delete(session->commands);
    char *texts[] = { session->id, session->last_words, session->narrower, session->stop,
        session->error, session->announced_mode, session->announced_options };
    for (size_t i = 0; i < NITEMS(texts); i++)
        free(texts[i]);
    free(session);
    server_release();
}

/* Only now is its journal free to be opened again. */
static void on_ended(void *context, const char *cause) {
    struct session *session = context;
    if (!is_empty(session->last_words))
        cause = session->last_words;
    else if (cause == NULL)
        cause = "the session has ended";
    ask_withdraw(session);
    if (!session->quitting && !session->opening.id && !session->prompt.id)
        update_notice(session, NOTICE_ERROR, cause);
    open_fail(session, cause);
    rpc_fail(&session->prompt, RPC_INTERNAL_ERROR, "%s", cause);
    rpc_fail(&session->errand, RPC_INTERNAL_ERROR, "%s", cause);
    for (struct order *order; (order = STAILQ_FIRST(&session->orders)); free(order)) {
        STAILQ_REMOVE_HEAD(&session->orders, link);
        rpc_fail(&order->request, RPC_INTERNAL_ERROR, "%s", cause);
    }
    rpc_reply(&session->closing, NULL);
    struct request deleting = session->deleting;
    AUTO_FREE char *id = deleting.id ? xstrdup(session->id) : NULL;
    release(session);
    if (id)
        list_delete_stored(&deleting, id);
}

static const struct route routes[] = {
    { SUP_STATUS, ANY_STATE, on_status },
    { SUP_DISPLAY, ANY_STATE, update_on_display },
    { SUP_NOTICE, ANY_STATE, update_on_notice },
    { SUP_RETRY, ANY_STATE, update_on_retry },
    { SUP_CALL_STARTED, ANY_STATE, call_on_started },
    { SUP_CALL_OUTPUT, ANY_STATE, call_on_output },
    { SUP_RECALL, ANY_STATE, on_recall },
    { SUP_ASK, ANY_STATE, ask_on_question },
    { SUP_ASK_WITHDRAWN, ANY_STATE, ask_on_withdrawn },
    { SUP_TURN_END, ANY_STATE, turn_on_end },
    { SUP_ROW, ANY_STATE, on_row },
    { SUP_REPLY, ANY_STATE, command_on_reply },
    { SUP_TASK, ANY_STATE, command_on_task },
    { SUP_COMMAND_DONE, ANY_STATE, on_command_done },
    { SUP_EXIT, ANY_STATE, on_exit_message },
#define MESSAGE(name, fields) { name, ANY_STATE, server_ignore },
#include "lib/protocol/ui.def"
#undef MESSAGE
    { 0 },
};

static void on_opened(void *context, int fd, const char *refused) {
    static const struct peer peer = { "the session's supervisor", routes, on_ended };
    struct session *session = context;
    if (fd >= 0) {
        session->supervisor = chan_new(fd, &peer, session, server.loop);
        return;
    }
    open_refuse(session, refused);
    release(session);
}

struct session *session_start(const struct strv *flags) {
    struct session *session = xcalloc(1, sizeof(*session));
    STAILQ_INIT(&session->orders);
    TAILQ_INIT(&session->calls);
    session->announcement = evtimer_new(server.loop, option_on_announcement, session);
    TAILQ_INSERT_TAIL(&sessions, session, link);
    server_open(flags, WORDS(NULL), on_opened, session);
    return session;
}

void session_close(struct session *session) {
    session->quitting = session->cancelled = true;
    chan_send(session->supervisor, UI_QUIT, NUM(0));
}

/* One that is being opened closes itself, once that is answered. */
void session_close_all(void) {
    struct session *session = NULL;
    TAILQ_FOREACH (session, &sessions, link)
        if (!session->opening.id)
            session_close(session);
}

bool session_evict(void) {
    struct session *session = NULL;
    TAILQ_FOREACH (session, &sessions, link)
        if (!session->client && !session->running && !session->quitting && !session->opening.id) {
            session_close(session);
            break;
        }
    return session != NULL;
}

void session_orphan(int64_t client) {
    struct session *session = NULL, *next = NULL;
    TAILQ_HEAD(, session) lost = TAILQ_HEAD_INITIALIZER(lost);
    TAILQ_FOREACH_SAFE (session, &sessions, link, next) {
        if (session->client != client)
            continue;
        session->client = 0;
        session->streaming = false;
        TAILQ_REMOVE(&sessions, session, link);
        TAILQ_INSERT_TAIL(&lost, session, link);
    }
    TAILQ_CONCAT(&sessions, &lost, link);
}
