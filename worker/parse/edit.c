/*
 * TOML has several ways to spell a table, and each allows a new key in different places. So the
 * places are tried from the most natural, and the first result that reads back right is kept.
 */
#include "worker/parse/edit.h"

#include <sys/param.h>

#include "lib/json.h"
#include "lib/text.h"
#include "worker/parse/value.h"

#define BARE_KEY_CHARACTERS "-_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

struct edit {
    struct bytes old;
    const struct strv *key;
    const char *value; /* as TOML, or NULL to remove the setting */
    const char *newline;
    struct buf *out;
};

static const struct node *look_up(const struct node *node, const struct strv *key, size_t depth) {
    for (size_t i = 0; i < depth; i++)
        node = node_get(node, key->item[i]);
    return node;
}

static size_t line_end(struct bytes text, size_t at) {
    const char *newline = memchr(text.data + at, '\n', text.len - at);
    return newline ? (size_t)(newline - text.data) + 1 : text.len;
}

static size_t offset_of(struct bytes text, struct place place) {
    size_t at = has_prefix(text.data, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    for (unsigned line = 1; line < place.line; line++)
        at = line_end(text, at);
    for (unsigned column = 1; column < place.column && at < text.len; column++)
        at += MAX(text_decode(text.data + at, text.len - at, &(uint32_t){ 0 }), 1);
    return at;
}

static void add_key(struct buf *out, const struct strv *key, size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        const char *name = key->item[i];
        buf_puts(out, i > from ? "." : "");
        if (*name && name[strspn(name, BARE_KEY_CHARACTERS)] == '\0')
            buf_puts(out, name);
        else
            json_quote(out, name, strlen(name));
    }
}

/* Replaces the bytes from..to, and keeps the result if the setting is then as wanted. */
static bool try_splice(const struct edit *edit, size_t from, size_t to, const char *text) {
    buf_truncate(edit->out, 0);
    buf_add(edit->out, edit->old.data, from);
    buf_puts(edit->out, text);
    buf_add(edit->out, edit->old.data + to, edit->old.len - to);
    AUTO_NODE struct node *root =
        node_from_toml(buf_text(edit->out), edit->out->len, &(struct syntax_fault){ 0 });
    return root && !look_up(root, edit->key, edit->key->len) == !edit->value;
}

/* Adds a line at the offset of a line's start, or at the end, under a new header if asked. */
static bool try_line(const struct edit *edit, size_t at, size_t depth, bool header) {
    AUTO_BUF struct buf text = { 0 };
    bool first = at == offset_of(edit->old, (struct place){ 1, 1 });
    buf_puts(&text, first || edit->old.data[at - 1] == '\n' ? "" : edit->newline);
    if (header) {
        buf_printf(&text, "%s[", first ? "" : edit->newline);
        add_key(&text, edit->key, 0, depth);
        buf_printf(&text, "]%s", edit->newline);
    }
    add_key(&text, edit->key, depth, edit->key->len);
    buf_printf(&text, " = %s%s", edit->value, edit->newline);
    return try_splice(edit, at, at, text.data);
}

static bool try_table(const struct edit *edit, const struct node *table, size_t depth) {
    if (table == NULL || table->type != NODE_TABLE)
        return false;
    size_t start = offset_of(edit->old, table->begin);
    if (depth == 0)
        return try_line(edit, offset_of(edit->old, (struct place){ 1, 1 }), 0, false);
    if (edit->old.data[start] == '{') {
        AUTO_BUF struct buf text = { 0 };
        buf_puts(&text, table->first ? ", " : " ");
        add_key(&text, edit->key, depth, edit->key->len);
        buf_printf(&text, " = %s%s", edit->value, table->first ? "" : " ");
        size_t at = offset_of(edit->old, table->end) - 1;
        while (strchr(" \t", edit->old.data[at - 1]))
            at--;
        return try_splice(edit, at, at, text.data);
    }
    struct place last = table->begin;
    for (const struct node *child = table->first; child; child = child->next)
        if (child->type != NODE_TABLE && !(child->first && child->first->type == NODE_TABLE))
            last = child->end;
    return try_line(edit, line_end(edit->old, offset_of(edit->old, last)), depth, false);
}

