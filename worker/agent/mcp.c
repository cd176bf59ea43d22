/* The catalog of the servers' tools, and searching it. */
#include "worker/agent/mcp.h"

#include <ctype.h>
#include <event2/event.h>
#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/command.h"
#include "worker/agent/mcp_server.h"
#include "worker/agent/reminder.h"
#include "worker/agent/toolbox.h"

/* By then the prompt is drawn and the first request is on its way. */
#define WAKE_USECS 100000
/* A search waits this long after the start for every server, and longer only if it finds nothing.
 */
#define GRACE_MS 2000
#define PATIENCE_MS 60000
#define USUAL_LIMIT 5
#define LARGEST_LIMIT 20
#define WORD_LIMIT 32
#define DESCRIBED_BYTES 24000
#define NAMED_BYTES 8000

struct match {
    const struct mcp_server *server;
    const cJSON *tool;
    int score;
    size_t place;
};

struct mcp_server *mcp_servers;
static int64_t woken_at;
static bool offered, answered;
static bool requested; /* mcp_describe() has run, as the last step before a request */

bool mcp_is_starting(const struct mcp_server *server) {
    return streq(server->state, "waiting") || streq(server->state, "starting");
}

bool mcp_is_wanted(const struct mcp_server *server) {
    return word_index(WORDS("disabled", "untrusted", "removed"), server->state) < 0;
}

/* Once offered, the tools stay, since a change of tools empties the provider's cache. */
bool mcp_is_configured(void) {
    return offered;
}

static void mcp_wake(void) {
    if (woken_at == 0 && !answered)
        chan_send(agent.supervisor, AGENT_WANTS_SERVERS);
    woken_at = woken_at ? woken_at : monotonic_ms();
}

const struct mcp_server *mcp_owner_of(const char *text) {
    MCP_EACH (server)
        if (mcp_is_wanted(server) && has_prefix(text, server->name) &&
            has_prefix(text + strlen(server->name), "__"))
            return server;
    return NULL;
}

bool mcp_await(const struct mcp_server *server) {
    for (mcp_wake(); server && mcp_is_starting(server) && !agent.cancelled;)
        agent_wait(-1);
    return !agent.cancelled;
}

/* In plan mode the decision rests on the server's list of tools. */
bool mcp_prepare_use(const cJSON *arguments) {
    return mcp_await(
        reminder_is_planning() ? mcp_owner_of(json_text(arguments, "tool_name")) : NULL);
}

static void wake_soon(void);

/* On a busy machine the first request may be late, and the servers must not overtake it. */
static void on_timer(evutil_socket_t fd, short what, void *unused) {
    if (agent.in_turn && !requested && woken_at == 0)
        wake_soon();
    else
        mcp_wake();
}

static void wake_soon(void) {
    event_base_once(agent.base, -1, EV_TIMEOUT, on_timer, NULL, &(struct timeval){ 0, WAKE_USECS });
}

bool mcp_on_server(void *context, struct msg *msg) {
    const struct strv *status = msg_list(msg);
    struct bytes catalog = msg_bytes(msg);
    struct mcp_server **link = &mcp_servers;
    bool waits = streq(pairs_get(status, "state"), "waiting");
    if (waits && mcp_servers == NULL && !pairs_get(&agent.setup, "subagent"))
        wake_soon();
    woken_at = waits && mcp_servers == NULL ? 0 : woken_at;
    answered |= !waits;
    while (*link && !streq((*link)->name, pairs_text(status, "name")))
        link = &(*link)->next;
    struct mcp_server *server = *link = *link ? *link : xcalloc(1, sizeof(*server));
    bool had_prompts = json_first(json_get(server->catalog, "prompts")) != NULL;
    xreplace(&server->name, pairs_text(status, "name"));
    xreplace(&server->state, pairs_text(status, "state"));
    xreplace(&server->detail, pairs_text(status, "detail"));
    cJSON_Delete(server->catalog);
    server->catalog = json_parse(catalog.data, catalog.len, NULL);
    offered |= mcp_is_wanted(server);
    if (had_prompts || json_first(json_get(server->catalog, "prompts")))
        command_announce();
    return true;
}

void mcp_describe(struct buf *out) {
    AUTO_STRV struct strv names = { 0 };
    requested = true;
    MCP_EACH (server)
        if (mcp_is_wanted(server))
            strv_add(&names, server->name);
    strv_sort(&names);
    AUTO_FREE char *listed = strv_join(&names, ", ");
    if (names.len > 0 && toolbox_is_allowed("search_tool"))
        buf_printf(out, "The user's MCP servers, whose tools search_tool finds: %s.", listed);
}

static void split_query(const char *query, struct strv *words) {
    while (*query && words->len < WORD_LIMIT) {
        size_t len = 0;
        while (isalnum((unsigned char)query[len]) || (query[len] & 0x80))
            len++;
        /* So that "issues" finds "issue". */
        if (len > 0)
            strv_adopt(words, xstrndup(query, len - (len > 3 && query[len - 1] == 's')));
        query += MAX(len, 1);
    }
}

