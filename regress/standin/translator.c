/*
 * A kigi-acp that keeps to no rule, to show that the supervisors do. It takes steps from standard
 * input, one a line, and prints the outcome of each.
 *
 *   open [FLAG VALUE]...   ask for a session
 *   command NAME WORD...   give a command
 *   request SERVICE        ask for a service
 *   answer CHOICE          start a turn, and give that answer to its first question
 */
#include <signal.h>
#include <stdio.h>

#include "lib/chan.h"
#include "lib/role.h"

static struct chan *gateway, *session;
static const char *outcome;
static char *choice;

static bool on_session_message(void *context, struct msg *msg) {
    if (msg->type == SUP_STATUS && !pairs_get(context, "command"))
        outcome = "ready";
    else if (msg->type == SUP_COMMAND_DONE)
        outcome = msg->field[1].number ? "done" : "refused";
    else if (msg->type == SUP_TURN_END || msg->type == SUP_REPLY)
        outcome = "done";
    else if (msg->type == SUP_ASK)
        chan_send(session, UI_ANSWER, NUM(msg_num(msg)), TEXT(choice), TEXT(""));
    return true;
}

static void on_session_ended(void *context, const char *cause) {
    outcome = "ended";
}

static bool on_gateway_message(void *words, struct msg *msg) {
    static const struct route routes[] = {
#define MESSAGE(name, fields) { name, ANY_STATE, on_session_message },
#include "lib/protocol/ui.def"
#undef MESSAGE
        { 0 }
    };
    static const struct peer peer = { "kigi", routes, on_session_ended };
    if (msg->type == SUP_ACP_OPENED && *msg_text(msg))
        outcome = "refused";
    else if (msg->type == SUP_ACP_OPENED)
        session = chan_new(msg_fd(msg), &peer, words, NULL);
    return true;
}

static void take_step(const struct strv *words) {
    static const char prompt[] = "[{\"type\":\"text\",\"text\":\"task\"}]";
    const char *const *word = strv_items(words);
    outcome = NULL;
    if (streq(word[0], "open")) {
        chan_free(session);
        session = NULL;
        chan_send(gateway, ACP_OPEN, LIST_OF(word + 1), LIST_OF(WORDS(NULL)));
    } else if (streq(word[0], "command")) {
        chan_send(session, UI_COMMAND, TEXT(word[1]), LIST_OF(word + 2));
    } else if (streq(word[0], "request")) {
        chan_send(session, UI_REQUEST, NUM(1), TEXT(word[1]), LIST_OF(word + 2), BYTES("", 0));
    } else {
        xreplace(&choice, word[1]);
        chan_send(session, UI_PROMPT, BYTES(prompt, strlen(prompt)));
    }
    while (!outcome && chan_wait(session ? session : gateway, -1))
        continue;
}

int main(void) {
    static const struct route routes[] = { { SUP_ACP_SETUP, ANY_STATE, on_gateway_message },
        { SUP_ACP_OPENED, ANY_STATE, on_gateway_message }, { 0 } };
    static const struct peer peer = { "kigi", routes };
    static struct strv words;
    role_start("kigi-acp", SIGKILL);
    gateway = chan_new(ROLE_FD, &peer, &words, NULL);
    for (char line[1024]; fgets(line, sizeof(line), stdin); strv_free(&words)) {
        line[strcspn(line, "\n")] = '\0';
        strv_split(&words, line, " ");
        take_step(&words);
        printf("%s: %s\n", line, outcome ? outcome : "ended");
    }
    chan_free(session);
    return 0;
}
