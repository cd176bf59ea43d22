#include "worker/mcp/catalog.h"

#include <sys/param.h>

#include "lib/text.h"
#include "worker/mcp/client.h"

#define ITEM_LIMIT 2000
#define PAGE_LIMIT 500
#define SIZE_LIMIT (8U << 20)
#define NAME_LIMIT 128
#define INSTRUCTIONS_LIMIT 4000
#define REST_MS 250
/* Each listing goes to the supervisor and the agent, so beyond a burst they come at this pace. */
#define PACE_MS 5000
#define BURST_MS 60000

#define CURSOR_SCHEMA "{\"type\":\"object\",\"properties\":{\"cursor\":{\"type\":\"string\"}}}"

static const struct list {
    const char *name, *method;
} lists[] = { { "tools", "tools/list" }, { "prompts", "prompts/list" }, { 0 } };

/* As tools, resources face the same permission rules and hooks. The input is the params. */
static const struct resource_tool {
    const char *name, *method, *description, *schema;
} resource_tools[] = {
    { "list_resources", "resources/list", "List the resources that this server offers.",
        CURSOR_SCHEMA },
    { "list_resource_templates", "resources/templates/list",
        "List the URI templates of this server's further resources.", CURSOR_SCHEMA },
    { "read_resource", "resources/read", "Read one of this server's resources.",
        "{\"type\":\"object\",\"properties\":{\"uri\":{\"type\":\"string\"}},\"required\":[\"uri\"]"
        "}" },
    { 0 },
};

static struct {
    cJSON *capabilities, *whole, *draft;
    char *instructions;
    const struct list *list; /* the one being read, or NULL */
    int64_t request, rests_until, paid_until;
    size_t pages, items, size;
    bool due;
    struct event *timer;
    void (*listed)(const struct rpc_reply *failure);
} catalog;

static const cJSON *find_tool(const cJSON *in, const char *name) {
    JSON_EACH (tool, json_get(in, "tools"))
        if (streq(json_string(tool, "name"), name))
            return tool;
    return NULL;
}

static void add_resource_tools(void) {
    for (const struct resource_tool *row = resource_tools; row->name; row++) {
        if (find_tool(catalog.draft, row->name))
            continue;
        cJSON *tool = cJSON_CreateObject();
        cJSON_AddStringToObject(tool, "name", row->name);
        cJSON_AddStringToObject(tool, "description", row->description);
        cJSON_AddItemToObject(
            tool, "inputSchema", json_parse(row->schema, strlen(row->schema), NULL));
        cJSON_AddTrueToObject(tool, "reads");
        cJSON_AddStringToObject(tool, "method", row->method);
        cJSON_AddItemToArray(json_get(catalog.draft, "tools"), tool);
    }
}

/* A name goes into rules, questions and slash commands. */
static bool is_plain_name(const char *name) {
    size_t len = strlen(name), size = 0;
    uint32_t letter = 0;
    for (size_t at = 0; at < len; at += size)
        if ((size = text_decode(name + at, len - at, &letter)) == 0 || letter < ' ' ||
            text_is_deceptive(letter) || (letter < 0x80 && strchr("*?[()", (int)letter)))
            return false;
    return len > 0 && len <= NAME_LIMIT;
}

static void keep_item(const cJSON *item) {
    AUTO_BUF struct buf text = { 0 };
    if (!is_plain_name(json_text(item, "name")) || catalog.items >= ITEM_LIMIT ||
        catalog.size > SIZE_LIMIT)
        return;
    cJSON *kept = cJSON_CreateObject();
    for (const char *const *name =
             WORDS("name", "title", "description", "inputSchema", "arguments");
         *name; name++)
        if (json_get(item, *name))
            cJSON_AddItemToObject(kept, *name, cJSON_Duplicate(json_get(item, *name), true));
    if (cJSON_IsTrue(json_get(json_get(item, "annotations"), "readOnlyHint")))
        cJSON_AddTrueToObject(kept, "reads");
    json_print(&text, kept);
    catalog.size += text.len;
    catalog.items++;
    if (catalog.size > SIZE_LIMIT)
        cJSON_Delete(kept);
    else
        cJSON_AddItemToArray(json_get(catalog.draft, catalog.list->name), kept);
}