/* Whether a word of text begins so, also within camelCase. */
static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if (at == text || !isalnum((unsigned char)at[-1]) || isupper((unsigned char)*at))
            return true;
    return false;
}

static int score_tool(
    const char *server, const cJSON *tool, const char *query, const struct strv *words) {
    const char *name = json_text(tool, "name");
    AUTO_FREE char *whole = xasprintf("%s__%s", server, name);
    int score =
        strcasecmp(query, whole) == 0 || strcasecmp(query, name) == 0 ? 1000 : words->len == 0;
    STRV_EACH (word, words) {
        /* Short words are mostly "a", "to" and "of". */
        int weight = strlen(word) > 2 ? 3 : 1;
        score += weight *
            (4 * has_word(name, word) + 3 * has_word(server, word) +
                has_word(json_text(tool, "title"), word) +
                has_word(json_text(tool, "description"), word));
    }
    return score;
}

static int compare_matches(const void *left, const void *right) {
    const struct match *a = left, *b = right;
    return a->score != b->score ? b->score - a->score : a->place < b->place ? -1 : 1;
}

/* Returns their number, best first. */
static size_t find_matches(const char *query, struct match **matches) {
    AUTO_STRV struct strv words = { 0 };
    size_t count = 0, room = 1;
    split_query(query, &words);
    MCP_EACH (server)
        room += (size_t)cJSON_GetArraySize(json_get(server->catalog, "tools"));
    *matches = xreallocarray(*matches, room, sizeof(**matches));
    MCP_EACH (server)
        JSON_EACH (tool, json_get(server->catalog, "tools")) {
            (*matches)[count] = (struct match){ server, tool,
                score_tool(server->name, tool, query, &words), count };
            count += (*matches)[count].score > 0;
        }
    qsort(*matches, count, sizeof(**matches), compare_matches);
    return count;
}

static bool any_is_starting(void) {
    MCP_EACH (server)
        if (mcp_is_starting(server))
            return true;
    return false;
}

static void describe_match(struct buf *out, const struct match *match) {
    buf_printf(out, "## %s__%s\n%.4000s\nInput: ", match->server->name,
        json_text(match->tool, "name"), json_text(match->tool, "description"));
    AUTO_BUF struct buf schema = { 0 };
    json_print(&schema, json_get(match->tool, "inputSchema"));
    buf_printf(out, "%.*s%s\n\n", DESCRIBED_BYTES, schema.data,
        schema.len > DESCRIBED_BYTES ? " [cut]" : "");
}

static void name_matches(
    struct buf *out, const struct match *matches, size_t count, const char *heading) {
    size_t named = 0;
    for (size_t start = out->len; named < count && out->len - start < NAMED_BYTES; named++)
        buf_printf(out, "%s%s__%s", named ? ", " : heading, matches[named].server->name,
            json_text(matches[named].tool, "name"));
    if (named < count)
        buf_printf(out, ", and %zu more", count - named);
    buf_puts(out, count ? "\n" : "");
}

/* A server's instructions come with its tools, as its own words. */
static void describe_servers(struct buf *out, const struct match *described, size_t count) {
    MCP_EACH (server) {
        const char *instructions = json_text(server->catalog, "instructions");
        size_t i = 0;
        while (i < count && described[i].server != server)
            i++;
        if (i < count && *instructions) {
            buf_printf(out, "\nThe server %s says of itself:\n", server->name);
            reminder_quote(out, instructions);
        }
        if (mcp_is_starting(server))
            buf_printf(out, "\n[The server %s is still starting.]", server->name);
        else if (mcp_is_wanted(server) && server->catalog == NULL)
            buf_printf(out, "\n[The server %s is not available: %s]", server->name, server->detail);
    }
}

bool mcp_search(const cJSON *arguments, char **text) {
    const char *query = json_text(arguments, "query");
    AUTO_FREE struct match *matches = NULL;
    size_t count = 0, described = 0;
    mcp_wake();
    for (int64_t began = monotonic_ms();;) {
        count = find_matches(query, &matches);
        int64_t left = (count ? woken_at + GRACE_MS : began + PATIENCE_MS) - monotonic_ms();
        if (left <= 0 || !any_is_starting() || agent.cancelled)
            break;
        agent_wait(left);
    }
    struct buf out = { 0 };
    size_t limit =
        *query ? (size_t)MAX(1, MIN(json_int(arguments, "limit", USUAL_LIMIT), LARGEST_LIMIT)) : 0;
    for (; described < MIN(count, limit) && out.len < DESCRIBED_BYTES; described++)
        describe_match(&out, &matches[described]);
    name_matches(
        &out, matches + described, count - described, described ? "Further matches: " : "Tools: ");
    if (count == 0)
        buf_puts(&out, "No tool matches. Try other words, or an empty query for every name.");
    describe_servers(&out, matches, described);
    *text = buf_take(&out);
    return true;
}
