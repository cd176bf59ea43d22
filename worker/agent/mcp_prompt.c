/* A server's prompts, as the slash commands /server__prompt. */
#include "lib/json.h"
#include "worker/agent/agent.h"
#include "worker/agent/command.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/mcp.h"
#include "worker/agent/mcp_server.h"
#include "worker/agent/reminder.h"
#include "worker/agent/toolbox.h"

#define BLANKS " \t\r\n"

static struct {
    int64_t call; /* 0 once it is answered */
    cJSON *record;
    char *failure;
} fetch;

static char *hint_for(const cJSON *prompt) {
    struct buf hint = { 0 };
    JSON_EACH (argument, json_get(prompt, "arguments"))
        buf_printf(&hint, cJSON_IsTrue(json_get(argument, "required")) ? "%s<%.64s>" : "%s[%.64s]",
            hint.len ? " " : "", json_text(argument, "name"));
    return buf_take(&hint);
}

void mcp_add_commands(cJSON *commands) {
    MCP_EACH (server)
        JSON_EACH (prompt, json_get(server->catalog, "prompts")) {
            AUTO_FREE char *name = xasprintf("%s__%s", server->name, json_text(prompt, "name")),
                           *hint = hint_for(prompt),
                           *description = xasprintf("%.200s", json_text(prompt, "description"));
            for (char *space = name; (space = strchr(space, ' '));)
                *space = '_';
            command_add(commands, name, description, hint);
        }
}

static const struct mcp_server *server_of(const char *text) {
    return *text == '/' ? mcp_owner_of(text + 1) : NULL;
}

bool mcp_names_prompt(const char *text) {
    return server_of(text) && toolbox_is_allowed("mcp_prompt");
}

/* A space in a prompt's name is typed as _. */
static const cJSON *find_prompt(const struct mcp_server *server, const char *typed, size_t len) {
    JSON_EACH (prompt, json_get(server->catalog, "prompts")) {
        const char *name = json_text(prompt, "name");
        size_t at = 0;
        while (at < len && typed[at] == (name[at] == ' ' ? '_' : name[at]))
            at++;
        if (at == len && name[at] == '\0')
            return prompt;
    }
    return NULL;
}

/* Takes a word, or text in double quotes, or with rest all that is left. */
static char *take_value(const char **text, bool rest) {
    const char *start = *text, *close = *start == '"' ? strchr(start + 1, '"') : NULL;
    size_t len = close ? (size_t)(close - start) + 1
        : rest         ? strlen(start)
                       : strcspn(start, BLANKS);
    *text = start + len + strspn(start + len, BLANKS);
    while (strchr(BLANKS, start[len - 1]))
        len--;
    return close ? xstrndup(start + 1, len - 2) : xstrndup(start, len);
}

/* Returns whether the words fit. */
static bool read_arguments(const cJSON *prompt, const char *text, cJSON *input) {
    text += strspn(text, BLANKS);
    JSON_EACH (argument, json_get(prompt, "arguments")) {
        if (*text == '\0' && cJSON_IsTrue(json_get(argument, "required")))
            return false;
        AUTO_FREE char *value = *text ? take_value(&text, argument->next == NULL) : NULL;
        if (value)
            cJSON_AddStringToObject(input, json_text(argument, "name"), value);
    }
    return *text == '\0';
}

void mcp_take_result(
    int64_t call, bool succeeded, const char *text, const char *mime, struct bytes image) {
    if (fetch.call == 0 || call != fetch.call)
        return;
    fetch.call = 0;
    if (!succeeded || text_is_blank(text)) {
        xreplace(&fetch.failure, succeeded ? "the server's prompt is empty" : text);
        return;
    }
    fetch.record = item_new("user");
    AUTO_FREE char *harmless = reminder_disarm(text);
    item_add_text(fetch.record, "text", harmless);
    if (*mime)
        content_add_image(fetch.record, mime, image);
}

static const char *submit(const char *name, const cJSON *input, struct fault *fault) {
    AUTO_BUF struct buf printed = { 0 };
    json_print(&printed, input);
    fetch.call = ++conversation.last_call;
    fetch.record = NULL;
    chan_send(agent.supervisor, AGENT_CALL, NUM(fetch.call), TEXT("mcp_prompt"),
        LIST_OF(WORDS("tool_name", name, "tool_input", printed.data)));
    while (fetch.call)
        agent_wait(-1);
    if (fetch.record) {
        conversation_add(fetch.record);
        return NULL;
    }
    fault_set(fault, FAULT_FINAL, "%s", fetch.failure);
    return agent.cancelled ? "Cancelled" : "Error";
}

const char *mcp_run_prompt(const char *text, struct fault *fault) {
    const struct mcp_server *server = server_of(text);
    const char *typed = text + 1 + strlen(server->name) + strlen("__");
    size_t len = strcspn(typed, BLANKS);
    if (!mcp_await(server))
        return "Cancelled";
    const cJSON *prompt = find_prompt(server, typed, len);
    AUTO_JSON cJSON *input = cJSON_CreateObject();
    AUTO_FREE char *hint = hint_for(prompt),
                   *name = xasprintf("%s__%s", server->name, json_text(prompt, "name"));
    if (prompt && read_arguments(prompt, typed + len, input))
        return submit(name, input, fault);
    if (prompt)
        fault_set(fault, FAULT_FINAL, "use it as: /%s %s", name, hint);
    else if (server->catalog)
        fault_set(fault, FAULT_FINAL, "the MCP server %s has no prompt \"%.*s\"", server->name,
            (int)len, typed);
    else
        fault_set(fault, FAULT_FINAL, "the MCP server %s is not available: %s", server->name,
            server->detail);
    return "Error";
}
