#include "worker/tools/lsp/document.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "lib/text.h"
#include "worker/tools/lsp/link.h"
#include "worker/tools/path.h"

#define FILE_LIMIT (2U << 20)
#define OPEN_LIMIT 32
#define KNOWN_LIMIT 1000
#define KEPT_LIMIT 200
#define SHOWN_LIMIT 20
#define MESSAGE_SHOWN 400

enum { SEVERITY_ERROR = 1, SEVERITY_WARNING = 2 };

struct document *documents;

char *document_uri(const char *path) {
    struct buf uri = { 0 };
    buf_puts(&uri, "file://");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        if (isalnum(*at) || strchr("/-._~", *at))
            buf_putc(&uri, (char)*at);
        else
            buf_printf(&uri, "%%%02X", *at);
    return buf_take(&uri);
}

char *document_path(const char *uri) {
    AUTO_BUF struct buf path = { 0 };
    if (!has_prefix(uri, "file:/"))
        return NULL;
    for (const char *at = uri + strlen("file:"); *at; at++) {
        bool escaped =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        buf_putc(&path, (char)(escaped ? strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at));
        at += escaped ? 2 : 0;
    }
    return path_resolve(buf_text(&path), "/");
}

cJSON *document_params(const char *path) {
    AUTO_FREE char *uri = document_uri(path);
    cJSON *params = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(params, "textDocument"), "uri", uri);
    return params;
}

struct bytes document_line(const struct buf *text, int64_t line) {
    const char *at = buf_text(text);
    for (; at && line > 0; line--)
        at = strchr(at, '\n') ? strchr(at, '\n') + 1 : NULL;
    return at ? (struct bytes){ at, strcspn(at, "\r\n") } : (struct bytes){ "", 0 };
}

const char *document_read(const struct call *call, const char *path, struct buf *text) {
    if (call_conceals(call, path))
        return "the sandbox or a rule hides it";
    if (!file_read(AT_FDCWD, path, FILE_LIMIT, text))
        return errno == EFBIG ? "it is over the limit of 2 MiB" : strerror(errno);
    if (has_prefix(buf_text(text), TEXT_BOM))
        buf_consume(text, strlen(TEXT_BOM));
    return strlen(buf_text(text)) == text->len ? NULL : "it is not text";
}

/* The link that points to it, or else the last. */
static struct document **find(const char *path, size_t *before) {
    struct document **link = &documents;
    for (*before = 0; *link && !streq((*link)->path, path); link = &(*link)->next)
        ++*before;
    return link;
}

static struct document *document_new(const char *path) {
    struct document *document = xcalloc(1, sizeof(*document));
    document->path = xstrdup(path);
    return document;
}

struct document *document_use(
    const struct call *call, const char *path, struct buf *text, const char **fault) {
    if ((*fault = document_read(call, path, text)))
        return NULL;
    struct document **link = find(path, &(size_t){ 0 });
    struct document *document = *link ? *link : document_new(path);
    *link = document->next;
    document->next = documents;
    document->wanted = true;
    return documents = document;
}

static void close_document(struct document *document) {
    if (document->version > 0)
        link_notify("textDocument/didClose", document_params(document->path));
    document->version = document->pull = 0;
    document->judged = false;
    buf_free(&document->text);
    cJSON_Delete(document->diagnostics);
    document->diagnostics = NULL;
}

static void send_text(const struct call *call, struct document *document) {
    /* No number comes twice, so that a late answer is never taken for a fresh one. */
    static int64_t last_version;
    const char *extension = strrchr(document->path, '.');
    bool opens = document->version == 0;
    cJSON *params = document_params(document->path), *item = json_get(params, "textDocument");
    document->version = ++last_version;
    document->judged = false;
    document->pull = 0;
    cJSON_AddNumberToObject(item, "version", (double)document->version);
    if (opens) {
        cJSON_AddStringToObject(
            item, "languageId", pairs_text(&call->arguments, extension ? extension : "."));
    } else {
        item = cJSON_CreateObject();
        cJSON_AddItemToArray(cJSON_AddArrayToObject(params, "contentChanges"), item);
    }
    cJSON_AddStringToObject(item, "text", buf_text(&document->text));
    link_notify(opens ? "textDocument/didOpen" : "textDocument/didChange", params);
}

