#include "ui/tui/history.h"

#include <fnmatch.h>

#include "lib/json.h"
#include "ui/tui/link.h"
#include "ui/tui/text/sheet.h"

#define ENTRY_LIMIT (32U << 10)
#define FILE_LIMIT (1U << 20)
#define RECENT_COMMANDS 8

static struct strv prompts, commands;

static void on_prompts(void *context, const struct reply *reply) {
    struct bytes rest = reply->data, line;
    struct strv all = { 0 };
    if (reply->state != SERVICE_DONE)
        return;
    while (reply->data.len > FILE_LIMIT && rest.len > FILE_LIMIT / 2)
        bytes_next_line(&rest, &line);
    if (rest.len < reply->data.len)
        link_request(WORDS("file", "write", "history"), rest, NULL, NULL);
    while (bytes_next_line(&rest, &line)) {
        AUTO_JSON cJSON *entry = json_parse(line.data, line.len, NULL);
        if (json_int(entry, "version", 0) == 1 && json_string(entry, "text"))
            strv_add(&all, json_text(entry, "text"));
    }
    strv_add_all(&all, strv_items(&prompts));
    strv_free(&prompts);
    prompts = all;
}

static void on_commands(void *context, const struct reply *reply) {
    AUTO_JSON cJSON *file = json_parse(reply->data.data, reply->data.len, NULL);
    if (json_int(file, "version", 0) == 1)
        json_strings(file, "commands", &commands);
}

void history_load(void) {
    link_request(WORDS("file", "read", "history"), NO_BYTES, on_prompts, NULL);
    link_request(WORDS("file", "read", "commands"), NO_BYTES, on_commands, NULL);
}

void history_add(const char *text, bool sent) {
    AUTO_BUF struct buf line = { 0 };
    if (*text == '\0' || (prompts.len > 0 && streq(prompts.item[prompts.len - 1], text)))
        return;
    strv_add(&prompts, text);
    buf_puts(&line, "{\"version\":1,\"text\":");
    json_quote(&line, text, strlen(text));
    buf_puts(&line, "}\n");
    /* A server's variables and headers often hold a token. */
    bool may_be_secret =
        fnmatch("*([[:space:]])/mcp?(s)+([[:space:]])add*", text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    if (sent && !may_be_secret && line.len <= ENTRY_LIMIT)
        link_request(WORDS("file", "append", "history"), bytes_in(&line), NULL, NULL);
}

const struct strv *history_prompts(void) {
    return &prompts;
}

void history_note_command(const char *name) {
    struct strv recent = { 0 };
    AUTO_JSON cJSON *file = cJSON_CreateObject();
    AUTO_BUF struct buf text = { 0 };
    if (streq(*strv_items(&commands), name))
        return;
    strv_add(&recent, name);
    STRV_EACH (other, &commands)
        if (recent.len < RECENT_COMMANDS)
            strv_add_once(&recent, other);
    strv_free(&commands);
    commands = recent;
    cJSON_AddNumberToObject(file, "version", 1);
    json_add_strings(file, "commands", &commands);
    json_print(&text, file);
    link_request(WORDS("file", "write", "commands"), bytes_in(&text), NULL, NULL);
}

const struct strv *history_commands(void) {
    return &commands;
}
