#include "worker/tools/library/compose.h"

#include <ctype.h>

#include "worker/tools/library/bundle.h"
#include "worker/tools/library/pin.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/path.h"

static const struct part {
    const char *key, *file, *compat;
} parts[] = {
    { "hooks", "hooks/hooks.json", "claude.hooks" },
    { "mcpServers", ".mcp.json", "claude.mcps" },
    { "lspServers", ".lsp.json" },
};

struct binding {
    const char *root, *data;
    const char *shell_root; /* what stands for the root in a hook's command, or NULL */
    const char *digest;     /* of a project's plugin, which gets no grants; or NULL */
};

static cJSON *member(cJSON *object, const char *name, cJSON *(*create)(void)) {
    if (json_get(object, name) == NULL)
        cJSON_AddItemToObject(object, name, create());
    return json_get(object, name);
}

/* Claude groups handlers under a matcher. */
static void add_handlers(cJSON *list, const cJSON *entry, const cJSON *matcher) {
    const cJSON *group = cJSON_IsArray(entry) ? entry : json_get(entry, "hooks");
    const cJSON *own = json_get(entry, "matcher");
    if (group) {
        JSON_EACH (item, group)
            add_handlers(list, item, own ? own : matcher);
        return;
    }
    cJSON *handler = cJSON_Duplicate(entry, true);
    if (matcher && !own && cJSON_IsObject(handler))
        cJSON_AddItemToObject(handler, "matcher", cJSON_Duplicate(matcher, true));
    cJSON_AddItemToArray(list, handler);
}

/* The entries may be under the part's key, or bare. Of two servers with a name, the first counts.
 */
static void add_entries(cJSON *out, const struct part *part, const cJSON *object) {
    const cJSON *table = json_get(object, part->key) ? json_get(object, part->key) : object;
    JSON_EACH (entry, cJSON_IsObject(table) ? table : NULL) {
        if (part == parts && (cJSON_IsArray(entry) || cJSON_IsObject(entry)))
            add_handlers(member(out, entry->string, cJSON_CreateArray), entry, NULL);
        else if (cJSON_IsObject(entry) && json_get(out, entry->string) == NULL)
            cJSON_AddItemToObject(out, entry->string, cJSON_Duplicate(entry, true));
    }
}

static bool gather_part(struct call *call, const struct plugin *plugin, const struct part *part,
    cJSON *out, char **cause) {
    AUTO_STRV struct strv paths = { 0 };
    plugin_paths(plugin, part->key, part->file, &paths);
    STRV_EACH (path, &paths) {
        AUTO_FREE char *fault = NULL;
        AUTO_JSON cJSON *file = plugin_read_json(call, plugin, path, &fault);
        if (fault)
            return fail(cause, "%s", fault);
        if (file == NULL && path != paths.item[0])
            return fail(
                cause, "its manifest names %s, which it lacks", path_relative(path, plugin->root));
        add_entries(out, part, file);
    }
    const cJSON *inline_part = json_get(plugin->manifest, part->key);
    add_entries(out, part, inline_part);
    JSON_EACH (item, cJSON_IsArray(inline_part) ? inline_part : NULL)
        add_entries(out, part, item);
    return true;
}

cJSON *compose_gather(struct call *call, const struct plugin *plugin, char **cause) {
    cJSON *document = cJSON_CreateObject();
    for (const struct part *part = parts; part < parts + NITEMS(parts); part++) {
        cJSON *out = cJSON_AddObjectToObject(document, part->key);
        if ((!streq(plugin->scope, "claude") || call_compat(call, part->compat)) &&
            !gather_part(call, plugin, part, out, cause) && part == parts) {
            cJSON_Delete(document);
            return NULL;
        }
    }
    return document;
}

static bool is_plain_word(const char *text) {
    while (isalnum((unsigned char)*text) || (*text && strchr("/._-+@", *text)) || (*text & 0x80))
        text++;
    return *text == '\0';
}

