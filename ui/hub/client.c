#include "ui/hub/client.h"

#include <sys/param.h>

#include "ui/hub/admission.h"
#include "ui/hub/hub.h"
#include "ui/hub/session.h"
#include "ui/hub/summary.h"
#include "ui/hub/turn.h"

#define CLIENT_LIMIT 32
#define COMMAND_LIMIT 64
#define BACKLOG_LIMIT (8U << 20)
#define OUTPUT_BACKLOG_LIMIT (1U << 20)
#define ONLY_PROMPTS "this session was begun with -p, and takes nothing but prompts"

struct client_list clients;

static struct strv commands; /* that are unanswered: pairs of name and serial */
static int64_t last_commander;

struct client *client_find(int64_t serial) {
    CLIENTS_EACH (client)
        if (client->serial == serial)
            return client;
    return NULL;
}

int client_count(void) {
    int count = 0;
    CLIENTS_EACH (client)
        count += client->kind != CLIENT_VISITOR && client->phase != CLIENT_DISMISSED;
    return count;
}

static void drop(void *context, const char *cause) {
    AUTO_FREE struct client *client = context;
    LIST_REMOVE(client, link);
    chan_free(client->chan);
    summary_publish();
    hub_settle();
}

void client_dismiss(struct client *client, int64_t status, const char *error) {
    if (client->phase != CLIENT_DISMISSED)
        chan_send(client->chan, SUP_EXIT, NUM(status), TEXT(error));
    client->phase = CLIENT_DISMISSED;
}

void client_pass(struct client *client, const struct msg *msg) {
    if (client == NULL || client->phase == CLIENT_DISMISSED)
        return;
    size_t before = chan_backlog(client->chan);
    client->allowance = before > 0 ? client->allowance : 0;
    if (before > BACKLOG_LIMIT + client->allowance) {
        drop(client, NULL);
        return;
    }
    /* The call's result takes the place of its output anyway. */
    if (msg->type == SUP_CALL_OUTPUT && before > OUTPUT_BACKLOG_LIMIT)
        return;
    chan_forward(client->chan, msg);
    size_t growth = chan_backlog(client->chan) - before;
    /* Between turns, displays are the journal again, as after a rewind. */
    bool is_history = client->phase == CLIENT_RECALLING ||
        (!turn_is_running() && (msg->type == SUP_DISPLAY || msg->type == SUP_RECALL));
    client->allowance = is_history ? client->allowance + growth : MAX(client->allowance, growth);
}

static void forget_command(size_t index) {
    free(commands.item[index]);
    free(commands.item[index + 1]);
    commands.len -= 2;
    memmove(commands.item + index, commands.item + index + 2,
        (commands.len - index + 1) * sizeof(char *));
}

struct client *client_awaiting(const char *finished_command) {
    for (size_t i = 0; i < commands.len; i += 2) {
        int64_t serial = strtoll(commands.item[i + 1], NULL, 10);
        if (finished_command && !streq(commands.item[i], finished_command))
            continue;
        if (finished_command)
            forget_command(i);
        return client_find(serial);
    }
    /* A sign-in, or a job's report, goes on after its command or request. */
    return client_find(last_commander);
}

/* Why the session would take a command or a request as a breach of the protocol, or NULL. */
static const char *obstacle(void) {
    return !hub.attended ? ONLY_PROMPTS : hub.status.len == 0 ? "the session is not ready" : NULL;
}

static bool on_command(void *context, struct msg *msg) {
    const struct client *client = context;
    const char *name = msg->field[0].bytes.data;
    if (obstacle()) {
        chan_send(client->chan, SUP_COMMAND_DONE, TEXT(name), NUM(false), TEXT(obstacle()));
        return true;
    }
    if (commands.len / 2 == COMMAND_LIMIT)
        forget_command(0);
    pairs_add_num(&commands, name, last_commander = client->serial);
    chan_forward(hub.session, msg);
    return true;
}

