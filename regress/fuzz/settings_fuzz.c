/* kigi-parse, through its own table of messages: every format of settings, and the TOML editor. */
#include <fcntl.h>

#include "lib/confine.h"
#include "lib/json.h"
#include "lib/role.h"
#include "regress/fuzz/driver.h"
#include "worker/parse/mcp.h"

int fuzzed_main(void);

static const struct route *routes;
static struct {
    struct strv entries;
    struct buf edited;
    char *error;
    bool reads_file; /* else its messages may quote the person's own words */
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
        REQUIRE(!answer.reads_file || is_harmless(text, strlen(text)));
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
    answer.reads_file = type == SUP_PARSE;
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
    const char *file = take_text(&input, ' ');
    const struct buf *text = take_rest(&input);
    /* In JSON, a raw line end within a string is part of it. */
    if (!is_harmless(file, strlen(file)) || !parse(format, file, text) ||
        strpbrk(text->data, "\r\xef") ||
        word_index(WORDS("claude", "hooks", "mcp", "lsp"), format) >= 0)
        return;
    AUTO_STRV struct strv entries = answer.entries;
    AUTO_BUF struct buf windows = { 0 };
    answer.entries = (struct strv){ 0 };
    buf_puts(&windows, "\xef\xbb\xbf");
    for (const char *at = text->data; *at; at++)
        buf_add(&windows, *at == '\n' ? "\r\n" : at, *at == '\n' ? 2 : 1);
    REQUIRE(parse(format, file, &windows));
    REQUIRE(is_same_list(&entries, &answer.entries));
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
    if (key.len < 2 || strchr("+-", *key.item[0]) || streq(key.item[0], "mcp_servers") ||
        !edit(text, &key, &values))
        return;
    AUTO_BUF struct buf edited = answer.edited;
    answer.edited = (struct buf){ 0 };
    list_rest(text, &key, &before);
    list_rest(&edited, &key, &after);
    REQUIRE(is_same_list(&before, &after));
    REQUIRE(edit(&edited, &key, &values) && is_same(&edited, &answer.edited));
}

/* Adding a server, removing one, or changing a list leaves every other section as it was. */
static void fuzz_section_edit(struct bytes input) {
    static const char *const keys[][2] = { { "mcp_servers/user", "mcp_servers" },
        { "+/plugins/disabled", "plugins" }, { "-/plugins/disabled", "plugins" },
        { "import", NULL } };
    AUTO_STRV struct strv key = { 0 }, words = { 0 }, section = { 0 }, before = { 0 },
                          after = { 0 };
    const char *const *row = keys[take_byte(&input) % NITEMS(keys)];
    strv_split(&key, row[0], "/");
    strv_split(&words, take_text(&input, '\n'), ",");
    const struct buf *text = take_rest(&input);
    if (words.len == 0 || !edit(text, &key, &words) || !answer.edited.len || row[1] == NULL)
        return;
    strv_add(&section, row[1]);
    list_rest(text, &section, &before);
    list_rest(&answer.edited, &section, &after);
    REQUIRE(is_same_list(&before, &after));
}