/* The length of the variable PLUGIN_name at text, in any of its spellings, or 0. */
static size_t variable_at(const char *text, const char *name) {
    const char *at = text + 1;
    bool braced = *at == '{';
    at += braced;
    size_t prefix = has_prefix(at, "KIGI_PLUGIN_") ? 12 : has_prefix(at, "CLAUDE_PLUGIN_") ? 14 : 0;
    if (*text != '$' || prefix == 0 || !has_prefix(at + prefix, name))
        return 0;
    at += prefix + strlen(name);
    bool ends = braced ? *at == '}' : !isalnum((unsigned char)*at) && *at != '_';
    return ends ? (size_t)(at - text) + braced : 0;
}

/* A NULL value leaves its variable for the shell. */
static void substitute(cJSON *json, const char *root, const char *data) {
    JSON_EACH (child, json)
        substitute(child, root, data);
    if (!cJSON_IsString(json))
        return;
    AUTO_BUF struct buf text = { 0 };
    for (const char *at = json->valuestring; *at;) {
        size_t of_root = root ? variable_at(at, "ROOT") : 0,
               of_data = data ? variable_at(at, "DATA") : 0;
        /* The hook's reader knows a script by an unbroken path, so the quotes close before it. */
        if (of_root && *root == '$' && has_prefix(at + of_root, "\"/")) {
            buf_printf(&text, "%.*s\"%s", (int)strcspn(root, "/"), root, strchr(root, '/'));
            at++;
        } else if (of_root || of_data) {
            buf_puts(&text, of_root ? root : data);
        } else {
            buf_putc(&text, *at++);
        }
        at += of_root + of_data;
    }
    cJSON_SetValuestring(json, buf_text(&text));
}

