/*
 * A scripted front end, to be installed as kigi-tui. It takes steps from standard input, one a
 * line, and prints each message that it gets on a line of standard output.
 *
 *   prompt TEXT          start a turn
 *   command NAME WORD... give a command, and wait until it is done
 *   answer CHOICE [WHY]  wait for a question, and answer it
 *   await WORD           wait for the next line that begins with WORD, such as turn_end or ask
 *   request WORD...[=DATA] ask for a service
 *   wake                 wait until the agent wants a turn, and start it
 *   cancel               cancel the turn
 *   say TEXT             print TEXT, to show how far the script has come
 *
 * It quits at the end of its input, which may be a FIFO.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/json.h"
#include "lib/role.h"

static struct chan *supervisor;
static struct strv seen;
static int64_t question;
static bool ready, wants_turn;

static const char *const labels[] = {
    [SUP_UI_SETUP] = "setup",
    [SUP_STATUS] = "status",
    [SUP_DISPLAY] = "display",
    [SUP_RETRY] = "retry",
    [SUP_NOTICE] = "notice",
    [SUP_CALL_STARTED] = "call_started",
    [SUP_CALL_OUTPUT] = "call_output",
    [SUP_CALL_ENDED] = "call_ended",
    [SUP_TASK] = "task",
    [SUP_ASK] = "ask",
    [SUP_ASK_WITHDRAWN] = "withdrawn",
    [SUP_TURN_END] = "turn_end",
    [SUP_ROW] = "row",
    [SUP_COMMAND_DONE] = "command_done",
    [SUP_RECALL] = "",
    [SUP_REPLY] = "reply",
    [SUP_EXIT] = "exit",
};

static bool on_message(void *context, struct msg *msg) {
    AUTO_BUF struct buf line = { 0 };
    if (msg->type == SUP_RECALL)
        return true;
    buf_puts(&line, labels[msg->type]);
    for (size_t i = 0; msg->field[i].type; i++) {
        if (msg->field[i].type == 'n')
            buf_printf(&line, " %lld", (long long)msg->field[i].number);
        if (msg->field[i].bytes.len > 0)
            buf_printf(&line, " %s", msg->field[i].bytes.data);
        PAIRS_EACH (name, value, &msg->list[i])
            buf_printf(&line, " %s=%s", name, value);
    }
    for (char *newline; (newline = strchr(line.data, '\n'));)
        *newline = '|';
    dprintf(STDOUT_FILENO, "%s\n", line.data);
    strv_add(&seen, labels[msg->type]);
    if (strstr(line.data, "\"_wake\""))
        wants_turn = strstr(line.data, "true") != NULL;
    ready |= msg->type == SUP_STATUS;
    if (msg->type == SUP_ASK || msg->type == SUP_ASK_WITHDRAWN)
        question = msg->type == SUP_ASK ? msg_num(msg) : 0;
    if (msg->type == SUP_EXIT)
        exit(0);
    return true;
}

static void receive(void) {
    if (!chan_wait(supervisor, 30000)) {
        dprintf(STDOUT_FILENO, "the supervisor is silent\n");
        exit(1);
    }
}

/* Uses up one message with that label, which may have come already. */
static void await(const char *label) {
    while (!strv_has(&seen, label))
        receive();
    seen.item[word_index(strv_items(&seen), label)][0] = '\0';
}

static void take_step(const char *verb, const char *rest) {
    AUTO_STRV struct strv words = { 0 };
    AUTO_BUF struct buf blocks = { 0 };
    strv_split(&words, rest, " ");
    const char *first = strv_items(&words)[0];
    while (streq(verb, "answer") ? !question : !ready && !streq(verb, "await"))
        receive();
    if (streq(verb, "prompt")) {
        buf_puts(&blocks, "[{\"type\":\"text\",\"text\":");
        json_quote(&blocks, rest, strlen(rest));
        buf_puts(&blocks, "}]");
        chan_send(supervisor, UI_PROMPT, BUF(&blocks));
    } else if (streq(verb, "command") && first) {
        chan_send(supervisor, UI_COMMAND, TEXT(first), LIST_OF(strv_items(&words) + 1));
        await("command_done");
    } else if (streq(verb, "answer") && first) {
        const char *why = rest + strlen(first);
        chan_send(supervisor, UI_ANSWER, NUM(question), TEXT(first), TEXT(why + (*why == ' ')));
        question = 0;
    } else if (streq(verb, "request") && first) {
        char *data = strchr(words.item[words.len - 1], '=');
        if (data)
            *data++ = '\0';
        chan_send(supervisor, UI_REQUEST, NUM(1), TEXT(first), LIST_OF(strv_items(&words) + 1),
            BYTES(data, data ? strlen(data) : 0));
    } else if (streq(verb, "await")) {
        await(rest);
    } else if (streq(verb, "wake")) {
        while (!wants_turn)
            receive();
        wants_turn = false;
        chan_send(supervisor, UI_PROMPT, BYTES("", 0));
    } else if (streq(verb, "cancel")) {
        chan_send(supervisor, UI_CANCEL);
    } else if (streq(verb, "say")) {
        dprintf(STDOUT_FILENO, "%s\n", rest);
    } else if (streq(verb, "quit")) {
        chan_send(supervisor, UI_QUIT, NUM(0));
        for (;;)
            receive();
    }
}

/* Goes on printing messages while the script has nothing to say. */
static bool read_line(struct buf *line) {
    struct pollfd inputs[] = { { STDIN_FILENO, POLLIN, 0 }, { ROLE_FD, POLLIN, 0 } };
    buf_free(line);
    for (char byte = 0; poll(inputs, NITEMS(inputs), -1) > 0;) {
        if (inputs[0].revents == 0)
            receive();
        else if (read(STDIN_FILENO, &byte, 1) != 1 || byte == '\n')
            return byte == '\n';
        else
            buf_putc(line, byte);
    }
    return false;
}

int main(void) {
    static struct route routes[NITEMS(labels) + 1];
    size_t count = 0;
    for (size_t type = 0; type < NITEMS(labels); type++)
        if (labels[type])
            routes[count++] = (struct route){ type, ANY_STATE, on_message };
    role_start("frontend", SIGKILL);
    supervisor = chan_new(ROLE_FD, &(const struct peer){ "kigi", routes, NULL }, NULL, NULL);

    for (AUTO_BUF struct buf line = { 0 }; read_line(&line);) {
        const char *text = buf_text(&line);
        AUTO_FREE char *verb = xstrndup(text, strcspn(text, " "));
        take_step(verb, text + strlen(verb) + (text[strlen(verb)] == ' '));
    }
    take_step("quit", "");
}