/* Of ~/.claude.json, which may be huge, the servers are picked out without a parser. */
static void fuzz_skimming(struct bytes input) {
    AUTO_BUF struct buf kept = { 0 };
    struct reading reading = { FORMAT_MCP, "/.claude.json" };
    fuzz_write("claude", input);
    AUTO_CLOSE int fd = open("claude", O_RDONLY);
    xreplace(&answer.error, NULL);
    mcp_load_file(&reading, "/w", fd, &kept);
    AUTO_JSON cJSON *whole = json_parse(input.data, input.len, NULL),
                    *part = json_parse(buf_text(&kept), kept.len, NULL);
    REQUIRE(!cJSON_IsObject(whole) || kept.len == 0 || part != NULL);
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_settings, {
        SEED("config /f [model.a]\nbase_url = 'HTTP://a.test/v1'\ntemperature = 0.5\n"
            "extra_headers = { \"X-Key\" = \"v\" }\n[ui]\nyolo = true\n[sandbox]\nprofil = \"strict\"\n"),
        SEED("project /f [permission]\ndeny = [\"Read(x)\"]\nrules = [{ action = \"ask\", tool = \"bash\","
            " pattern = \"\"\"rm\n*\"\"\" }]\n[mcp_servers.s]\ncommand = \"x\"\nargs = [\"y\"]\n"),
        SEED("sandbox /f [profiles.p]\nread_write = [\"~/a\"]\n"),
        SEED("requirements /f [ui]\nyolo = false\n[sandbox]\nprofile = \"strict\"\n"),
        SEED("persona /f instructions = \"i\"\n[[inputs]]\nname = \"n\"\nrequired = true\n"),
        SEED("pager /f [scrollback.layout]\nouter_vpad = 1\n") } },
    { fuzz_settings, {
        SEED("claude /f {\"permissions\":{\"deny\":[\"Read(/a)\",\"Edit(b)\"],\"defaultMode\":\"plan\"},"
            "\"enabledPlugins\":{\"a@b\":true},\"env\":{\"A\":null}}"),
        SEED("hooks /f {\"hooks\":{\"PreToolUse\":[{\"matcher\":\"Bash\",\"hooks\":[{\"type\":\"command\","
            "\"command\":\"x\",\"timeout\":5,\"env\":{\"A\":\"b\"}},{\"type\":\"http\",\"url\":\"https://a.test\"}]}]}}"),
        SEED("hooks plugin:p {\"name\":\"n\",\"mcpServers\":{\"s\":{\"url\":\"https://a.test\",\"headers\":{\"A\":\"b\"}}},"
            "\"lspServers\":{\"c\":{\"command\":\"x\",\"args\":[\"y\"],\"extensionToLanguage\":{\".c\":\"c\"}}}}") } },
    { fuzz_edit, { SEED("ui/theme=dark\n# c\n[ui] # d\nvim_mode = true\n[models]\ndefault = 'é'\n"),
        SEED("permission/allow=a,b\n\xef\xbb\xbfpermission = { deny = [ \"é\" ] }\r\n"),
        SEED("models/default=\nui.theme = 'x'\nmodels.default = \"\"\"a\nb\"\"\" # c\n[a.b]\n[[c]]"),
        SEED("model/a.b/temperature=0.5\n[model.\"a.b\".extra_headers]\nx = 'y'\n[model.c]\ntemperature = 1") } },
    { fuzz_settings, {
        SEED("mcp /f {\"mcpServers\":{\"s\":{\"type\":\"http\",\"url\":\"https://a.test\",\"oauth\":{\"clientId\":\"c\"}},"
            "\"t\":{\"command\":\"x\",\"args\":[\"y\"],\"env\":{\"A\":\"${B}\"}}}}"),
        SEED("mcp editor [{\"name\":\"a b\",\"command\":\"x\",\"env\":[{\"name\":\"A\",\"value\":\"b\"}]}]"),
        SEED("lsp /f {\"c\":{\"command\":\"x\",\"extensionToLanguage\":{\".c\":\"c\"},\"settings\":{\"a\":[1]}}}") } },
    { fuzz_section_edit, { SEED("\0add,-e,A=b,s,--,x,y\n[ui]\ntheme = 'x'"),
        SEED("\0add,-t,http,-H,A: b,s,https://a.test\n[mcp_servers.t]\r\ncommand = 'x'\r\n"),
        SEED("\0remove,s\n[mcp_servers.s]\ncommand = 'x'\n[ui]\ntheme = 'x'\n[mcp_servers.s.env]\nA = 'b'\n[[c]]\nd = 1"),
        SEED("\1a\nui.theme = 'x'\n[plugins]\ndisabled = [\n'b', # c\n]"),
        SEED("\3setting,permission.deny,value,Read,setting,mcp_servers.s,value,x,type,stdio,env,A=b\n[ui]\nyolo = true") } },
    { fuzz_skimming, { SEED("{\"a\":[\"}\\\"\",{}],\"mcpServers\":{\"s\":{}},\"projects\":{\"/v\":{\"mcpServers\":{}},"
        "\"/w\":{\"b\":1,\"mcpServers\":{\"t\":{\"command\":\"x\"}}}}}") } },
    { 0 },
};
