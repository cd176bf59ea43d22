#include "worker/tools/lsp/query.h"

#include <ctype.h>
#include <sys/param.h>

#include "worker/tools/lsp/session.h"
#include "worker/tools/path.h"

#define ROW_LIMIT 200
#define LINE_SHOWN 200
#define HOVER_LIMIT 8000

struct answer {
    const struct call *call;
    const char *path;
    struct buf *out;
    size_t rows;
};

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Where the symbol stands on the line as a whole word, in UTF-16 units; or -1. */
static int64_t column_of(struct bytes line, const char *symbol) {
    size_t len = strlen(symbol);
    int64_t column = 0;
    for (size_t at = 0; len > 0 && at + len <= line.len; at++) {
        unsigned char byte = (unsigned char)line.data[at];
        if (memcmp(line.data + at, symbol, len) == 0 && !is_word_byte(line.data[at + len]) &&
            (at == 0 || !is_word_byte(line.data[at - 1])))
            return column;
        column += byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
    }
    return -1;
}

static int64_t line_of(const cJSON *place) {
    const cJSON *range = json_get(place, "selectionRange");
    range = range ? range : json_get(place, "targetSelectionRange");
    return json_int(json_get(range ? range : json_get(place, "range"), "start"), "line", 0);
}

/* A location, a link or a symbol, with the line that it points to. */
static void add_place(struct answer *answer, const cJSON *item, int depth) {
    const cJSON *place = json_get(item, "location") ? json_get(item, "location") : item;
    const char *uri = json_string(place, json_get(place, "uri") ? "uri" : "targetUri");
    AUTO_FREE char *path = uri ? document_path(uri) : xstrdup(answer->path);
    AUTO_BUF struct buf text = { 0 };
    if ((path && call_conceals(answer->call, path)) || answer->rows++ >= ROW_LIMIT)
        return;
    if (path && document_read(answer->call, path, &text))
        buf_truncate(&text, 0);
    struct bytes line = document_line(&text, line_of(place));
    size_t indent = MIN(strspn(line.data, " \t"), line.len);
    buf_printf(answer->out, "\n%*s%.2000s:%ju: ", 2 * depth, "",
        path ? path_relative(path, answer->call->cell->workspace) : uri,
        (uintmax_t)line_of(place) + 1);
    if (json_string(item, "name"))
        buf_printf(answer->out, "%.*s: ", LINE_SHOWN, json_text(item, "name"));
    buf_add(answer->out, line.data + indent, MIN(line.len - indent, LINE_SHOWN));
    JSON_EACH (child, json_get(item, "children"))
        add_place(answer, child, depth + 1);
}

static void add_places(struct answer *answer, const cJSON *result) {
    if (cJSON_IsObject(result))
        add_place(answer, result, 0);
    JSON_EACH (item, cJSON_IsArray(result) ? result : NULL)
        add_place(answer, item, 0);
    if (answer->rows > ROW_LIMIT)
        buf_printf(answer->out, "\n(and %zu more)", answer->rows - ROW_LIMIT);
}

static void add_contents(struct buf *out, const cJSON *contents) {
    const char *text =
        cJSON_IsString(contents) ? contents->valuestring : json_text(contents, "value");
    if (*text && out->len < HOVER_LIMIT)
        buf_printf(out, "\n%.*s", HOVER_LIMIT, text);
    JSON_EACH (part, cJSON_IsArray(contents) ? contents : NULL)
        add_contents(out, part);
}

static void add_hover(struct answer *answer, const cJSON *result) {
    add_contents(answer->out, json_get(result, "contents"));
}

static const struct operation {
    const char *name, *method;
    bool at_symbol;
    void (*add)(struct answer *answer, const cJSON *result);
} operations[] = {
    { "definition", "textDocument/definition", true, add_places },
    { "references", "textDocument/references", true, add_places },
    { "implementation", "textDocument/implementation", true, add_places },
    { "hover", "textDocument/hover", true, add_hover },
    { "symbols", "textDocument/documentSymbol", false, add_places },
    { "workspace_symbols", "workspace/symbol", false, add_places },
    { "diagnostics" },
};

static cJSON *params_for(const struct operation *operation, const struct strv *arguments,
    const char *path, const struct buf *text) {
    const char *symbol = pairs_text(arguments, "symbol");
    int64_t line = pairs_num(arguments, "line", 0);
    int64_t column = line > 0 ? column_of(document_line(text, line - 1), symbol) : -1;
    if (operation->at_symbol && column < 0)
        return NULL;
    bool whole = has_prefix(operation->method, "workspace/");
    cJSON *params = whole ? cJSON_CreateObject() : document_params(path);
    if (whole)
        cJSON_AddStringToObject(params, "query", symbol);
    if (operation->at_symbol) {
        cJSON *position = cJSON_AddObjectToObject(params, "position");
        cJSON_AddNumberToObject(position, "line", (double)(line - 1));
        cJSON_AddNumberToObject(position, "character", (double)column);
    }
    if (streq(operation->name, "references"))
        cJSON_AddTrueToObject(cJSON_AddObjectToObject(params, "context"), "includeDeclaration");
    return params;
}

bool query_run(const struct call *call, const struct strv *arguments, struct document *document,
    const struct buf *text, struct buf *out) {
    const struct operation *operation = operations;
    AUTO_FREE char *cause = NULL;
    while (operation->method && !streq(operation->name, pairs_get(arguments, "operation")))
        operation++;
    if (operation->method) {
        cJSON *params = params_for(operation, arguments, document->path, text);
        if (params == NULL) {
            buf_puts(out, "Give line, and as symbol a word that stands on that line.");
            return false;
        }
        AUTO_JSON cJSON *result = session_ask(operation->method, params, &cause);
        operation->add(&(struct answer){ call, document->path, out }, result);
    } else if (session_await_diagnostics(document, &cause)) {
        document_report(call, document, out);
    }
    if (out->len > 0)
        buf_consume(out, 1);
    else if (cause)
        buf_printf(out, "The language server %s", cause);
    else
        buf_puts(out, "The language server has found none.");
    return cause == NULL;
}
