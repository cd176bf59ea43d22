/* Flattens a server's definition. Its variables are left for the supervisor to expand. */
#include "worker/parse/mcp.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "worker/parse/value.h"

#define NAME_LIMIT 64
#define SERVER_LIMIT 100
#define SECONDS "0.001 31536000"
#define LENIENT SETTING_COSMETIC

/* Of two servers with one name, the higher counts. */
enum rank { RANK_PLUGIN, RANK_STANDARD, RANK_CURSOR, RANK_CLAUDE, RANK_KIGI, RANK_EDITOR };

struct server {
    struct reading *reading;
    enum rank rank;
    bool for_workspace; /* though in a file of the user's */
    struct strv detail;
    bool faulty;
};

/* A field with a joint is a table: each of its names is joined by that to its value. */
static const struct server_field {
    struct setting setting;
    const char *aliases, *detail, *joint;
} fields[] = {
    { { "command", TYPE_LINE, LENIENT, NULL, "the server's program" } },
    { { "url", TYPE_LINE, LENIENT, NULL, "the server's address" }, "serverUrl httpUrl" },
    { { "type", TYPE_CHOICE, LENIENT, "stdio http sse streamable-http=http", "the transport" },
        "transport" },
    { { "args", TYPE_TEXT, LENIENT, NULL, "an argument" }, NULL, "arg" },
    { { "env", TYPE_TEXT, LENIENT, NULL, "a variable" }, NULL, "env", "=" },
    { { "headers", TYPE_LINE, LENIENT, NULL, "a header" }, NULL, "header", ": " },
    { { "cwd", TYPE_LINE, LENIENT, NULL, "where it starts" } },
    { { "enabled", TYPE_FLAG, LENIENT, NULL, "whether it starts" } },
    { { "disabled", TYPE_FLAG, LENIENT, NULL, "whether it is left out" } },
    { { "allow_http", TYPE_FLAG, LENIENT, NULL, "whether a token may travel unencrypted" } },
    { { "startup_timeout_sec", TYPE_NUMBER, LENIENT, SECONDS, "seconds to start" } },
    { { "tool_timeout_sec", TYPE_NUMBER, LENIENT, SECONDS, "seconds for a call" } },
    { { "tool_timeouts", TYPE_NUMBER, LENIENT, SECONDS, "seconds for a call" }, NULL,
        "tool_timeouts", "=" },
    { { "read_only", TYPE_LIST, LENIENT, NULL, "more paths to read" } },
    { { "read_write", TYPE_LIST, LENIENT, NULL, "more paths to write" } },
    { { "allowed_hosts", TYPE_LIST, LENIENT, NULL, "hosts to reach" } },
    { { 0 } },
}, oauth_fields[] = {
    { { "client_id", TYPE_LINE, LENIENT, NULL, "kigi's id" }, NULL, "oidc.client_id" },
    { { "client_secret", TYPE_LINE, LENIENT, NULL, "its secret" }, NULL, "oidc.client_secret" },
    { { "client_metadata_url", TYPE_URL, LENIENT, NULL, "a document that describes kigi" }, NULL,
        "oidc.client_metadata_url" },
    { { "scopes", TYPE_NAMES, LENIENT, NULL, "the scopes to ask for" }, NULL, "oidc.scopes" },
    { { "callback_port", TYPE_INTEGER, LENIENT, "1 65535", "the port of the redirect" }, NULL,
        "oidc.callback_port" },
    { { 0 } },
};

/* Other agents' placeholders, as variables that the supervisor knows. */
static const char *const placeholders[][2] = {
    { "${env:", "${" },
    { "${workspaceFolder}", "${KIGI_WORKSPACE}" },
    { "${CLAUDE_PROJECT_DIR}", "${KIGI_WORKSPACE}" },
    { "${userHome}", "${HOME}" },
    { "${pathSeparator}", "/" },
    { "${/}", "/" },
    { "{{session_id}}", "${KIGI_SESSION_ID}" },
};

