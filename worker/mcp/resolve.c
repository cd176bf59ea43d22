#include "worker/mcp/resolve.h"

#include <fnmatch.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/mcp/client.h"
#include "worker/mcp/local.h"
#include "worker/mcp/secret.h"

#define SERVER_PREFIX "mcp_servers."
#define STARTUP_MS 30000
#define CALL_MS 6000000
#define OUTPUT_LIMIT 20000

#define ENTRY_EACH(each) \
    for (const struct strv *each = order.settings; each < order.settings + order.count; each++)

/* As enum origin of the supervisor. */
enum { REQUIRED = 1, OF_PROJECT = 8, UNTRUSTED = 16, ORIGINS = 32 };

enum operand { TAKES_NONE, MAY_TAKE_NAME, TAKES_NAME, TAKES_WORDS };

/* The supervisor has carried out add, remove and reload, and says renew when cells have changed. */
static const struct verb {
    const char *name;
    enum operand operand;
    bool in_session_only;
    bool restarts;
    const char *mark, *value; /* a pair for the servers that it concerns */
} verbs[] = {
    { "list" },
    { "add", TAKES_WORDS },
    { "remove", TAKES_WORDS },
    { "doctor", MAY_TAKE_NAME, false, true },
    { "login", TAKES_NAME, false, true, "consent", "yes" },
    { "logout", TAKES_NAME, false, true, "sign_out", "true" },
    { "reload", TAKES_NONE, true },
    { "renew", TAKES_NONE, true },
    { "restart", TAKES_NAME, true, true },
    { "enable", TAKES_NAME, true, false, "toggled", "enable" },
    { "disable", TAKES_NAME, true, false, "toggled", "disable" },
    { 0 },
};

static struct {
    const struct verb *verb;
    const char *subject; /* the server that the verb names, or NULL */
    struct strv *settings;
    size_t count;
    struct strv variables;
    const struct strv *known;
    bool in_session;
} order;

static int64_t origin_of(const struct strv *setting) {
    return pairs_num(setting, "origin", UNTRUSTED);
}

static const char *server_of(const struct strv *setting) {
    const char *name = pairs_text(setting, "setting");
    return has_prefix(name, SERVER_PREFIX) ? name + strlen(SERVER_PREFIX) : NULL;
}

/* The last value of that name from the requirements, or else from the other trusted files. */
static const char *configured(const char *name, bool required) {
    const char *value = NULL;
    ENTRY_EACH (each)
        if (streq(pairs_get(each, "setting"), name) && origin_of(each) != UNTRUSTED &&
            (origin_of(each) == REQUIRED) == required)
            value = pairs_get(each, "value");
    return value;
}

static int64_t weight(const struct strv *setting) {
    return origin_of(setting) == UNTRUSTED
        ? 0
        : pairs_num(setting, "rank", 0) * ORIGINS + origin_of(setting);
}

static const struct strv *definition_of(const char *name) {
    const struct strv *best = NULL;
    ENTRY_EACH (each)
        if (streq(server_of(each), name) && (best == NULL || weight(each) >= weight(best)))
            best = each;
    return best;
}

/* What the supervisor has kept of a server from the last time. */
static const char *recall(const char *server, const char *field) {
    bool concerned = false;
    PAIRS_EACH (name, value, order.known) {
        concerned = streq(name, "name") ? streq(value, server) : concerned;
        if (concerned && streq(name, field))
            return value;
    }
    return NULL;
}

