#include "worker/parse/persona.h"

#include "worker/parse/settings.h"

void persona_read(struct reading *reading, const struct node *root) {
    AUTO_STRV struct strv path = { 0 };
    strv_split(&path, reading->file, "/");
    if (path.len < 2)
        return;
    char *name = path.item[path.len - 1];
    if (strrchr(name, '.'))
        *strrchr(name, '.') = '\0';
    struct node own = { NODE_TABLE, name, .begin.line = 1, .first = root->first };
    struct node kind = { NODE_TABLE, path.item[path.len - 2], .begin.line = 1, .first = &own };
    struct node section = { NODE_TABLE, (char[]){ "subagents" }, .begin.line = 1, .first = &kind };
    reading->format = FORMAT_PROJECT;
    settings_read(reading, &(struct node){ NODE_TABLE, .first = &section });
}

static const char *text_of(const struct node *table, const char *key, const char *fallback) {
    const struct node *node = node_get(table, key);
    return node && node->type == NODE_STRING ? node->text : fallback;
}

void persona_send_contract(
    struct reading *reading, const char *const *key, const struct node *list) {
    bool sound = list->type == NODE_ARRAY;
    for (const struct node *item = list->first; sound && item; item = item->next) {
        const struct node *required = node_get(item, "required");
        const char *name = text_of(item, "name", NULL), *about = text_of(item, "description", "");
        sound = name != NULL;
        AUTO_FREE char *line = xasprintf("%s (%s, %s)%s%s", sound ? name : "",
            text_of(item, "io_type", "file"),
            required && required->number != 0 ? "required" : "optional", *about ? ": " : "", about);
        if (sound)
            reading_emit(reading, item, key, line, NULL);
    }
    if (!sound)
        reading_complain(
            reading, list, true, "\"%s\" must be [[tables]], each with a name", list->key);
}