static void add_variables(cJSON *entry, const struct binding *binding) {
    if (cJSON_IsNull(json_get(entry, "env")))
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "env");
    cJSON *env = member(entry, "env", cJSON_CreateObject);
    for (const char *const *name = WORDS(
             "KIGI_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "KIGI_PLUGIN_DATA", "CLAUDE_PLUGIN_DATA");
         *name && cJSON_IsObject(env); name++) {
        cJSON_DeleteItemFromObjectCaseSensitive(env, *name);
        cJSON_AddStringToObject(
            env, *name, has_suffix(*name, "ROOT") ? binding->root : binding->data);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(env, PIN_DIGEST);
    if (binding->digest && cJSON_IsObject(env))
        cJSON_AddStringToObject(env, PIN_DIGEST, binding->digest);
}

static void grant_data(cJSON *holder, const struct binding *binding) {
    cJSON *paths = cJSON_IsObject(holder) ? member(holder, "read_write", cJSON_CreateArray) : NULL;
    if (cJSON_IsArray(paths))
        cJSON_AddItemToArray(paths, cJSON_CreateString(binding->data));
}

static void bind_hook(cJSON *handler, const struct binding *binding) {
    JSON_EACH (field, handler)
        if (streq(field->string, "command"))
            substitute(
                field, binding->shell_root, is_plain_word(binding->data) ? binding->data : NULL);
        else
            substitute(field, binding->root, binding->data);
    if (json_get(handler, "command") == NULL)
        return;
    add_variables(handler, binding);
    if (binding->digest == NULL)
        grant_data(member(handler, "sandbox", cJSON_CreateObject), binding);
}

static void bind_server(cJSON *server, const struct binding *binding) {
    substitute(server, binding->root, binding->data);
    if (json_get(server, "command") == NULL)
        return;
    add_variables(server, binding);
    if (binding->digest == NULL)
        grant_data(server, binding);
}

/* Settings are flat, so what is meant for the server alone travels as text. */
static void flatten_options(cJSON *server) {
    for (cJSON *field = json_first(server), *next; field; field = next) {
        AUTO_BUF struct buf text = { 0 };
        AUTO_FREE char *key = xstrdup(field->string);
        next = field->next;
        if (!cJSON_IsObject(field) || word_index(WORDS("env", "extensionToLanguage"), key) >= 0)
            continue;
        json_print(&text, field);
        cJSON_ReplaceItemInObjectCaseSensitive(server, key, cJSON_CreateString(text.data));
    }
}

void compose_send(struct call *call, const struct plugin *plugin, const cJSON *gathered) {
    AUTO_JSON cJSON *document = cJSON_Duplicate(gathered, true);
    AUTO_BUF struct buf text = { 0 };
    /* Named from the project, a hook's scripts are shown and kept with what the person trusts. */
    AUTO_FREE char *project = plugin->shelf ? path_parent(plugin->shelf) : NULL;
    AUTO_FREE char *data = project
        ? xasprintf("%s/.cache/kigi-plugin-data/%s", call->cell->home, plugin->name)
        : shelf_plugin_data(plugin->name);
    AUTO_FREE char *shell_root = project
        ? xasprintf("${CLAUDE_PROJECT_DIR}/%s", path_relative(plugin->root, project))
        : is_plain_word(plugin->root) ? xstrdup(plugin->root)
                                      : NULL;
    struct binding binding = { plugin->root, data, shell_root, json_string(gathered, "digest") };
    JSON_EACH (event, json_get(document, "hooks"))
        JSON_EACH (handler, event)
            if (cJSON_IsObject(handler))
                bind_hook(handler, &binding);
    JSON_EACH (server, json_get(document, "mcpServers"))
        bind_server(server, &binding);
    JSON_EACH (server, json_get(document, "lspServers")) {
        bind_server(server, &binding);
        flatten_options(server);
    }
    if (plugin->scope)
        file_make_directories(data);
    json_print(&text, document);
    AUTO_FREE char *file =
        xasprintf("%s/plugin:%s", project ? plugin->shelf : plugin->root, plugin->name);
    chan_send(call->chan, JOB_FILE, TEXT(file), BUF(&text));
}

/* A server runs more than the files that its settings name, so the person trusts them all. */
static bool add_digest(
    struct call *call, const struct plugin *plugin, cJSON *document, char **cause) {
    AUTO_BUNDLE struct bundle bundle = { 0 };
    AUTO_FREE char *project = path_parent(plugin->shelf);
    char digest[HASH_TEXT_SIZE];
    if (!path_within(plugin->root, project) || !is_plain_word(path_relative(plugin->root, project)))
        return fail(
            cause, "it must lie in the project, under a name without spaces or punctuation");
    if (!bundle_read(call, plugin->root, project, &bundle, cause))
        return false;
    cJSON_AddStringToObject(document, "digest", bundle_digest(&bundle, digest));
    return true;
}

static void send_plugin(struct call *call, const struct plugin *plugin) {
    AUTO_FREE char *cause = NULL;
    AUTO_JSON cJSON *document = compose_gather(call, plugin, &cause);
    bool has_any = false;
    JSON_EACH (part, document)
        has_any |= json_first(part) != NULL;
    if (document == NULL && plugin->shelf == NULL)
        call_fail(call, "the plugin in %s: %s; correct it, or run `kigi plugin disable %s`",
            plugin->root, cause, plugin->name);
    if (has_any && (plugin->shelf == NULL || add_digest(call, plugin, document, &cause)))
        compose_send(call, plugin, document);
    if (cause)
        call_notice(call, "Skipped hooks or servers of the plugin in %s: %s.", plugin->root, cause);
}

void compose_send_all(struct call *call, enum plugin_scopes scopes) {
    struct plugin *plugins = plugin_find_all(call, scopes | PLUGINS_OF_USER);
    for (const struct plugin *plugin = plugins; plugin; plugin = plugin->next) {
        bool forbidden = streq(plugin->state, "forbidden");
        const char *fault = forbidden ? PLUGIN_FORBIDDEN : plugin->fault;
        if (!(scopes & (plugin->shelf ? PLUGINS_OF_PROJECT : PLUGINS_OF_USER)) ||
            streq(plugin->state, "disabled"))
            continue;
        if (fault && streq(plugin->scope, "cli"))
            call_fail(call, "cannot load the plugin in %s: %s", plugin->root, fault);
        else if (fault)
            call_notice(call, "Skipped the plugin in %s: %s.", plugin->root, fault);
        else
            send_plugin(call, plugin);
    }
    plugin_free_all(plugins);
}
