#include "ui/hub/turn.h"

#include "lib/json.h"
#include "ui/hub/hub.h"
#include "ui/hub/summary.h"

#define QUEUE_LIMIT 16
#define REPLY_LIMIT (256U << 10)
#define OUTPUT_LIMIT (16U << 10)

struct prompt {
    TAILQ_ENTRY(prompt) link;
    int64_t serial;
    struct buf blocks;
};

/* In the order in which a reply has them. */
static const char *const *const chunks = WORDS("agent_thought_chunk", "agent_message_chunk");

static TAILQ_HEAD(, prompt) queue = TAILQ_HEAD_INITIALIZER(queue);
static struct {
    bool running;
    bool wake;
    int queued;
    int64_t owner, began_at, call;
    struct buf reply[2], output;
} turn;

static void drop_prompt(struct prompt *prompt) {
    TAILQ_REMOVE(&queue, prompt, link);
    turn.queued--;
    buf_free(&prompt->blocks);
    free(prompt);
}

bool turn_enqueue(const struct client *client, struct bytes blocks) {
    if (turn.queued == QUEUE_LIMIT)
        return false;
    struct prompt *prompt = xcalloc(1, sizeof(*prompt));
    prompt->serial = client->serial;
    buf_add(&prompt->blocks, blocks.data, blocks.len);
    TAILQ_INSERT_TAIL(&queue, prompt, link);
    turn.queued++;
    turn_advance();
    return true;
}

void turn_cancel(struct client *client) {
    struct prompt *prompt = NULL, *next = NULL;
    TAILQ_FOREACH_SAFE (prompt, &queue, link, next)
        if (prompt->serial == client->serial)
            drop_prompt(prompt);
    if (client->kind == CLIENT_SINGLE && !turn_belongs_to(client))
        client_dismiss(client, 1, "");
    else if (turn.running)
        chan_send(hub.session, UI_CANCEL);
}

void turn_announce(struct chan *chan) {
    if (turn.running)
        chan_send(chan, HUB_TURN, NUM(monotonic_ms() - turn.began_at));
}

void turn_advance(void) {
    struct prompt *next = TAILQ_FIRST(&queue);
    if (turn.running || hub.status.len == 0 || hub.quitting || (next == NULL && !turn.wake))
        return;
    turn.running = true;
    turn.wake = false;
    turn.owner = next ? next->serial : 0;
    turn.began_at = monotonic_ms();
    chan_send(hub.session, UI_PROMPT, next ? BUF(&next->blocks) : BYTES("", 0));
    if (next)
        drop_prompt(next);
    CLIENTS_EACH (client)
        if (client->kind == CLIENT_INTERFACE && client->phase == CLIENT_LIVE)
            turn_announce(client->chan);
    summary_note_turn();
}

void turn_note_wake(bool pending) {
    turn.wake = pending && hub.attended;
    turn_advance();
}

bool turn_is_pending(void) {
    return turn.running || turn.queued > 0;
}

bool turn_is_running(void) {
    return turn.running;
}

bool turn_belongs_to(const struct client *client) {
    return turn.running && turn.owner == client->serial;
}

/* Keeps the end, between one and two times limit, so that the cost is linear. */
static void add_bounded(struct buf *tail, struct bytes more, size_t limit) {
    buf_add(tail, more.data, more.len);
    if (tail->len > 2 * limit)
        buf_consume(tail, tail->len - limit);
}

static void forget_reply(void) {
    buf_free(&turn.reply[0]);
    buf_free(&turn.reply[1]);
}

static void observe_update(const cJSON *update) {
    const char *kind = json_text(update, "sessionUpdate"),
               *text = json_text(json_get(update, "content"), "text");
    int chunk = word_index(chunks, kind);
    if (chunk >= 0)
        add_bounded(&turn.reply[chunk], (struct bytes){ text, strlen(text) }, REPLY_LIMIT);
    /* These follow a whole reply, which the journal then has. */
    else if (word_index(WORDS("tool_call", "usage_update", "user_message_chunk"), kind) >= 0)
        forget_reply();
}

void turn_observe(const struct msg *msg, const cJSON *update) {
    bool same_call = msg->field[0].number == turn.call;
    if (update && turn.running)
        observe_update(update);
    if (msg->type == SUP_RETRY || msg->type == SUP_TURN_END)
        forget_reply();
    if ((msg->type == SUP_CALL_OUTPUT && !same_call) || (msg->type == SUP_CALL_ENDED && same_call))
        buf_free(&turn.output);
    if (msg->type == SUP_CALL_OUTPUT) {
        turn.call = msg->field[0].number;
        add_bounded(&turn.output, msg->field[1].bytes, OUTPUT_LIMIT);
    }
    turn.running &= msg->type != SUP_TURN_END;
}

void turn_catch_up(struct chan *chan, const char *last_recalled) {
    for (int chunk = word_index(chunks, last_recalled) + 1; chunks[chunk]; chunk++) {
        AUTO_BUF struct buf update = { 0 };
        buf_printf(&update,
            "{\"sessionUpdate\":\"%s\",\"content\":{\"type\":\"text\",\"text\":", chunks[chunk]);
        json_quote(&update, buf_text(&turn.reply[chunk]), turn.reply[chunk].len);
        buf_puts(&update, "}}");
        if (turn.reply[chunk].len > 0)
            chan_send(chan, SUP_DISPLAY, BUF(&update));
    }
    if (turn.output.len > 0)
        chan_send(chan, SUP_CALL_OUTPUT, NUM(turn.call), BUF(&turn.output));
}
