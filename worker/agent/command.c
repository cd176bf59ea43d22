#include "worker/agent/command.h"

#include "worker/agent/compact.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/goal.h"
#include "worker/agent/memory.h"
#include "worker/agent/schedule.h"

#define BLANKS " \t\r\n"

static const struct command {
    const char *name;
    const char *(*run)(const char *argument, struct fault *fault);
} commands[] = {
    { "/compact", compact_command },
    { "/goal", goal_command },
    { "/remember", memory_remember_command },
    { "/flush", memory_flush_command },
    { "/dream", memory_dream_command },
    { "/loop", schedule_loop_command },
};

static const struct command *find(const char *text) {
    size_t len = strcspn(text, BLANKS);
    for (const struct command *row = commands; row < commands + NITEMS(commands); row++)
        if (strlen(row->name) == len && strncasecmp(row->name, text, len) == 0)
            return row;
    return NULL;
}

static char *trimmed(const char *text) {
    text += strspn(text, BLANKS);
    size_t len = strlen(text);
    while (len > 0 && strchr(BLANKS, text[len - 1]))
        len--;
    return xstrndup(text, len);
}

const char *command_take_prompt(const struct buf *prompt, struct fault *fault) {
    AUTO_JSON cJSON *blocks = NULL;
    /* A prompt may be many megabytes, and few are commands. */
    if (memmem(prompt->data, prompt->len, "\"/", 2))
        blocks = json_parse(prompt->data, prompt->len, NULL);
    cJSON *block = (cJSON *)item_find(json_first(blocks), "text");
    const struct command *command = find(json_text(block, "text"));
    if (command == NULL)
        return content_submit(prompt, &fault->message) ? NULL : "Error";

    /* What came with the command, such as a file or piped text, is still for the model. */
    AUTO_JSON cJSON *own = cJSON_DetachItemViaPointer(blocks, block);
    AUTO_FREE char *argument = trimmed(json_text(own, "text") + strlen(command->name));
    AUTO_BUF struct buf rest = { 0 };
    json_print(&rest, blocks);
    display_user(own);
    if (json_first(blocks) && !content_submit(&rest, &fault->message))
        return "Error";
    return command->run(argument, fault);
}
