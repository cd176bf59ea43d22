/* Types of values, and the two other syntaxes of permission rules. */
#include "worker/parse/value.h"

#include <ctype.h>
#include <strings.h>

#include "lib/json.h"

/* A longer word where a choice belongs may be a credential on the wrong line. */
#define ECHO_LIMIT 20
#define SOCKET_PATH_LIMIT 107
/* Pasted from a web page, it would make a rule look right and match nothing. */
#define NO_BREAK_SPACE "\xc2\xa0"

static char *trimmed(const char *text) {
    text += strspn(text, " \t\r\n");
    size_t len = strlen(text);
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        len--;
    return xstrndup(text, len);
}

static bool has_control(const char *text) {
    while (*text && (!iscntrl((unsigned char)*text) || *text == '\t'))
        text++;
    return *text != '\0';
}

/* Each of these appends the canonical text, or else says in wanted what would have been right. */

static void check_number(const struct setting *setting, const struct node *node, struct strv *texts,
    struct buf *wanted) {
    char *rest = NULL;
    double least = strtod(setting->allowed, &rest), most = strtod(rest, NULL);
    bool whole = setting->type == TYPE_INTEGER;
    if (node->type == NODE_NUMBER && node->number >= least && node->number <= most &&
        (!whole || node->number == (double)(int64_t)node->number))
        strv_adopt(texts, xasprintf("%.15g", node->number));
    else
        buf_printf(wanted, "a %snumber from %.15g to %.15g%s", whole ? "whole " : "", least, most,
            node->text ? ", without quotation marks" : "");
}

static void check_choice(const struct setting *setting, const struct node *node, struct strv *texts,
    struct buf *wanted) {
    AUTO_FREE char *near = NULL;
    char *word = node->text ? word_choose(setting->allowed, node->text, &near) : NULL;
    if (word) {
        strv_adopt(texts, word);
        return;
    }
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, setting->allowed, " ");
    STRV_EACH (choice, &words)
        if (!strchr(choice, '='))
            buf_printf(wanted, "%s\"%s\"", wanted->len ? ", " : "one of ", choice);
    if (node->text && strlen(node->text) <= ECHO_LIMIT)
        buf_printf(wanted, ", not \"%s\"", node->text);
    if (near)
        buf_printf(wanted, " (did you mean \"%s\"?)", near);
}

static void check_socket(const char *path, struct buf *wanted) {
    if (path[0] != '/' || strlen(path) > SOCKET_PATH_LIMIT)
        buf_printf(wanted, "unix: and an absolute path of at most %d bytes", SOCKET_PATH_LIMIT);
}

static void check_endpoint(char *url, size_t scheme, struct buf *wanted) {
    if (strpbrk(url, "*@#"))
        buf_puts(wanted, "one origin or base URL, without a wildcard or a user");
    for (size_t i = 0, end = scheme + strcspn(url + scheme, "/?"); i < end; i++)
        url[i] = (char)tolower((unsigned char)url[i]);
    url[strlen(url) - has_suffix(url, "/")] = '\0';
}