static bool on_request(void *context, struct msg *msg) {
    const struct client *client = context;
    const char *const *words = msg->field[2].words, *cause = obstacle();
    bool renames = streq(msg->field[1].bytes.data, "file") && streq(words[0], "write") &&
        streq(words[1], "title");
    if (client->kind == CLIENT_VISITOR && !renames)
        return false;
    if (cause) {
        /* An interface asks for the other sessions by itself, and needs no complaint. */
        cause = streq(words[0], "sessions") ? "" : cause;
        chan_send(client->chan, SUP_REPLY, msg->field[0], NUM(SERVICE_FAILED), TEXT(""), NUM(0),
            BYTES(cause, strlen(cause)));
        return true;
    }
    if (renames)
        summary_note_title(msg->field[3].bytes);
    last_commander = client->kind == CLIENT_INTERFACE ? client->serial : last_commander;
    msg->field[0].number = client->serial << SERIAL_SHIFT | (msg->field[0].number & REQUEST_MASK);
    chan_forward(hub.session, msg);
    return true;
}

static bool on_answer(void *client, struct msg *msg) {
    session_answer(client, msg);
    return true;
}

static bool on_question_wanted(void *client, struct msg *msg) {
    session_lend_question(client);
    return true;
}

static bool on_prompt(void *client, struct msg *msg) {
    return turn_enqueue(client, msg_bytes(msg));
}

static bool on_cancel(void *client, struct msg *msg) {
    turn_cancel(client);
    return true;
}

/* The session ends only if that takes it from nobody else, or a dashboard says so. */
static bool on_quit(void *context, struct msg *msg) {
    struct client *client = context;
    int64_t status = msg->type == UI_QUIT ? msg->field[0].number : 0;
    bool is_guest = client_count() > 1 || (client->kind == CLIENT_SINGLE && hub.attended);
    if (msg->type == UI_QUIT && (client->kind == CLIENT_VISITOR || !is_guest))
        hub_quit(status);
    else
        client_dismiss(client, status, "");
    return true;
}

static bool on_other(void *client, struct msg *msg) {
    if (!obstacle())
        chan_forward(hub.session, msg);
    return true;
}

#define ATTENDED (1U << CLIENT_INTERFACE)
#define VISITING (1U << CLIENT_VISITOR)

/* A client's channel is in the state of its kind. */
static const struct route routes[] = {
    { UI_PROMPT, ANY_STATE, on_prompt },
    { UI_CANCEL, ANY_STATE, on_cancel },
    { UI_QUIT, ANY_STATE, on_quit },
    { UI_DETACH, ANY_STATE, on_quit },
    { UI_ANSWER, ATTENDED | VISITING, on_answer },
    { UI_RECALL, VISITING, on_question_wanted },
    { UI_COMMAND, ATTENDED, on_command },
    { UI_REQUEST, ATTENDED | VISITING, on_request },
    { ANY_MESSAGE, ATTENDED, on_other },
    { 0 },
};
static const struct peer peer = { "a client", routes, drop };

void client_join(const char *verb, const struct strv *flags, int fd) {
    static int64_t last_serial;
    struct client *client = xcalloc(1, sizeof(*client));
    AUTO_FREE char *cause = NULL;
    client->serial = ++last_serial;
    client->kind = streq(verb, "open") ? CLIENT_INTERFACE
        : streq(verb, "single")        ? CLIENT_SINGLE
                                       : CLIENT_VISITOR;
    client->chan = chan_new(fd, &peer, client, hub.loop);
    chan_set_state(client->chan, 1U << client->kind);
    LIST_INSERT_HEAD(&clients, client, link);
    if (hub.quitting || hub.ended)
        client_dismiss(client, 1, "that session has just ended");
    else if (client->kind == CLIENT_VISITOR)
        summary_show(client->chan);
    else if (client_count() > CLIENT_LIMIT)
        client_dismiss(client, 1, "that session has as many clients as it takes");
    else if (client->serial > 1 && !admission_check(client, flags, &cause))
        client_dismiss(client, 1, cause);
    else
        session_greet(client);
    summary_publish();
}
