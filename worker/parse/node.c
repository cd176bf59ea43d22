/* Nodes, and JSON to nodes. */
#include "worker/parse/node.h"

#include <malloc.h>
#include <stdio.h>

#include "lib/json.h"
#include "lib/text.h"

static char *copy_text(const char *text, size_t len) {
    struct buf copy = { 0 };
    for (size_t at = 0; at < len; at++)
        buf_add(&copy, text[at] ? text + at : JSON_NUL, text[at] ? 1 : strlen(JSON_NUL));
    return buf_take(&copy);
}

struct node *node_add(struct node *parent, enum node_type type, const char *key, size_t key_len) {
    struct node *node = xcalloc(1, sizeof(*node));
    node->type = type;
    node->key = copy_text(key, key_len);
    if (parent) {
        *(parent->last ? &parent->last->next : &parent->first) = node;
        parent->last = node;
    }
    return node;
}

void node_set_text(struct node *node, const char *text, size_t len) {
    node->type = NODE_STRING;
    node->text = copy_text(text, len);
}

const struct node *node_get(const struct node *table, const char *key) {
    const struct node *child = table && table->type == NODE_TABLE ? table->first : NULL;
    while (child && !streq(child->key, key))
        child = child->next;
    return child;
}

void node_wipe(void *memory) {
    /* Hidden from the fortified explicit_bzero(), which knows only the size that was asked for. */
    void *volatile whole = memory;
    if (memory)
        explicit_bzero(whole, malloc_usable_size(memory));
    free(memory);
}

void node_cleanup(struct node **node) {
    for (struct node *next; *node; *node = next) {
        next = (*node)->next;
        node_cleanup(&(*node)->first);
        node_wipe((*node)->key);
        node_wipe((*node)->text);
        free(*node);
    }
}

/* cJSON keeps no places, so the text, known to be valid, is followed token by token beside it. */
struct cursor {
    const char *at;
    unsigned line;
};

/* Moves past the next name, value or opening bracket, and returns its line. */
static unsigned pass_token(struct cursor *cursor) {
    const char *at = cursor->at;
    for (; *at && ((unsigned char)*at <= ' ' || strchr(",:]}" TEXT_BOM, *at)); at++)
        cursor->line += *at == '\n';
    unsigned line = cursor->line;
    if (*at == '"') {
        while (*++at && *at != '"') {
            at += at[0] == '\\' && at[1];
            cursor->line += *at == '\n';
        }
    }
    cursor->at = at + (*at && strchr("\"[{", *at) ? 1 : strcspn(at, ",]} \t\r\n"));
    return line;
}

static struct node *convert(const cJSON *json, struct node *parent, struct cursor *cursor) {
    const char *key = json->string ? json->string : "";
    if (json->string)
        pass_token(cursor);
    unsigned line = pass_token(cursor);
    if (parent && cJSON_IsNull(json))
        return NULL;
    enum node_type type = cJSON_IsObject(json) ? NODE_TABLE
        : cJSON_IsArray(json)                  ? NODE_ARRAY
        : cJSON_IsNumber(json)                 ? NODE_NUMBER
                                               : NODE_FLAG;
    struct node *node = node_add(parent, type, key, strlen(key));
    node->begin.line = line;
    node->number = type == NODE_NUMBER ? json->valuedouble : cJSON_IsTrue(json);
    if (cJSON_IsString(json))
        node_set_text(node, json->valuestring, strlen(json->valuestring));
    JSON_EACH (child, json)
        convert(child, node, cursor);
    return node;
}

struct node *node_from_json(const char *data, size_t len, struct syntax_fault *fault) {
    AUTO_BUF struct buf text = { 0 };
    buf_add(&text, data, len);
    if (strspn(buf_text(&text), " \t\r\n" TEXT_BOM) == len)
        return node_add(NULL, NODE_TABLE, "", 0);
    size_t offset = 0;
    cJSON_InitHooks(&(cJSON_Hooks){ malloc, node_wipe });
    AUTO_JSON cJSON *json = json_parse(data, len, &offset);
    if (cJSON_IsObject(json))
        return convert(json, NULL, &(struct cursor){ text.data, 1 });
    fault->line = 1;
    for (size_t at = 0; at < offset; at++)
        fault->line += data[at] == '\n';
    snprintf(fault->description, sizeof fault->description, "%s",
        json ? "the file must hold one JSON object, { ... }"
             : "this is not valid JSON (look for a comment, or a comma missing or left over)");
    return NULL;
}
