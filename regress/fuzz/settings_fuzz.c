/* kigi-parse, through its own table of messages: every format of settings, and the TOML editor. */
#include "lib/confine.h"
#include "lib/role.h"
#include "regress/fuzz/driver.h"
#include "worker/parse/node.h"

int fuzzed_main(void);

static const struct route *routes;
static struct {
    struct strv entries;
    struct buf edited;
    char *error;
} answer;

/* The program's start only reveals its table, and what it sends is kept. */
void role_start(const char *program, int death_signal) {
}

void confine(const struct confinement *allowed) {
}

struct chan *chan_new(int fd, const struct peer *peer, void *context, struct event_base *base) {
    routes = peer->routes;
    return NULL;
}

bool chan_wait(struct chan *chan, int timeout_ms) {
    return false;
}

void chan_send_fields(struct chan *chan, enum msg_type type, const struct field *fields) {
    REQUIRE(answer.error == NULL);
    if (type == PARSE_ENTRY) {
        REQUIRE(fields[0].words[0] != NULL);
        strv_add_all(&answer.entries, fields[0].words);
        strv_add(&answer.entries, fields[1].bytes.data ? fields[1].bytes.data : "");
    } else if (type == PARSE_EDITED) {
        buf_add(&answer.edited, fields[0].bytes.data, fields[0].bytes.len);
    } else {
        const char *text = fields[0].bytes.data ? fields[0].bytes.data : "";
        REQUIRE(is_harmless(text, strlen(text)));
        answer.error = type == PARSE_DONE ? xstrdup(text) : NULL;
    }
}

/* Returns whether it succeeded. */
static bool ask(enum msg_type type, const struct field *fields) {
    AUTO_BUF struct buf frame = { 0 };
    struct msg msg;
    if (routes == NULL)
        fuzzed_main();
    frame_encode(&frame, NULL, type, fields);
    strv_free(&answer.entries);
    buf_free(&answer.edited);
    xreplace(&answer.error, NULL);
    REQUIRE(frame_decode(
        (struct bytes){ frame.data + FRAME_HEADER, frame.len - FRAME_HEADER }, NULL, &msg));
    const struct route *route = routes;
    while (route->type != type)
        route++;
    bool handled = route->handle(NULL, &msg);
    msg_free(&msg);
    REQUIRE(!handled || answer.error);
    return handled && *answer.error == '\0';
}

static bool parse(const char *format, const char *file, const struct buf *text) {
    return ask(SUP_PARSE, (struct field[]){ TEXT(format), TEXT(file), BUF(text), { 0 } });
}

/* With CRLF and a byte order mark, a file gives the same settings. */
static void fuzz_settings(struct bytes input) {
    const char *format = take_text(&input, ' ');
    const char *file = take_byte(&input) == 'p' ? "plugin:p" : "file";
    const struct buf *text = take_rest(&input);
    if (!parse(format, file, text) || strpbrk(text->data, "\r\xef") || answer.entries.len == 0 ||
        *text->data == '{')
        return;
    AUTO_STRV struct strv entries = answer.entries;
    AUTO_BUF struct buf windows = { 0 };
    answer.entries = (struct strv){ 0 };
    buf_puts(&windows, "\xef\xbb\xbf");
    for (const char *at = text->data; *at; at++)
        buf_add(&windows, *at == '\n' ? "\r\n" : at, *at == '\n' ? 2 : 1);
    REQUIRE(parse(format, file, &windows));
    /* A raw line end within a JSON string is part of it. */
    REQUIRE(is_same_list(&entries, &answer.entries) || streq(format, "claude") ||
        streq(format, "hooks"));
}

/* Appends each value with its path, but for those at or below the key. */
static void list_others(
    const struct node *table, const char *path, const char *const *key, struct strv *out) {
    for (const struct node *node = table->first; node; node = node->next) {
        const char *const *rest = key && streq(*key, node->key) ? key + 1 : NULL;
        AUTO_FREE char *name = xasprintf("%s/%s", path, node->key);
        if (rest && *rest == NULL)
            continue;
        list_others(node, name, rest, out);
        if (node->type != NODE_TABLE)
            strv_adopt(out, xasprintf("%s=%s%g", name, node->text ? node->text : "", node->number));
    }
}

