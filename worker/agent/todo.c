#include "worker/agent/todo.h"

#include "worker/agent/conversation.h"
#include "worker/agent/display.h"

bool todo_write(const cJSON *arguments, char **text) {
    AUTO_JSON cJSON *entries = cJSON_CreateArray();
    AUTO_BUF struct buf list = { 0 };
    int count = 0, completed = 0;
    JSON_EACH (todo, json_get(arguments, "todos")) {
        const char *content = json_text(todo, "content"), *status = json_text(todo, "status");
        count++;
        completed += streq(status, "completed");
        if (text_is_blank(content) ||
            word_index(WORDS("pending", "in_progress", "completed"), status) < 0)
            return fail(text,
                "The list is unchanged: item %d needs \"content\" and a \"status\" of "
                "pending, in_progress or completed.",
                count);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "content", content);
        cJSON_AddStringToObject(entry, "priority", "medium");
        cJSON_AddStringToObject(entry, "status", status);
        cJSON_AddItemToArray(entries, entry);
        buf_printf(&list, "%s- [%s] %s", list.len ? "\n" : "", status, content);
    }
    conversation_set_state("todos", buf_text(&list));
    display_plan(entries);
    *text = xasprintf("The list is updated: %d of %d completed.", completed, count);
    return true;
}