static void check_text(const struct setting *setting, const struct node *node, struct strv *texts,
    struct buf *wanted) {
    if (node->text == NULL || strstr(node->text, JSON_NUL)) {
        buf_puts(wanted, node->text ? "text without a NUL" : "text in quotation marks");
        return;
    }
    char *text = setting->type == TYPE_TEXT ? xstrdup(node->text) : trimmed(node->text);
    strv_adopt(texts, text);
    size_t scheme = strncasecmp(text, "https://", 8) == 0 ? 8
        : strncasecmp(text, "http://", 7) == 0            ? 7
                                                          : 0;
    bool is_url = setting->type == TYPE_URL || setting->type == TYPE_ENDPOINTS;
    bool is_socket = is_url && setting->allowed && has_prefix(text, "unix:");
    if (setting->type != TYPE_TEXT && setting->type != TYPE_LIST && has_control(text))
        buf_puts(wanted, "one line of text");
    else if (is_socket)
        check_socket(text + strlen("unix:"), wanted);
    else if (is_url && (!scheme || !text[scheme] || strchr(text, ' ')))
        buf_puts(wanted, "a URL that starts with https:// or http://");
    else if (strstr(text, NO_BREAK_SPACE) && (setting->mask & SETTING_GUARDS))
        buf_puts(wanted, "text with plain spaces, not no-break ones");
    else if (*text == '\0' && (setting->mask & SETTING_GUARDS))
        buf_puts(wanted, "text that is not empty");
    else if (setting->type == TYPE_ENDPOINTS)
        check_endpoint(text, scheme, wanted);
    for (size_t i = 0; setting->type == TYPE_URL && i < scheme; i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

/* Returns the node at fault, if there is one. */
static const struct node *check_list(const struct setting *setting, const struct node *node,
    struct strv *texts, struct buf *wanted) {
    if (node->type != NODE_ARRAY)
        buf_puts(wanted, "a list such as [\"a\", \"b\"]");
    else if (node->first == NULL)
        strv_add(texts, "");
    for (const struct node *item = node->first; item && !wanted->len; item = item->next) {
        AUTO_BUF struct buf kind = { 0 };
        check_text(setting, item, texts, &kind);
        if (kind.len) {
            buf_printf(wanted, "a list in which each entry is %s", kind.data);
            return item;
        }
    }
    return node;
}

bool value_check(struct reading *reading, const struct setting *setting, const char *name,
    const struct node *node, struct strv *texts) {
    AUTO_BUF struct buf wanted = { 0 };
    enum setting_type type = setting->type;
    if (type == TYPE_INTEGER || type == TYPE_NUMBER)
        check_number(setting, node, texts, &wanted);
    else if (type == TYPE_CHOICE || type == TYPE_MODE)
        check_choice(setting, node, texts, &wanted);
    else if (type == TYPE_LIST || type == TYPE_ENDPOINTS ||
        (type == TYPE_NAMES && node->type != NODE_STRING))
        node = check_list(setting, node, texts, &wanted);
    else if (type != TYPE_FLAG && type != TYPE_YOLO)
        check_text(setting, node, texts, &wanted);
    else if (node->type == NODE_FLAG)
        strv_add(texts, node->number != 0 ? "true" : "false");
    else
        buf_printf(&wanted, "true or false%s", node->text ? ", without quotation marks" : "");
    return wanted.len == 0 ||
        reading_complain(reading, node, !(setting->mask & SETTING_COSMETIC),
            "\"%s\" (%s) must be %s", name, setting->help, wanted.data);
}

static void send_rule(struct reading *reading, const struct node *rule) {
    static const struct setting fields[] = {
        { "action", TYPE_CHOICE, 0, "allow ask deny", "what the rule does" },
        { "tool", TYPE_CHOICE, 0,
            "Bash Read Edit Grep MCPTool WebFetch WebSearch * mcp=MCPTool write=Edit any=*",
            "what the rule is about" },
        { "pattern", TYPE_TEXT, SETTING_GUARDS, NULL, "the calls that it matches" },
    };
    AUTO_STRV struct strv texts = { 0 };
    for (const struct node *field = rule->first; field; field = field->next) {
        if (word_index(WORDS("action", "tool", "pattern"), field->key) < 0)
            reading_complain(reading, field, true,
                "unknown key \"%s\" in a rule, which has action, tool and pattern", field->key);
    }
    for (size_t i = 0; i < NITEMS(fields); i++) {
        const struct node *field = node_get(rule, fields[i].key);
        if (field)
            value_check(reading, &fields[i], field->key, field, &texts);
        else if (i < 2)
            reading_complain(reading, rule, true,
                "a rule must look like { action = \"deny\", tool = \"bash\", "
                "pattern = \"rm *\" }; this one has no %s",
                fields[i].key);
    }
    if (reading->error || texts.len < 2)
        return;
    AUTO_FREE char *text =
        texts.len > 2 ? xasprintf("%s(%s)", texts.item[1], texts.item[2]) : xstrdup(texts.item[1]);
    reading_emit(reading, rule, WORDS("permission", texts.item[0]), text, NULL);
}

void value_send_rules(struct reading *reading, const struct node *rules) {
    if (rules->type != NODE_ARRAY)
        reading_complain(reading, rules, true, "\"permission.rules\" must be a list of tables");
    for (const struct node *rule = rules->first; rule && !reading->error; rule = rule->next)
        send_rule(reading, rule);
}

void value_send_claude_rule(struct reading *reading, const struct node *rule, const char *action) {
    AUTO_FREE char *text = trimmed(rule->text);
    size_t len = strcspn(text, "(");
    AUTO_FREE char *tool = xstrndup(text, len);
    AUTO_FREE char *of_paths = word_choose("Read Edit Write MultiEdit Grep Glob", tool, NULL);
    const char *path = text + len + (text[len] == '(');
    const char *slash = strchr(path, '/');
    /*
     * To Claude, /src is the project's and a bare name is at any depth. People mean the real
     * /src too, so a restriction covers both readings.
     */
    bool restricts =
        of_paths && !streq(action, "allow") && word_index(WORDS("", ")", "*)", "**)"), path) < 0;
    bool rooted = path[0] == '/' && path[1] != '/';
    bool bare = !strchr("~/", *path) && (slash == NULL || streq(slash, "/)"));
    if (!restricts || !bare)
        reading_emit(reading, rule, WORDS("permission", action), text, NULL);
    if (restricts && (rooted || bare)) {
        AUTO_FREE char *other = xasprintf("%s(%s%s", tool, rooted ? "." : "**/", path);
        reading_emit(reading, rule, WORDS("permission", action), other, NULL);
    }
}
