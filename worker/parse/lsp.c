#include "worker/parse/lsp.h"

#include "lib/json.h"

#define NAME_LIMIT 64
#define WAIT_LIMIT_MS 30000

enum shape { WORD, WORDS_LIST, VARIABLES, LANGUAGES, ANY_JSON, NUMBER, FLAG };

static const char *const shape_names[] = { [WORD] = "a string",
    [WORDS_LIST] = "a list of strings",
    [VARIABLES] = "an object of strings",
    [LANGUAGES] = "an object such as {\".c\": \"c\"}",
    [ANY_JSON] = "an object",
    [NUMBER] = "a number, 0 or more",
    [FLAG] = "true or false" };

static const struct field {
    const char *key;
    enum shape shape;
    const char *detail; /* NULL has no effect */
} fields[] = {
    { "command", WORD, "command" },
    { "args", WORDS_LIST, "arg" },
    { "env", VARIABLES, "env" },
    { "extensionToLanguage", LANGUAGES, "" },
    { "initializationOptions", ANY_JSON, "initializationOptions" },
    { "settings", ANY_JSON, "settings" },
    { "workspaceFolder", WORD, "cwd" },
    { "startupTimeout", NUMBER, "startupTimeout" },
    { "diagnosticsTimeout", NUMBER, "diagnosticsTimeout" },
    { "maxRestarts", NUMBER, "maxRestarts" },
    { "restartOnCrash", FLAG, "restartOnCrash" },
    { "diagnostics", FLAG, "diagnostics" },
    { "enabled", FLAG, "enabled" },
    { "transport", WORD, "transport" },
    { "read_only", WORDS_LIST, "read_only" },
    { "read_write", WORDS_LIST, "read_write" },
    { "allowed_hosts", WORDS_LIST, "allowed_hosts" },
    { "shutdownTimeout", NUMBER },
    { "description", WORD },
    { 0 },
};

static cJSON *to_json(const struct node *node) {
    if (node->type == NODE_STRING)
        return cJSON_CreateString(node->text);
    if (node->type == NODE_NUMBER)
        return cJSON_CreateNumber(node->number);
    if (node->type == NODE_FLAG)
        return cJSON_CreateBool(node->number != 0);
    cJSON *json = node->type == NODE_ARRAY ? cJSON_CreateArray() : cJSON_CreateObject();
    for (const struct node *child = node->first; child; child = child->next)
        if (node->type == NODE_ARRAY)
            cJSON_AddItemToArray(json, to_json(child));
        else
            cJSON_AddItemToObject(json, child->key, to_json(child));
    return json;
}

static bool is_word(const struct node *node) {
    return node->type == NODE_STRING && !strstr(node->text, JSON_NUL);
}

static bool add_members(const struct field *field, const struct node *node, struct strv *detail) {
    for (const struct node *item = node->first; item; item = item->next) {
        if (!is_word(item))
            return false;
        AUTO_FREE char *variable = xasprintf("%s=%s", item->key, item->text),
                       *extension = xasprintf(".%s", item->key + strspn(item->key, "*."));
        pairs_add(detail, field->shape == LANGUAGES ? extension : field->detail,
            field->shape == VARIABLES ? variable : item->text);
    }
    return node->type == (field->shape == WORDS_LIST ? NODE_ARRAY : NODE_TABLE);
}

/* Returns false if it has another shape. */
static bool add_field(const struct field *field, const struct node *node, struct strv *detail) {
    AUTO_BUF struct buf text = { 0 };
    if (field->shape == WORDS_LIST || field->shape == VARIABLES || field->shape == LANGUAGES)
        return add_members(field, node, detail);
    /* A plugin's objects arrive as text. */
    if (is_word(node) && (field->shape == WORD || field->shape == ANY_JSON)) {
        buf_puts(&text, node->text);
    } else if (field->shape == ANY_JSON && node->type == NODE_TABLE) {
        AUTO_JSON cJSON *json = to_json(node);
        json_print(&text, json);
    } else if (field->shape == NUMBER && node->type == NODE_NUMBER && node->number >= 0) {
        buf_printf(&text, "%d", node->number < WAIT_LIMIT_MS ? (int)node->number : WAIT_LIMIT_MS);
    } else if (field->shape == FLAG && node->type == NODE_FLAG) {
        buf_puts(&text, node->number != 0 ? "true" : "false");
    } else {
        return false;
    }
    pairs_add(detail, field->detail, field->detail ? buf_text(&text) : NULL);
    return true;
}

static bool read_fields(struct reading *reading, const struct node *server, struct strv *detail) {
    for (const struct node *node = server->first; node; node = node->next) {
        const struct field *field = fields;
        while (field->key && word_distance(field->key, node->key) > 0)
            field++;
        if (field->key == NULL)
            reading_complain(reading, node, false, "language server %s: unknown key \"%s\"",
                server->key, node->key);
        else if (!add_field(field, node, detail))
            return reading_complain(reading, node, false,
                "language server %s is left out: \"%s\" must be %s", server->key, node->key,
                shape_names[field->shape]);
    }
    return true;
}

static const char *find_fault(const struct strv *detail) {
    bool has_language = false;
    PAIRS_EACH (name, value, detail) {
        has_language |= *name == '.';
        if (streq(name, "transport") && !streq(value, "stdio"))
            return "only the transport stdio is supported";
    }
    if (is_empty(pairs_get(detail, "command")))
        return "it has no \"command\"";
    return has_language ? NULL : "it needs \"extensionToLanguage\", such as {\".c\": \"c\"}";
}

static void read_server(struct reading *reading, const struct node *server, bool of_plugin) {
    AUTO_STRV struct strv detail = { 0 };
    const char *const *key = WORDS("lsp_servers", server->key, of_plugin ? "plugin" : NULL);
    if (server->type != NODE_TABLE || !*server->key || strlen(server->key) > NAME_LIMIT) {
        reading_complain(reading, server, false,
            "a language server must be an object, with a name of up to %d bytes", NAME_LIMIT);
        return;
    }
    pairs_add(&detail, "name", server->key);
    if (!read_fields(reading, server, &detail))
        return;
    const char *fault = find_fault(&detail);
    /* With grants of its own, it must not be a program that the project has put on PATH. */
    if (pairs_get(&detail, "read_only") || pairs_get(&detail, "read_write") ||
        pairs_get(&detail, "allowed_hosts"))
        pairs_add(&detail, "apart", "true");
    if (streq(pairs_get(&detail, "enabled"), "false"))
        reading_emit(reading, server, key, "(disabled)", NULL);
    else if (fault)
        reading_complain(
            reading, server, false, "language server %s is left out: %s", server->key, fault);
    else
        reading_emit(reading, server, key, pairs_text(&detail, "command"), &detail);
}

void lsp_read(struct reading *reading, const struct node *root, bool of_plugin) {
    const struct node *table = node_get(root, "lspServers");
    table = table || of_plugin ? table : root;
    for (const struct node *server = table ? table->first : NULL; server; server = server->next)
        if (!streq(server->key, "$schema"))
            read_server(reading, server, of_plugin);
}