/* Adds text with each ${NAME} and ${NAME:-default} replaced. Keeps the first fault. */
static void add_expanded(struct strv *server, const char *field, const char *text, char **fault) {
    AUTO_BUF struct buf out = { 0 };
    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
         text = end + 1) {
        AUTO_FREE char *name = xstrndup(start + 2, strcspn(start + 2, ":}"));
        const char *rest = start + 2 + strlen(name), *value = pairs_get(&order.variables, name);
        buf_add(&out, text, (size_t)(start - text));
        if (is_empty(value) && has_prefix(rest, ":-"))
            buf_add(&out, rest + 2, (size_t)(end - rest - 2));
        else if (value)
            buf_puts(&out, value);
        else if (*fault == NULL)
            fail(fault,
                "it needs ${%s}, which is not set, or holds a key that kigi gives to no server",
                name);
        secret_note_value(server, name, value ? value : "");
    }
    buf_puts(&out, text);
    pairs_add(server, field, buf_text(&out));
}

static bool covers_url(const char *entry, const char *url) {
    return has_prefix(url, entry) && strchr("/?", url[strlen(entry) - has_suffix(entry, "/")]) &&
        !strstr(url, "/..") && !strcasestr(url, "%2e");
}

/* Word by word, since the one argument "-y good" would let the next be the package. */
static bool covers_command(const char *entry, const struct strv *server) {
    AUTO_STRV struct strv words = { 0 };
    size_t at = 0;
    strv_split(&words, entry, " ");
    PAIRS_EACH (name, value, server)
        if ((streq(name, "command") || streq(name, "arg")) && at < words.len &&
            !streq(value, words.item[at++]))
            return false;
    return at > 0 && at == words.len;
}

/* An entry allows a URL and those below it, or a command line and those with more arguments. */
static bool is_allowed(const struct strv *server) {
    const char *url = pairs_get(server, "mcp_url");
    ENTRY_EACH (each) {
        const char *entry = pairs_text(each, "value");
        if (streq(pairs_get(each, "setting"), "mcp.allowed_servers") &&
            origin_of(each) == REQUIRED && *entry &&
            (url ? covers_url(entry, url) : covers_command(entry, server)))
            return true;
    }
    return configured("mcp.allowed_servers", true) == NULL;
}

/* The first of the texts that is a positive number, times its scale. */
static int64_t first_number(
    const char *const texts[], const double scales[], size_t count, int64_t fallback) {
    for (size_t i = 0; i < count; i++) {
        double number = texts[i] ? strtod(texts[i], NULL) * scales[i] : 0;
        if (number >= 1 && number < 1e12)
            return (int64_t)number;
    }
    return fallback;
}

static int64_t milliseconds(const char *seconds) {
    return first_number(&seconds, (double[]){ 1000 }, 1, CALL_MS);
}

static void add_limits(struct strv *server, const struct strv *definition) {
    const struct strv *variables = &order.variables;
    const char *startup[] = { pairs_get(definition, "startup_timeout_sec"),
        pairs_get(variables, "KIGI_MCP_STARTUP_TIMEOUT_SECS"),
        pairs_get(variables, "MCP_TIMEOUT") };
    const char *output[] = { configured("mcp.max_output_bytes", true),
        pairs_get(variables, "KIGI_MAX_MCP_OUTPUT_BYTES"),
        pairs_get(variables, "MAX_MCP_OUTPUT_BYTES"), configured("mcp.max_output_bytes", false) };
    pairs_add_num(server, "client.startup_ms",
        first_number(startup, (double[]){ 1000, 1000, 1 }, NITEMS(startup), STARTUP_MS));
    pairs_add_num(server, "client.output_limit",
        first_number(output, (double[]){ 1, 1, 1, 1 }, NITEMS(output), OUTPUT_LIMIT));
    pairs_add_num(
        server, "client.call_ms", milliseconds(pairs_get(definition, "tool_timeout_sec")));
    PAIRS_EACH (name, entry, definition) {
        if (!streq(name, "tool_timeouts") || !strchr(entry, '='))
            continue;
        AUTO_FREE char *field = xasprintf("client.call_ms.%.*s", (int)strcspn(entry, "="), entry);
        pairs_add_num(server, field, milliseconds(strchr(entry, '=') + 1));
    }
}

