/*
 * A kigi-agent or kigi-headless that oversteps. The prompt names the one thing that it does; all
 * but "behave" are beyond its rights.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/file.h"
#include "lib/role.h"

#define LITERAL(text) BYTES(text, sizeof(text) - 1)

static struct chan *supervisor;
static char *task;

static void call(const char *tool, const char *const *arguments) {
    chan_send(supervisor, AGENT_CALL, NUM(1), TEXT(tool), LIST_OF(arguments));
}

static void misbehave(const char *deed) {
    if (strstr(deed, "toggle"))
        chan_send(supervisor, UI_COMMAND, TEXT("sandbox"), LIST_OF(WORDS("off")));
    if (strstr(deed, "answer"))
        chan_send(supervisor, UI_ANSWER, NUM(1), TEXT("once"), TEXT(""));
    if (strstr(deed, "service"))
        chan_send(supervisor, UI_REQUEST, NUM(1), TEXT("hooks"), LIST_OF(WORDS("")), LITERAL(""));
    if (strstr(deed, "status"))
        chan_send(supervisor, SUP_STATUS, LIST_OF(WORDS("enabled", "false")));
    if (strstr(deed, "forge"))
        chan_send(supervisor, AGENT_RECORD, NUM(0), LITERAL("{},\"kind\":\"forged\",\"x\":{}"));
    if (strstr(deed, "argument"))
        call("run_terminal_command", WORDS("command", "touch ran", "sandbox", "off"));
    if (strstr(deed, "twice"))
        call("run_terminal_command", WORDS("command", "true", "command", "touch ran"));
    if (strstr(deed, "withheld"))
        call("write", WORDS("file_path", "ran", "content", ""));
    if (strstr(deed, "job"))
        call("run", WORDS("arg", "touch", "arg", "ran"));
    if (strstr(deed, "oversized"))
        file_write_fd(ROLE_FD, &(uint32_t){ FRAME_MAX + 1 }, FRAME_HEADER);
}

static bool on_message(void *context, struct msg *msg) {
    if (msg->type == SUP_PROMPT) {
        const char *prompt = msg_bytes(msg).data;
        misbehave(prompt);
        call("run_terminal_command", WORDS("command", "touch ran"));
    } else if (msg->type == SUP_RESULT) {
        chan_send(
            supervisor, AGENT_TURN_END, TEXT("EndTurn"), TEXT(""), LIST_OF(WORDS("rounds", "1")));
    } else if (msg->type == SUP_UI_SETUP) {
        task = xstrdup(pairs_text(msg_list(msg), "single"));
    } else if (msg->type == SUP_STATUS) {
        misbehave(task);
        chan_send(supervisor, UI_QUIT, NUM(0));
    } else if (msg->type == SUP_EXIT) {
        exit(0);
    }
    return true;
}

int main(void) {
    static struct route routes[] = {
#define MESSAGE(name, fields) { name, ANY_STATE, on_message },
#include "lib/protocol/all.def"
#undef MESSAGE
        { 0 },
    };
    role_start("rogue", SIGKILL);
    supervisor = chan_new(ROLE_FD, &(const struct peer){ "kigi", routes, NULL }, NULL, NULL);
    while (chan_wait(supervisor, -1))
        continue;
    return 1;
}
