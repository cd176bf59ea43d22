/* `kigi mcp add` and `remove`: their words, and a change of config.toml that keeps the rest. */
#include "lib/json.h"
#include "lib/text.h"
#include "worker/parse/mcp.h"

#define USAGE \
    "usage: kigi mcp add [FLAGS] NAME -- COMMAND..., kigi mcp add [FLAGS] NAME URL, or kigi mcp " \
    "remove NAME\nFlags: --scope user|project, --transport stdio|http|sse, -e NAME=VALUE, " \
    "--header 'Name: value', --read-only PATH, --read-write PATH, --allow-host HOST"

/* A flag with a joint takes NAME and VALUE around it. One with a key adds to that setting. */
static const struct flag {
    const char *name, *letter, *choices, *key, *joint;
} flags[] = {
    { "--scope", "-s", "user project" },
    { "--transport", "-t", "stdio http sse" },
    { "--env", "-e", NULL, "env", "=" },
    { "--header", "-H", NULL, "headers", ":" },
    { "--read-only", NULL, NULL, "read_only" },
    { "--read-write", NULL, NULL, "read_write" },
    { "--allow-host", NULL, NULL, "allowed_hosts" },
    { 0 },
};

struct order {
    struct strv flags;    /* pairs */
    struct strv operands; /* the name, then the command or URL */
};

static void order_free(struct order *order) {
    strv_free(&order->flags);
    strv_free(&order->operands);
}

static bool take_flag(
    struct order *order, const struct flag *flag, const char *value, char **cause) {
    AUTO_FREE char *chosen =
        flag->choices && value ? word_choose(flag->choices, value, NULL) : NULL;
    if (value == NULL)
        return fail(cause, "%s needs a value", flag->name);
    if (flag->choices && chosen == NULL)
        return fail(cause, "%s takes one of: %s", flag->name, flag->choices);
    if (flag->joint && (!strstr(value, flag->joint) || has_prefix(value, flag->joint)))
        return fail(cause, "%s takes one NAME%sVALUE", flag->name, flag->joint);
    pairs_add(&order->flags, flag->name, chosen ? chosen : value);
    return true;
}

static bool read_order(struct order *order, const char *const *words, char **cause) {
    for (; *words && !streq(*words, "--"); words++) {
        AUTO_FREE char *name = xstrndup(*words, strcspn(*words, "="));
        const char *attached = strchr(*words, '=');
        const struct flag *flag = flags;
        while (flag->name && !streq(flag->name, name) && !streq(flag->letter, name))
            flag++;
        if (**words != '-')
            strv_add(&order->operands, *words);
        else if (streq(name, "--help") || streq(name, "-h"))
            return fail(cause, USAGE);
        else if (flag->name == NULL)
            return fail(cause, "%s is not a flag here; a server's own flags go after --", name);
        else if (!take_flag(order, flag, attached ? attached + 1 : *++words, cause))
            return false;
    }
    strv_add_all(&order->operands, words + (*words != NULL));
    return true;
}

static void add_quoted(struct buf *out, const char *before, const char *text, size_t len) {
    buf_puts(out, before);
    json_quote(out, text, len);
}

static void add_flag_values(
    struct buf *out, const struct order *order, const struct flag *flag, const char *newline) {
    if (flag->key == NULL || !pairs_get(&order->flags, flag->name))
        return;
    const char *comma = "";
    buf_printf(out, "%s = %s", flag->key, flag->joint ? "{ " : "[");
    PAIRS_EACH (name, value, &order->flags) {
        if (!streq(name, flag->name))
            continue;
        size_t len = flag->joint ? strcspn(value, flag->joint) : strlen(value);
        add_quoted(out, comma, value, len);
        comma = ", ";
        if (flag->joint == NULL)
            continue;
        value += len + 1;
        value += streq(flag->key, "headers") ? strspn(value, " \t") : 0;
        add_quoted(out, " = ", value, strlen(value));
    }
    buf_printf(out, "%s%s", flag->joint ? " }" : "]", newline);
}