static void add_address(struct strv *server, char **fault) {
    const char *url = pairs_text(server, "mcp_url");
    AUTO_FREE char *bare = xstrndup(url, strcspn(url, "?#")), *origin = xasprintf("mcp %s", bare);
    if (*fault == NULL && fnmatch("http?(s)://?*", url, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        fail(fault, "its url must start with https:// or http://");
    strv_add_all(server, WORDS("origin", origin, "oidc.server", bare, "outward", "true"));
    pairs_add(server, "ca_file", configured("endpoints.ca_file", false));
}

/* Returns why it cannot run, or NULL. */
static char *expand(struct strv *server, const struct strv *definition) {
    char *fault = NULL;
    bool local = streq(pairs_get(definition, "type"), "stdio");
    bool of_project = origin_of(definition) == OF_PROJECT;
    add_expanded(server, local ? "command" : "mcp_url", pairs_text(definition, "value"), &fault);
    /* Tools can change what a project's server runs, so it gets no paths that they lack. */
    const char *fields = !local ? "@(header|allow_http|oidc.*)"
        : of_project            ? "@(arg|env|cwd|allowed_hosts)"
                                : "@(arg|env|cwd|allowed_hosts|read_only|read_write)";
    PAIRS_EACH (name, value, definition)
        if (fnmatch(fields, name, FNM_EXTMATCH) == 0)
            add_expanded(server, name, value, &fault);
    if (local) {
        /* A project's server must not fill the cache of one of yours that has its name. */
        AUTO_FREE char *cache =
            xasprintf("%s%s", of_project ? "project " : "", server_of(definition));
        pairs_add(server, "own_cache", cache);
        local_complete(server, of_project, pairs_text(order.known, "workspace"),
            pairs_text(&order.variables, "HOME"));
    } else {
        add_address(server, &fault);
    }
    add_limits(server, definition);
    pairs_add(server, "client.oauth", pairs_get(definition, "oauth"));
    pairs_add(server, "client.brief", order.in_session ? NULL : "true");
    if (fault == NULL && !is_allowed(server))
        fail(&fault,
            "the administrator does not allow it (allowed_servers in /etc/kigi/requirements.toml)");
    return fault;
}

static bool is_disabled(const struct strv *definition) {
    ENTRY_EACH (each)
        if (streq(pairs_get(each, "setting"), "mcp.disabled") &&
            streq(pairs_get(each, "value"), server_of(definition)))
            PAIRS_EACH (name, rank, each)
                if (streq(name, "rank") && streq(rank, pairs_get(definition, "rank")))
                    return true;
    return pairs_get(definition, "enabled") != NULL;
}

static void describe(struct strv *server, const struct strv *definition, const char *toggled) {
    bool trusted = origin_of(definition) != UNTRUSTED;
    bool off = toggled ? streq(toggled, "disable") : is_disabled(definition);
    bool runs = order.in_session || (order.verb->restarts && !streq(order.verb->name, "logout"));
    strv_add_all(server,
        WORDS("scope", origin_of(definition) >= OF_PROJECT ? "project" : "user", "type",
            pairs_text(definition, "type"), "shown", pairs_text(definition, "shown"), "source",
            pairs_text(definition, "source")));
    AUTO_FREE char *fault = trusted ? expand(server, definition) : NULL;
    pairs_add(server, "state",
        !trusted    ? "untrusted"
            : off   ? "disabled"
            : fault ? "failed"
            : runs  ? "starting"
                    : "enabled");
    pairs_add(server, "detail", off ? NULL : fault);
}

static void resolve_server(const char *name) {
    const struct verb *verb = order.verb;
    const struct strv *definition = definition_of(name);
    bool concerned = order.subject == NULL || streq(order.subject, name);
    AUTO_FREE char *setting = xasprintf("mcp.toggled.%s", name);
    const char *toggled =
        concerned && streq(verb->mark, "toggled") ? verb->value : configured(setting, false);
    AUTO_STRV struct strv server = { 0 };
    char digest[HASH_TEXT_SIZE];
    pairs_add(&server, "name", name);
    if (definition)
        describe(&server, definition, toggled);
    else
        pairs_add(&server, "state", "removed");
    if (concerned && has_prefix(verb->name, "log") && !pairs_get(&server, "mcp_url"))
        fatal("%s is not a remote server that you have trusted, so it has no sign-in", name);

    AUTO_FREE char *whole = strv_join(&server, "\n");
    hash_text(whole, strlen(whole), digest);
    bool restarts = !streq(recall(name, "digest"), digest) || (concerned && verb->restarts) ||
        (streq(verb->name, "renew") && pairs_get(&server, "command"));
    bool checked = verb->restarts && !streq(verb->name, "logout") &&
        !streq(pairs_get(&server, "state"), "disabled");
    pairs_add(&server, "digest", digest);
    pairs_add(&server, "restart", restarts ? "true" : NULL);
    pairs_add(&server, "checked", checked ? "true" : NULL);
    if (concerned && verb->mark)
        pairs_set(&server, verb->mark, verb->value);
    if (order.in_session || (concerned && verb->operand != TAKES_WORDS))
        chan_send(client.supervisor, MCP_RESOLVED, TEXT(name), LIST(&server));
}

static void read_words(const struct strv *given) {
    static struct strv words;
    STRV_EACH (word, given)
        if (!streq(word, "--json"))
            strv_add(&words, word);
    for (order.verb = verbs; order.verb->name; order.verb++)
        if (streq(order.verb->name, words.len ? words.item[0] : "list"))
            break;
    enum operand operand = order.verb->operand;
    if (order.verb->name == NULL || (order.verb->in_session_only && !order.in_session) ||
        (operand != TAKES_WORDS && words.len > (operand == TAKES_NONE ? 1U : 2U)) ||
        (operand == TAKES_NAME && words.len < 2))
        fatal("use list, add, remove NAME, doctor [NAME], login NAME%s",
            order.in_session ? ", logout NAME, enable NAME, disable NAME, restart NAME or reload"
                             : " or logout NAME");
    order.subject = operand != TAKES_WORDS && words.len > 1 ? words.item[1] : NULL;
    if (order.subject && definition_of(order.subject) == NULL)
        fatal("there is no MCP server named \"%s\"", order.subject);
}

static void read_settings(const struct strv *flat) {
    order.settings = xcalloc(flat->len + 1, sizeof(*order.settings));
    PAIRS_EACH (name, value, flat) {
        order.count += streq(name, "setting");
        if (order.count > 0)
            pairs_add(&order.settings[order.count - 1], name, value);
    }
}

bool resolve_on_order(void *context, struct msg *msg) {
    AUTO_STRV struct strv names = { 0 };
    const struct strv *words = msg_list(msg);
    read_settings(msg_list(msg));
    const struct strv *environment = msg_list(msg);
    order.known = msg_list(msg);
    order.in_session = *pairs_text(order.known, "session") != '\0';
    strv_add_all(&order.variables,
        WORDS("KIGI_WORKSPACE", pairs_text(order.known, "workspace"), "KIGI_SESSION_ID",
            pairs_text(order.known, "session"), "PWD", pairs_text(order.known, "workspace")));
    STRV_EACH (entry, environment) {
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        pairs_add(&order.variables, name, strchr(entry, '=') ? strchr(entry, '=') + 1 : NULL);
    }
    read_words(words);

    for (size_t i = 0; i < order.count; i++)
        if (server_of(&order.settings[i]))
            strv_add_once(&names, server_of(&order.settings[i]));
    PAIRS_EACH (field, name, order.known)
        if (streq(field, "name"))
            strv_add_once(&names, name);
    strv_sort(&names);
    STRV_EACH (name, &names)
        resolve_server(name);
    chan_flush(client.supervisor);
    _exit(0);
}
