#include "ui/tui/link.h"

#include <bsd/sys/queue.h>

struct request {
    TAILQ_ENTRY(request) link;
    int64_t id; /* 0 for a command */
    struct strv words;
    struct buf data;
    link_replied *replied;
    void *context;
};

struct chan *supervisor;

static TAILQ_HEAD(, request) held = TAILQ_HEAD_INITIALIZER(held),
                             sent = TAILQ_HEAD_INITIALIZER(sent);
static bool released;

void link_release(void) {
    released = true;
    for (struct request *request; (request = TAILQ_FIRST(&held));) {
        const char *const *words = strv_items(&request->words);
        TAILQ_REMOVE(&held, request, link);
        if (request->id)
            chan_send(supervisor, UI_REQUEST, NUM(request->id), TEXT(*words), LIST_OF(words + 1),
                BUF(&request->data));
        else
            chan_send(supervisor, UI_COMMAND, TEXT(*words), LIST_OF(words + 1));
        strv_free(&request->words);
        buf_free(&request->data);
        if (request->replied)
            TAILQ_INSERT_HEAD(&sent, request, link);
        else
            free(request);
    }
}

static void enqueue(struct request prototype, const char *const *words, struct bytes data) {
    struct request *request = xcalloc(1, sizeof(*request));
    *request = prototype;
    strv_add_all(&request->words, words);
    buf_add(&request->data, data.data, data.len);
    TAILQ_INSERT_TAIL(&held, request, link);
    if (released)
        link_release();
}

int64_t link_request(
    const char *const *words, struct bytes data, link_replied *replied, void *context) {
    static int64_t last_id;
    enqueue(
        (struct request){ .id = ++last_id, .replied = replied, .context = context }, words, data);
    return last_id;
}

void link_command(const char *const *words) {
    enqueue((struct request){ 0 }, words, NO_BYTES);
}

bool link_on_reply(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    struct reply reply = { SERVICE_DONE, "", 0, NO_BYTES };
    if (msg->type == SUP_DIALED) {
        reply.number = msg_fd(msg);
    } else {
        reply.state = (enum service_state)msg_num(msg);
        reply.name = msg_text(msg);
        reply.number = msg_num(msg);
        reply.data = msg_bytes(msg);
    }
    struct request *request = TAILQ_FIRST(&sent);
    while (request && request->id != id)
        request = TAILQ_NEXT(request, link);
    if (request)
        request->replied(request->context, &reply);
    if (request && reply.state != SERVICE_PART) {
        TAILQ_REMOVE(&sent, request, link);
        free(request);
    }
    return true;
}