static void on_page(void *unused, const struct rpc_reply *reply);
static void begin(evutil_socket_t fd, short what, void *unused);

static void ask_for_page(const char *cursor) {
    cJSON *params = cJSON_CreateObject();
    if (cursor)
        cJSON_AddStringToObject(params, "cursor", cursor);
    catalog.request = rpc_request(catalog.list->method, params, on_page, NULL);
}

static void end(const struct rpc_reply *failure) {
    catalog.list = NULL;
    catalog.paid_until = MAX(catalog.paid_until, monotonic_ms()) + PACE_MS;
    catalog.rests_until =
        catalog.whole ? MAX(monotonic_ms() + REST_MS, catalog.paid_until - BURST_MS) : 0;
    client_drop_timer(&catalog.timer);
    if (failure == NULL) {
        if (json_get(catalog.capabilities, "resources"))
            add_resource_tools();
        cJSON_Delete(catalog.whole);
        catalog.whole = catalog.draft;
        catalog.draft = NULL;
    }
    if (catalog.due)
        catalog_refresh();
    catalog.listed(failure);
}

/* Goes on with the first list, from this one, that the server has. */
static void read_from(const struct list *list) {
    while (list->name && !json_get(catalog.capabilities, list->name))
        list++;
    catalog.list = list;
    catalog.pages = catalog.items = 0;
    if (list->name)
        ask_for_page(NULL);
    else
        end(NULL);
}

static void on_page(void *unused, const struct rpc_reply *reply) {
    const char *cursor = json_text(reply->result, "nextCursor");
    /* Tools are of use even if the prompts cannot be had. */
    if (reply->result == NULL && (catalog.list == lists || reply->fault != RPC_FAILED)) {
        end(reply);
        return;
    }
    JSON_EACH (item, json_get(reply->result, catalog.list->name))
        keep_item(item);
    if (*cursor && ++catalog.pages < PAGE_LIMIT && catalog.items < ITEM_LIMIT)
        ask_for_page(cursor);
    else
        read_from(catalog.list + 1);
}

static void on_overdue(evutil_socket_t fd, short what, void *unused) {
    rpc_abandon(catalog.request);
    end(&(struct rpc_reply){ NULL, RPC_FAILED, "it did not list its tools in time" });
}

static void begin(evutil_socket_t fd, short what, void *unused) {
    client_drop_timer(&catalog.timer);
    client_after(&catalog.timer, pairs_num(&client.settings, "startup_ms", 0), on_overdue, NULL);
    cJSON_Delete(catalog.draft);
    catalog.draft = cJSON_CreateObject();
    cJSON_AddStringToObject(catalog.draft, "instructions", catalog.instructions);
    for (const struct list *list = lists; list->name; list++)
        cJSON_AddArrayToObject(catalog.draft, list->name);
    catalog.size = 0;
    catalog.due = false;
    read_from(lists);
}

void catalog_start(const cJSON *greeting, void (*listed)(const struct rpc_reply *failure)) {
    catalog_stop();
    cJSON_Delete(catalog.capabilities);
    catalog.capabilities = cJSON_Duplicate(json_get(greeting, "capabilities"), true);
    free(catalog.instructions);
    catalog.instructions = xstrndup(json_text(greeting, "instructions"), INSTRUCTIONS_LIMIT);
    catalog.listed = listed;
    begin(-1, 0, NULL);
}

void catalog_stop(void) {
    rpc_abandon(catalog.request);
    client_drop_timer(&catalog.timer);
    catalog.list = NULL;
    catalog.listed = NULL;
    catalog.due = false;
}

void catalog_refresh(void) {
    catalog.due = catalog.listed != NULL;
    if (catalog.due && catalog.list == NULL && catalog.timer == NULL)
        client_after(&catalog.timer, MAX(catalog.rests_until - monotonic_ms(), 0), begin, NULL);
}

bool catalog_is_stale(void) {
    return catalog.list || (catalog.due && catalog.rests_until <= monotonic_ms() + REST_MS);
}

const cJSON *catalog_whole(void) {
    return catalog.whole;
}

bool catalog_has_tool(const char *name) {
    return find_tool(catalog.whole, name) != NULL;
}

const char *catalog_method_of(const char *name) {
    return json_string(find_tool(catalog.whole, name), "method");
}