#define COMPLAIN(server, at, ...) \
    ((server)->faulty = !reading_complain((server)->reading, at, false, __VA_ARGS__))

static void add_detail(
    struct server *server, const char *name, struct buf *start, const char *text) {
    while (*text) {
        size_t i = 0;
        while (i < NITEMS(placeholders) && !has_prefix(text, placeholders[i][0]))
            i++;
        if (i < NITEMS(placeholders))
            buf_puts(start, placeholders[i][1]);
        else
            buf_putc(start, *text);
        text += i < NITEMS(placeholders) ? strlen(placeholders[i][0]) : 1;
    }
    pairs_add(&server->detail, name, buf_text(start));
}

/* member is the name that goes before the value, or NULL. */
static void add_value(struct server *server, const struct server_field *field, const char *member,
    const struct node *node) {
    AUTO_STRV struct strv texts = { 0 };
    bool wants_text = field->setting.type == TYPE_TEXT || field->setting.type == TYPE_LINE;
    if (wants_text && field->detail && node->type == NODE_NUMBER)
        strv_adopt(&texts, xasprintf("%.15g", node->number));
    else if (wants_text && field->detail && node->type == NODE_FLAG)
        strv_add(&texts, node->number != 0 ? "true" : "false");
    else if (!value_check(server->reading, &field->setting, field->setting.key, node, &texts))
        server->faulty = true;
    STRV_EACH (text, &texts) {
        AUTO_BUF struct buf start = { 0 };
        if (member)
            buf_printf(&start, "%s%s", member, field->joint);
        if (*text || field->setting.type == TYPE_TEXT || member)
            add_detail(server, field->detail ? field->detail : field->setting.key, &start, text);
    }
}

/* An editor lists the members as { name, value }. */
static void add_members(
    struct server *server, const struct server_field *field, const struct node *map) {
    bool listed = map->type == NODE_ARRAY;
    if (!listed && map->type != NODE_TABLE)
        COMPLAIN(server, map, "\"%s\" must be a table of names and values", map->key);
    for (const struct node *item = map->first; item; item = item->next) {
        const struct node *name = node_get(item, "name"), *value = node_get(item, "value");
        const char *member = !listed ? item->key : name && value ? name->text : NULL;
        if (member == NULL || *member == '\0' ||
            strpbrk(member, *field->joint == '=' ? "=\r\n" : ": \t\r\n"))
            COMPLAIN(server, item, "a name in \"%s\" is missing or malformed", map->key);
        else
            add_value(server, field, member, listed ? value : item);
    }
}

static void add_field(
    struct server *server, const struct server_field *table, const struct node *node) {
    const struct server_field *field = table, *near = NULL;
    for (; field->setting.key; field++) {
        AUTO_FREE char *alias = word_choose(field->aliases ? field->aliases : "", node->key, NULL);
        if (alias || word_distance(node->key, field->setting.key) == 0)
            break;
        near = word_is_near(node->key, field->setting.key) ? field : near;
    }
    if (field->setting.key == NULL) {
        /* Other agents' files have keys of their own. */
        if (near || server->rank == RANK_KIGI)
            reading_complain(server->reading, node, false,
                "unknown key \"%s\" of an MCP server%s%s%s; it is ignored", node->key,
                near ? " (did you mean \"" : "", near ? near->setting.key : "", near ? "\"?)" : "");
    } else if (field->joint) {
        add_members(server, field, node);
    } else if (!streq(field->detail, "arg")) {
        add_value(server, field, NULL, node);
    } else if (node->type != NODE_ARRAY) {
        COMPLAIN(server, node, "\"args\" must be a list such as [\"-y\", \"package\"]");
    } else {
        for (const struct node *item = node->first; item; item = item->next)
            add_value(server, field, NULL, item);
    }
}