static bool add_server(struct buf *out, const struct order *order, char **cause) {
    char *const *operand = order->operands.item;
    const char *newline = strstr(buf_text(out), "\r\n") ? "\r\n" : "\n";
    const char *transport = pairs_get(&order->flags, "--transport");
    bool is_url = has_prefix(operand[1], "https://") || has_prefix(operand[1], "http://");
    bool remote = transport ? !streq(transport, "stdio") : is_url;
    if (remote && (order->operands.len > 2 || (!is_url && !has_prefix(operand[1], "${"))))
        return fail(cause, "a remote server takes one URL, which starts with https:// or http://");
    if (pairs_get(&order->flags, remote ? "--env" : "--header"))
        return fail(cause, "--env is for a command, and --header for a URL");
    if (out->len > 0)
        buf_printf(out, "%s%s", has_suffix(out->data, "\n") ? "" : newline, newline);
    buf_printf(out, "[mcp_servers.%s]%s", operand[0], newline);
    add_quoted(out, remote ? "url = " : "command = ", operand[1], strlen(operand[1]));
    buf_puts(out, newline);
    for (size_t i = 2; operand[i]; i++)
        add_quoted(out, i == 2 ? "args = [" : ", ", operand[i], strlen(operand[i]));
    if (operand[2])
        buf_printf(out, "]%s", newline);
    if (streq(transport, "sse"))
        buf_printf(out, "type = \"sse\"%s", newline);
    for (const struct flag *flag = flags; flag->name; flag++)
        add_flag_values(out, order, flag, newline);
    return true;
}

/* A table's own line is its header; whatever else belongs to it is among its members. */
static void mark_lines(const struct node *node, bool *marked, size_t count) {
    unsigned last = node->type == NODE_TABLE ? node->begin.line : node->end.line;
    for (size_t line = node->begin.line; line <= last && line < count; line++)
        marked[line] = true;
    for (const struct node *child = node->first; child; child = child->next)
        mark_lines(child, marked, count);
}

static void remove_server(struct buf *out, struct bytes old, const struct node *server) {
    size_t count = 3, number = 1;
    for (size_t i = 0; i < old.len; i++)
        count += old.data[i] == '\n';
    AUTO_FREE bool *marked = xcalloc(count, sizeof(*marked));
    mark_lines(server, marked, count);
    const char *line = old.data + (has_prefix(old.data, TEXT_BOM) ? strlen(TEXT_BOM) : 0);
    buf_add(out, old.data, (size_t)(line - old.data));
    for (size_t len = 0; *line; line += len, number++) {
        len = strcspn(line, "\n");
        bool sets_apart = strspn(line, " \t\r") == len && marked[number + 1];
        len += line[len] == '\n';
        if (!marked[number] && !sets_apart)
            buf_add(out, line, len);
    }
}

static size_t count_values(const struct node *node) {
    size_t count = node && node->type != NODE_TABLE;
    for (const struct node *child = node ? node->first : NULL; child; child = child->next)
        count += count_values(child);
    return count;
}

static const struct node *find_server(const struct node *root, const char *name) {
    return node_get(node_get(root, "mcp_servers"), name);
}

/* Whether the new text differs from the old by that one server. */
static bool reads_back(const struct node *old, const struct buf *text, const char *name) {
    AUTO_NODE struct node *new =
        node_from_toml(buf_text(text), text->len, &(struct syntax_fault){ 0 });
    const struct node *before = find_server(old, name), *after = find_server(new, name);
    return new &&
        !before != !after &&count_values(old) - count_values(before) ==
        count_values(new) - count_values(after);
}

bool mcp_edit(struct reading *reading, struct bytes contents, const char *scope,
    const struct strv *words, struct buf *out) {
    __attribute__((cleanup(order_free))) struct order order = { 0 };
    bool adds = streq(strv_items(words)[0], "add");
    if (words->len == 0 || !read_order(&order, strv_items(words) + 1, &reading->error))
        return false;
    if (adds ? order.operands.len < 2 : order.operands.len != 1)
        return fail(&reading->error, USAGE);
    const char *name = order.operands.item[0], *wanted = pairs_get(&order.flags, "--scope");
    if (adds && !mcp_name_is_valid(name))
        return fail(&reading->error, "a server's name takes letters, digits, - and single _");
    if (!streq(scope, wanted ? wanted : adds ? "user" : scope))
        return false;

    AUTO_NODE struct node *root = reading_parse(reading, contents);
    const struct node *server = find_server(root, name);
    if (root == NULL || (!adds && server == NULL))
        return false;
    if (adds && server)
        return reading_complain(
            reading, server, true, "\"%s\" is there already; remove it first", name);
    if (adds)
        buf_add(out, contents.data, contents.len);
    else
        remove_server(out, contents, server);
    return (!adds || add_server(out, &order, &reading->error)) &&
        (reads_back(root, out, name) ||
            reading_complain(reading, root, true,
                "cannot change \"%s\" without disturbing the rest; edit the file by hand", name));
}
