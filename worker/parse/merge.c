#include "worker/parse/merge.h"

#include "lib/json.h"
#include "worker/parse/edit.h"

static struct node *parse(struct reading *reading, const struct buf *text) {
    return reading_parse(reading, (struct bytes){ buf_text(text), text->len });
}

static bool set(struct reading *reading, struct buf *text, const char *section, const char *name,
    const struct strv *values) {
    AUTO_STRV struct strv key = { 0 };
    AUTO_BUF struct buf old = *text;
    *text = (struct buf){ 0 };
    strv_add_all(&key, WORDS(section, name));
    return edit_setting(reading, (struct bytes){ buf_text(&old), old.len }, &key, values, text);
}

static bool change_list(struct reading *reading, struct buf *text, const char *section,
    const char *name, const struct strv *values, bool adds) {
    AUTO_NODE struct node *root = parse(reading, text);
    AUTO_STRV struct strv list = { 0 };
    const struct node *present = node_get(node_get(root, section), name);
    for (const struct node *item = present ? present->first : NULL; item; item = item->next)
        if (item->text && (adds || !strv_has(values, item->text)))
            strv_add(&list, item->text);
    STRV_EACH (value, values)
        if (adds)
            strv_add_once(&list, value);
    return root && ((!present && list.len == 0) || set(reading, text, section, name, &list));
}

static void add_text(struct buf *out, const char *text) {
    json_quote(out, text, strlen(text));
}

/* Appends the details of one name as a list, or as a table if a joint parts names from values. */
static void add_collection(struct buf *out, const struct strv *server, const char *detail,
    const char *key, const char *joint) {
    size_t count = 0;
    PAIRS_EACH (name, value, server) {
        const char *cut = joint ? strstr(value, joint) : value;
        if (!streq(name, detail) || cut == NULL)
            continue;
        if (count++ == 0)
            buf_printf(out, "%s = %s", key, joint ? "{ " : "[");
        else
            buf_puts(out, ", ");
        if (joint) {
            json_quote(out, value, (size_t)(cut - value));
            buf_puts(out, " = ");
        }
        add_text(out, cut + (joint ? strlen(joint) : 0));
    }
    buf_puts(out, count == 0 ? "" : joint ? " }\n" : "]\n");
}

static void add_server(struct buf *out, const struct strv *server) {
    static const char *const singles[][2] = { { "type", "type" }, { "cwd", "cwd" },
        { "oidc.client_id", "oauth.client_id" }, { "oidc.client_secret", "oauth.client_secret" } };
    static const char *const bare[][2] = { { "enabled", "enabled" }, { "allow_http", "allow_http" },
        { "startup_timeout_sec", "startup_timeout_sec" },
        { "tool_timeout_sec", "tool_timeout_sec" },
        { "oidc.callback_port", "oauth.callback_port" } };
    buf_printf(out, "\n[%s]\n%s = ", pairs_text(server, "setting"),
        streq(pairs_get(server, "type"), "stdio") ? "command" : "url");
    add_text(out, pairs_text(server, "value"));
    buf_putc(out, '\n');
    for (size_t i = 0; i < NITEMS(singles); i++) {
        if (pairs_get(server, singles[i][0]) == NULL)
            continue;
        buf_printf(out, "%s = ", singles[i][1]);
        add_text(out, pairs_text(server, singles[i][0]));
        buf_putc(out, '\n');
    }
    for (size_t i = 0; i < NITEMS(bare); i++)
        if (pairs_get(server, bare[i][0]))
            buf_printf(out, "%s = %s\n", bare[i][1], pairs_text(server, bare[i][0]));
    add_collection(out, server, "arg", "args", NULL);
    add_collection(out, server, "env", "env", "=");
    add_collection(out, server, "header", "headers", ": ");
    add_collection(out, server, "oidc.scopes", "oauth.scopes", NULL);
    for (const char *const *grant = WORDS("read_only", "read_write", "allowed_hosts"); *grant;
         grant++)
        add_collection(out, server, *grant, *grant, NULL);
}

static void import_servers(struct buf *text, const struct node *root, const struct strv *entries) {
    AUTO_STRV struct strv server = { 0 };
    AUTO_BUF struct buf added = { 0 };
    for (size_t i = 0; i + 1 < entries->len; i += 2) {
        pairs_add(&server, entries->item[i], entries->item[i + 1]);
        if (i + 2 < entries->len && !streq(entries->item[i + 2], "setting"))
            continue;
        const char *name = pairs_text(&server, "setting");
        if (has_prefix(name, "mcp_servers.") &&
            !node_get(node_get(root, "mcp_servers"), strchr(name, '.') + 1))
            add_server(&added, &server);
        strv_free(&server);
    }
    bool crlf = strstr(buf_text(text), "\r\n");
    for (size_t i = text->len == 0; i < added.len; i++) {
        buf_puts(text, crlf && added.data[i] == '\n' ? "\r" : "");
        buf_putc(text, added.data[i]);
    }
}

static void values_of(const struct strv *entries, const char *name, struct strv *values) {
    for (size_t i = 0; i + 3 < entries->len; i += 2)
        if (streq(entries->item[i], "setting") && has_prefix(entries->item[i + 1], "permission.") &&
            streq(strchr(entries->item[i + 1], '.') + 1, name) && *entries->item[i + 3])
            strv_add(values, entries->item[i + 3]);
}

static bool import(struct reading *reading, struct buf *text, const struct strv *entries) {
    AUTO_NODE struct node *root = parse(reading, text);
    AUTO_STRV struct strv modes = { 0 }, mode = { 0 };
    if (root == NULL)
        return false;
    for (const char *const *verdict = WORDS("allow", "ask", "deny"); *verdict; verdict++) {
        AUTO_STRV struct strv rules = { 0 };
        values_of(entries, *verdict, &rules);
        if (rules.len > 0 && !change_list(reading, text, "permission", *verdict, &rules, true))
            return false;
    }
    values_of(entries, "mode", &modes);
    const struct node *ui = node_get(root, "ui");
    if (modes.len > 0 && !node_get(node_get(root, "permission"), "mode") &&
        !node_get(ui, "permission_mode") && !node_get(ui, "yolo")) {
        strv_add(&mode, modes.item[modes.len - 1]);
        if (!set(reading, text, "permission", "mode", &mode))
            return false;
    }
    import_servers(text, root, entries);
    AUTO_NODE struct node *checked = parse(reading, text);
    return checked != NULL;
}

bool merge_is_asked(const struct strv *key) {
    return key->len == 1 ? streq(key->item[0], "import")
                         : key->len == 3 && word_index(WORDS("+", "-"), key->item[0]) >= 0;
}

bool merge_edit(struct reading *reading, struct bytes contents, const struct strv *key,
    const struct strv *values, struct buf *out) {
    buf_add(out, contents.data, contents.len);
    if (key->len == 1)
        return import(reading, out, values);
    return change_list(reading, out, key->item[1], key->item[2], values, streq(key->item[0], "+"));
}