static bool try_removal(const struct edit *edit, const struct node *root, const struct node *node) {
    for (size_t depth = 1; depth < edit->key->len; depth++)
        if (edit->old.data[offset_of(edit->old, look_up(root, edit->key, depth)->begin)] == '{')
            return false;
    return try_splice(edit, offset_of(edit->old, (struct place){ node->begin.line, 1 }),
        line_end(edit->old, offset_of(edit->old, node->end)), "");
}

static bool apply(const struct edit *edit, const struct node *root) {
    const struct node *node = look_up(root, edit->key, edit->key->len);
    size_t depth = edit->key->len - 1;
    if (edit->value == NULL)
        return node ? try_removal(edit, root, node) : try_splice(edit, 0, 0, "");
    if (node)
        return node->type != NODE_TABLE &&
            try_splice(edit, offset_of(edit->old, node->begin), offset_of(edit->old, node->end),
                edit->value);
    if (try_table(edit, look_up(root, edit->key, depth), depth) ||
        try_line(edit, edit->old.len, depth, true))
        return true;
    while (depth-- > 0)
        if (try_table(edit, look_up(root, edit->key, depth), depth))
            return true;
    return false;
}

static void add_value(struct buf *out, const struct setting *setting, const struct strv *values) {
    enum setting_type type = setting->type;
    bool list = type == TYPE_LIST || values->len > 1;
    bool bare =
        type == TYPE_FLAG || type == TYPE_YOLO || type == TYPE_INTEGER || type == TYPE_NUMBER;
    buf_puts(out, list ? "[" : "");
    for (size_t i = 0; i < values->len; i++) {
        const char *text = values->item[i];
        buf_puts(out, i ? ", " : "");
        if (bare && *text && text[strspn(text, BARE_KEY_CHARACTERS ".")] == '\0')
            buf_puts(out, text);
        else if (*text || !list || values->len > 1)
            json_quote(out, text, strlen(text));
    }
    buf_puts(out, list ? "]" : "");
}

static bool check_value(
    struct reading *reading, struct setting setting, const char *name, const struct buf *value) {
    AUTO_BUF struct buf line = { 0 };
    AUTO_STRV struct strv texts = { 0 };
    buf_printf(&line, "value = %s", value->data);
    AUTO_NODE struct node *root = node_from_toml(line.data, line.len, &(struct syntax_fault){ 0 });
    setting.mask &= ~SETTING_COSMETIC;
    return value_check(
        reading, &setting, name, root ? root->first : &(struct node){ NODE_OTHER }, &texts);
}

bool edit_setting(struct reading *reading, struct bytes contents, const struct strv *key,
    const struct strv *values, struct buf *out) {
    AUTO_FREE char *name = strv_join(key, ".");
    AUTO_BUF struct buf value = { 0 };
    AUTO_NODE struct node *root = reading_parse(reading, contents);
    const struct setting *setting = schema_find(strv_items(key), reading->format);
    if (root == NULL)
        return false;
    if (!setting || *schema_below(setting, strv_items(key)) || !(setting->mask & reading->format) ||
        setting->type == TYPE_RULES || setting->type == TYPE_SERVERS || setting->type >= TYPE_NEVER)
        return reading_complain(reading, root, true, "\"%s\" is not a setting to change", name);
    if (values->len) {
        add_value(&value, setting, values);
        if (!check_value(reading, *setting, name, &value))
            return false;
    }
    struct edit edit = { contents, key, value.data, strstr(contents.data, "\r\n") ? "\r\n" : "\n",
        out };
    return apply(&edit, root) ||
        reading_complain(reading, root, true,
            "cannot change \"%s\" without disturbing the rest; edit the file by hand", name);
}