static void list_rest(const struct buf *text, const struct strv *key, struct strv *out) {
    AUTO_NODE struct node *root =
        node_from_toml(buf_text(text), text->len, &(struct syntax_fault){ 0 });
    REQUIRE(root != NULL);
    list_others(root, "", strv_items(key), out);
    strv_sort(out);
}

static bool edit(const struct buf *text, const struct strv *key, const struct strv *values) {
    return ask(SUP_EDIT_SETTING,
        (struct field[]){ TEXT("file"), BUF(text), LIST(key), LIST(values), { 0 } });
}

/* An edit changes no other setting, and a second one changes nothing. */
static void fuzz_edit(struct bytes input) {
    AUTO_STRV struct strv key = { 0 }, values = { 0 }, before = { 0 }, after = { 0 };
    strv_split(&key, take_text(&input, '='), "/");
    strv_split(&values, take_text(&input, '\n'), ",");
    const struct buf *text = take_rest(&input);
    if (key.len < 2 || !edit(text, &key, &values))
        return;
    AUTO_BUF struct buf edited = answer.edited;
    answer.edited = (struct buf){ 0 };
    list_rest(text, &key, &before);
    list_rest(&edited, &key, &after);
    REQUIRE(is_same_list(&before, &after));
    REQUIRE(edit(&edited, &key, &values) && is_same(&edited, &answer.edited));
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_settings, {
        SEED("config -[model.a]\nbase_url = 'HTTP://a.test/v1'\ntemperature = 0.5\n"
            "extra_headers = { \"X-Key\" = \"v\" }\n[ui]\nyolo = true\n[sandbox]\nprofil = \"strict\"\n"),
        SEED("project -[permission]\ndeny = [\"Read(x)\"]\nrules = [{ action = \"ask\", tool = \"bash\","
            " pattern = \"\"\"rm\n*\"\"\" }]\n[mcp_servers.s]\ncommand = \"x\"\nargs = [\"y\"]\n"),
        SEED("sandbox -[profiles.p]\nread_write = [\"~/a\"]\n"),
        SEED("requirements -[ui]\nyolo = false\n[sandbox]\nprofile = \"strict\"\n"),
        SEED("persona -instructions = \"i\"\n[[inputs]]\nname = \"n\"\nrequired = true\n"),
        SEED("pager -[scrollback.layout]\nouter_vpad = 1\n") } },
    { fuzz_settings, {
        SEED("claude -{\"permissions\":{\"deny\":[\"Read(/a)\",\"Edit(b)\"],\"defaultMode\":\"plan\"},"
            "\"enabledPlugins\":{\"a@b\":true},\"env\":{\"A\":null}}"),
        SEED("hooks -{\"hooks\":{\"PreToolUse\":[{\"matcher\":\"Bash\",\"hooks\":[{\"type\":\"command\","
            "\"command\":\"x\",\"timeout\":5,\"env\":{\"A\":\"b\"}},{\"type\":\"http\",\"url\":\"https://a.test\"}]}]}}"),
        SEED("hooks p{\"name\":\"n\",\"mcpServers\":{\"s\":{\"url\":\"https://a.test\",\"headers\":{\"A\":\"b\"}}},"
            "\"lspServers\":{\"c\":{\"command\":\"x\",\"args\":[\"y\"],\"extensionToLanguage\":{\".c\":\"c\"}}}}") } },
    { fuzz_edit, { SEED("ui/theme=dark\n# c\n[ui] # d\nvim_mode = true\n[models]\ndefault = 'é'\n"),
        SEED("permission/allow=a,b\n\xef\xbb\xbfpermission = { deny = [ \"é\" ] }\r\n"),
        SEED("models/default=\nui.theme = 'x'\nmodels.default = \"\"\"a\nb\"\"\" # c\n[a.b]\n[[c]]"),
        SEED("model/a.b/temperature=0.5\n[model.\"a.b\".extra_headers]\nx = 'y'\n[model.c]\ntemperature = 1") } },
    { 0 },
};
