#include "worker/agent/command.h"

#include "worker/agent/agent.h"
#include "worker/agent/compact.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/goal.h"
#include "worker/agent/mcp.h"
#include "worker/agent/memory.h"
#include "worker/agent/schedule.h"
#include "worker/agent/skill.h"

#define BLANKS " \t\r\n"

static const struct command {
    const char *name;
    const char *(*run)(const char *argument, struct fault *fault);
    const char *hint, *help;
} commands[] = {
    { "/compact", compact_command, "focus", "Summarise the conversation to free the context" },
    { "/goal", goal_command, "objective", "Keep working until an objective is met" },
    { "/remember", memory_remember_command, "note", "Keep a note for later sessions" },
    { "/flush", memory_flush_command, "", "Save what this session has learnt" },
    { "/dream", memory_dream_command, "", "Consolidate the notes" },
    { "/loop", schedule_loop_command, "interval prompt", "Run a prompt again and again" },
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

bool command_is_builtin(const char *name) {
    AUTO_FREE char *text = xasprintf("/%s", name);
    return find(text) != NULL;
}

cJSON *command_add(cJSON *list, const char *name, const char *description, const char *hint) {
    cJSON *command = cJSON_CreateObject();
    cJSON_AddStringToObject(command, "name", name);
    cJSON_AddStringToObject(command, "description", description);
    if (*hint)
        cJSON_AddStringToObject(cJSON_AddObjectToObject(command, "input"), "hint", hint);
    cJSON_AddItemToArray(list, command);
    return command;
}

void command_announce(void) {
    static char *announced;
    AUTO_JSON cJSON *update = cJSON_CreateObject();
    AUTO_BUF struct buf text = { 0 };
    cJSON_AddStringToObject(update, "sessionUpdate", "available_commands_update");
    cJSON *list = cJSON_AddArrayToObject(update, "availableCommands");
    for (const struct command *row = commands; row < commands + NITEMS(commands); row++)
        command_add(list, row->name + 1, row->help, row->hint);
    skill_add_commands(list);
    mcp_add_commands(list);
    json_print(&text, update);
    if (!streq(announced, text.data))
        chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW), BUF(&text));
    xreplace(&announced, text.data);
}

bool command_may_be(const struct buf *prompt) {
    return memmem(buf_text(prompt), prompt->len, "\"/", 2) != NULL;
}

const char *command_take_prompt(const struct buf *prompt, struct fault *fault) {
    AUTO_JSON cJSON *blocks = NULL;
    /* A prompt may be many megabytes, and few are commands. */
    if (command_may_be(prompt))
        blocks = json_parse(prompt->data, prompt->len, NULL);
    cJSON *block = (cJSON *)item_find(json_first(blocks), "text");
    const struct command *command = find(json_text(block, "text"));
    if (command == NULL && !mcp_names_prompt(json_text(block, "text"))) {
        if (!content_submit(prompt, &fault->message))
            return "Error";
        skill_take_command(json_text(block, "text"));
        return NULL;
    }

    /* What came with the command, such as a file or piped text, is still for the model. */
    AUTO_JSON cJSON *own = cJSON_DetachItemViaPointer(blocks, block);
    AUTO_FREE char *argument =
        trimmed(json_text(own, "text") + (command ? strlen(command->name) : 0));
    AUTO_BUF struct buf rest = { 0 };
    json_print(&rest, blocks);
    display_user(own);
    if (json_first(blocks) && !content_submit(&rest, &fault->message))
        return "Error";
    return (command ? command->run : mcp_run_prompt)(argument, fault);
}