static bool looks_secret(const char *word) {
    return fnmatch("*@(key|token|secret|pass|auth|://*@)*", word, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The command line or address for a listing, less whatever may be a credential. */
static char *shown_form(const struct strv *detail, const char *target, bool remote) {
    struct buf out = { 0 };
    if (remote) {
        const char *host = strstr(target, "://") ? strstr(target, "://") + 3 : target;
        const char *path = host + strcspn(host, "/?#");
        bool plain = strlen(path) <= 16 && !strchr(path, '?');
        return xasprintf("%.*s%s", (int)(path - target), target, plain ? path : "/…");
    }
    buf_puts(&out, target);
    bool follows_secret_flag = false;
    PAIRS_EACH (name, word, detail) {
        if (!streq(name, "arg"))
            continue;
        bool is_flag = word[0] == '-' && !strchr(word, '=');
        bool hidden = !is_flag &&
            (follows_secret_flag || strchr(word, '?') ||
                (strpbrk(word, "=:") && looks_secret(word)));
        buf_printf(&out, " %s", hidden ? "…" : word);
        follows_secret_flag = is_flag && looks_secret(word);
    }
    return buf_take(&out);
}

bool mcp_name_is_valid(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_", *at))
            return false;
    return *name && strlen(name) <= NAME_LIMIT && !strstr(name, "__") && !has_suffix(name, "_");
}

/* Other agents allow names such as "Figma Desktop". */
static char *valid_name(const char *written) {
    struct buf name = { 0 };
    if (mcp_name_is_valid(written))
        return xstrdup(written);
    for (bool gap = false; *written && name.len < NAME_LIMIT - 1; written++) {
        bool plain = isalnum((unsigned char)*written) || *written == '-';
        if (plain)
            buf_printf(&name, "%s%c", gap && name.len ? "_" : "", *written);
        gap = !plain;
    }
    return buf_take(&name);
}

static void check_target(struct server *server, const struct node *node, const char *name) {
    const char *url = pairs_get(&server->detail, "url"), *type = pairs_get(&server->detail, "type");
    const char *host = url && strstr(url, "://") ? strstr(url, "://") + 3 : "";
    if (!url == !pairs_get(&server->detail, "command"))
        COMPLAIN(server, node, "the MCP server \"%s\" needs either \"command\" or \"url\"", name);
    else if (type && streq(type, "stdio") == (url != NULL))
        COMPLAIN(server, node, "the MCP server \"%s\" is of type %s, so it needs \"%s\"", name,
            type, url ? "command" : "url");
    else if (url && !has_prefix(url, "${") &&
        (fnmatch("http?(s)://?*", url, FNM_EXTMATCH | FNM_CASEFOLD) != 0 ||
            memchr(host, '@', strcspn(host, "/?#"))))
        COMPLAIN(server, node,
            "the url of \"%s\" must start with https:// or http://, and hold no password", name);
}

static void send_server(const struct server *server, const struct node *node, const char *name) {
    const struct strv *all = &server->detail;
    const char *url = pairs_get(all, "url"), *target = url ? url : pairs_text(all, "command");
    AUTO_FREE char *shown = shown_form(all, target, url != NULL);
    AUTO_STRV struct strv detail = { 0 };
    bool off =
        streq(pairs_get(all, "enabled"), "false") || streq(pairs_get(all, "disabled"), "true");
    pairs_add(&detail, "type",
        streq(pairs_get(all, "type"), "sse") ? "sse"
            : url                            ? "http"
                                             : "stdio");
    pairs_add(&detail, "enabled", off ? "false" : NULL);
    PAIRS_EACH (field, value, all) {
        if (word_index(WORDS("command", "url", "type", "enabled", "disabled"), field) < 0)
            pairs_add(&detail, field, value);
        if (streq(field, "header") && strncasecmp(value, "authorization:", 14) == 0)
            pairs_set(&detail, "oauth", "false");
    }
    pairs_add(&detail, "cwd", server->for_workspace && !url ? "." : NULL);
    pairs_add(&detail, "directory", server->for_workspace ? "." : NULL);
    pairs_add_num(&detail, "rank", server->rank);
    pairs_add(&detail, "shown", shown);
    reading_emit(server->reading, node, WORDS("mcp_servers", name), target, &detail);
}

static void read_server(struct server server, const struct node *node, const char *written) {
    AUTO_FREE char *name = valid_name(written);
    if (*name == '\0' || (server.rank == RANK_KIGI && !streq(name, written)))
        COMPLAIN(&server, node,
            "\"%s\" cannot name an MCP server: use letters, digits, - and single _", written);
    for (const struct node *member = node->first; member; member = member->next) {
        if (streq(member->key, "oauth") || streq(member->key, "auth"))
            for (const struct node *item = member->first; item; item = item->next)
                add_field(&server, oauth_fields, item);
        else if (server.rank != RANK_EDITOR || !streq(member->key, "name"))
            add_field(&server, fields, member);
    }
    if (!server.faulty)
        check_target(&server, node, name);
    if (!server.faulty)
        send_server(&server, node, name);
    strv_free(&server.detail);
}

static void read_servers(struct server server, const struct node *table) {
    int count = 0;
    if (table && table->type != NODE_TABLE && table->type != NODE_ARRAY)
        COMPLAIN(&server, table, "\"%s\" must hold a table for each server", table->key);
    for (const struct node *node = table ? table->first : NULL; node; node = node->next) {
        const struct node *name = table->type == NODE_ARRAY ? node_get(node, "name") : NULL;
        if (++count > SERVER_LIMIT) {
            COMPLAIN(&server, node, "MCP servers past the first %d are ignored", SERVER_LIMIT);
            return;
        }
        read_server(server, node, name && name->text ? name->text : node->key);
    }
}

void mcp_read_table(struct reading *reading, const struct node *table) {
    read_servers((struct server){ reading, RANK_KIGI }, table);
}

void mcp_read_plugin(struct reading *reading, const struct node *table) {
    read_servers((struct server){ reading, RANK_PLUGIN }, table);
}

/* Claude's lists bind only the servers that Claude would run. A plugin's is plugin:PLUGIN:NAME. */
void mcp_read_disabled(struct reading *reading, const struct node *settings) {
    for (const struct node *list = settings->first; list; list = list->next) {
        bool of_any = streq(list->key, "disabledMcpServers");
        if (!of_any && !streq(list->key, "disabledMcpjsonServers"))
            continue;
        for (const struct node *item = list->first; item; item = item->next) {
            const char *written = item->text ? item->text : "";
            bool of_plugin = has_prefix(written, "plugin:");
            AUTO_FREE char *name = valid_name(of_plugin ? strrchr(written, ':') + 1 : written);
            AUTO_STRV struct strv ranks = { 0 };
            pairs_add_num(&ranks, "rank", of_plugin ? RANK_PLUGIN : RANK_STANDARD);
            if (of_any && !of_plugin)
                pairs_add_num(&ranks, "rank", RANK_CLAUDE);
            reading_emit(reading, item, WORDS("mcp", "disabled"), name, &ranks);
        }
    }
}

static bool is_bare_map(const struct node *root) {
    return node_get(root->first, "command") || node_get(root->first, "url");
}

void mcp_read(struct reading *reading, const struct node *root) {
    const char *file = reading->file;
    const struct node *table = node_get(root, "mcpServers"), *projects = node_get(root, "projects");
    struct server server = { reading,
        file[0] != '/'                              ? RANK_EDITOR
            : has_suffix(file, "/.claude.json")     ? RANK_CLAUDE
            : has_suffix(file, "/.cursor/mcp.json") ? RANK_CURSOR
                                                    : RANK_STANDARD };
    if (has_suffix(file, ".toml")) {
        mcp_read_table(reading, node_get(root, "mcp_servers"));
        return;
    }
    table = table ? table : node_get(root, "servers");
    read_servers(server, table || !is_bare_map(root) ? table : root);
    /* Of these, mcp_load_file() has kept only the workspace's. */
    server.for_workspace = true;
    if (server.rank == RANK_CLAUDE && projects)
        for (const struct node *project = projects->first; project; project = project->next) {
            read_servers(server, node_get(project, "mcpServers"));
            mcp_read_disabled(reading, project);
        }
}