void document_sync_all(const struct call *call, bool saves) {
    size_t open = 0;
    for (struct document *document = documents; document; document = document->next) {
        AUTO_BUF struct buf text = { 0 };
        if (!document->wanted)
            continue;
        if (++open > OPEN_LIMIT || document_read(call, document->path, &text)) {
            document->wanted = false;
            close_document(document);
        } else if (document->version == 0 || !streq(buf_text(&text), buf_text(&document->text))) {
            buf_truncate(&document->text, 0);
            buf_puts(&document->text, buf_text(&text));
            send_text(call, document);
            if (saves)
                link_notify("textDocument/didSave", document_params(document->path));
        }
    }
}

void document_forget_all(void) {
    for (struct document *document = documents; document; document = document->next)
        close_document(document);
}

void document_judge(const char *path, int64_t version, const cJSON *diagnostics) {
    size_t before = 0, kept = 0;
    struct document **link = find(path, &before);
    if (*link == NULL && before < KNOWN_LIMIT && json_first(diagnostics))
        *link = document_new(path);
    struct document *document = *link;
    if (document == NULL || (version > 0 && version < document->version))
        return;
    cJSON_Delete(document->diagnostics);
    document->diagnostics = cJSON_CreateArray();
    for (int severity = SEVERITY_ERROR; severity <= SEVERITY_WARNING; severity++)
        JSON_EACH (diagnostic, diagnostics)
            if (json_int(diagnostic, "severity", SEVERITY_ERROR) == severity && kept++ < KEPT_LIMIT)
                cJSON_AddItemToArray(document->diagnostics, cJSON_Duplicate(diagnostic, true));
    document->judged = true;
    document->unversioned = version == 0;
}

static const cJSON *start_of(const cJSON *diagnostic) {
    return json_get(json_get(diagnostic, "range"), "start");
}

/* By its line's text rather than its number, so that one that has only moved is not new. */
static char *identity_of(const struct document *document, const cJSON *diagnostic) {
    struct bytes line = document_line(&document->text, json_int(start_of(diagnostic), "line", 0));
    return xasprintf("%.*s\n%.*s", MESSAGE_SHOWN, json_text(diagnostic, "message"),
        line.len > MESSAGE_SHOWN ? MESSAGE_SHOWN : (int)line.len, line.data);
}

/* Strikes one such item off the list. Returns whether there was one. */
static bool strike(struct strv *list, const char *text) {
    for (size_t i = 0; i < list->len; i++)
        if (streq(list->item[i], text)) {
            list->item[i][0] = '\0';
            return true;
        }
    return false;
}

static void add_diagnostic(struct buf *out, const char *name, const cJSON *diagnostic) {
    AUTO_STRV struct strv lines = { 0 };
    AUTO_FREE char *message = xstrndup(json_text(diagnostic, "message"), MESSAGE_SHOWN);
    strv_split(&lines, message, "\r\n");
    AUTO_FREE char *joined = strv_join(&lines, " ");
    buf_printf(out, "\n%s:%ju:%ju: %s: %s", name,
        (uintmax_t)json_int(start_of(diagnostic), "line", 0) + 1,
        (uintmax_t)json_int(start_of(diagnostic), "character", 0) + 1,
        json_int(diagnostic, "severity", SEVERITY_ERROR) == SEVERITY_ERROR ? "error" : "warning",
        joined);
}

void document_report(const struct call *call, const struct document *only, struct buf *out) {
    size_t count = 0, limit = only ? KEPT_LIMIT : SHOWN_LIMIT;
    for (struct document *document = documents; document; document = document->next) {
        if ((only && document != only) || !document->judged || call_conceals(call, document->path))
            continue;
        AUTO_STRV struct strv before = document->told;
        document->told = (struct strv){ 0 };
        JSON_EACH (diagnostic, document->diagnostics) {
            char *identity = identity_of(document, diagnostic);
            if ((only || !strike(&before, identity)) && count++ < limit)
                add_diagnostic(
                    out, path_relative(document->path, call->cell->workspace), diagnostic);
            strv_adopt(&document->told, identity);
        }
    }
    if (count > limit)
        buf_printf(out, "\n(and %zu more)", count - limit);
}
