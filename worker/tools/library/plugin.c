#include "worker/tools/library/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "worker/cell/trail.h"
#include "worker/cell/withhold.h"
#include "worker/tools/library/market.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/walk.h"
#include "worker/tools/project.h"

#define JSON_LIMIT (1U << 20)
#define COUNT_LIMIT 256
#define NAME_LIMIT 64
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct search {
    struct call *call;
    struct plugin *first, **last;
    size_t count;
};

/* As project_read(). */
static const char *read_file(
    struct call *call, const struct plugin *plugin, const char *file, struct buf *text) {
    AUTO_FREE char *path = (plugin->bundle ? path_clean : path_resolve)(file, plugin->root);
    if (path == NULL || !path_within(path, plugin->root))
        return "it lies outside the plugin";
    const struct buf *hidden = plugin->bundle ? NULL : withhold_text(path);
    if (hidden)
        buf_add(text, hidden->data, hidden->len);
    if (plugin->bundle == NULL)
        return hidden ? NULL : project_read(call, path, JSON_LIMIT, text);
    struct bytes held = bundle_get(plugin->bundle, path_relative(path, plugin->root));
    if (held.data == NULL || held.len > JSON_LIMIT)
        return held.data ? strerror(EFBIG) : "";
    buf_add(text, held.data, held.len);
    return NULL;
}

cJSON *plugin_read_json(
    struct call *call, const struct plugin *plugin, const char *file, char **cause) {
    AUTO_BUF struct buf text = { 0 };
    const char *fault = read_file(call, plugin, file, &text);
    file = path_relative(file, plugin->root);
    if (fault) {
        if (*fault)
            fail(cause, "cannot read %s: %s", file, fault);
        return NULL;
    }
    size_t offset = 0, line = 1;
    cJSON *json = json_parse(buf_text(&text), text.len, &offset);
    if (cJSON_IsObject(json))
        return json;
    for (size_t at = 0; !json && at < offset && at < text.len; at++)
        line += text.data[at] == '\n';
    cJSON_Delete(json);
    fail(cause, "%s:%zu: this is not a valid JSON object", file, line);
    return NULL;
}

static bool is_name(const char *name) {
    return *name && !strchr(".-", *name) && strlen(name) <= NAME_LIMIT &&
        name[strspn(name, NAME_LETTERS)] == '\0';
}

struct plugin *plugin_open(
    struct call *call, const char *directory, const char *fallback, const struct bundle *bundle) {
    struct plugin *plugin = xcalloc(1, sizeof(*plugin));
    struct stat info;
    if (!(plugin->root = path_resolve(directory, "/")))
        plugin->root = xstrdup(directory);
    plugin->entry = xstrdup(directory);
    plugin->bundle = bundle;
    if (stat(plugin->root, &info) < 0)
        fail(&plugin->fault, "cannot read it: %m");
    else if (!S_ISDIR(info.st_mode))
        fail(&plugin->fault, "it is not a directory");
    for (const char *const *file = shelf_manifests; *file && !plugin->manifest && !plugin->fault;
         file++)
        plugin->manifest = plugin_read_json(call, plugin, *file, &plugin->fault);
    const char *name = json_string(plugin->manifest, "name");
    name = name ? name : fallback;
    if (!is_name(name))
        fail(&plugin->fault,
            "its name, \"%.80s\", must be at most %d letters, digits, dots, hyphens and "
            "underscores; set \"name\" in plugin.json",
            name, NAME_LIMIT);
    plugin->name = xstrdup(is_name(name) ? name : fallback);
    plugin->state = plugin->fault ? "broken" : "enabled";
    return plugin;
}

void plugin_free_all(struct plugin *plugins) {
    for (struct plugin *next; plugins; plugins = next) {
        next = plugins->next;
        free(plugins->name);
        free(plugins->entry);
        free(plugins->root);
        free(plugins->shelf);
        free(plugins->fault);
        cJSON_Delete(plugins->manifest);
        cJSON_Delete(plugins->record);
        free(plugins);
    }
}

bool plugin_source_is_allowed(const struct call *call, const char *source) {
    /* A server would resolve these, and so lead out of what a pattern covers. */
    bool plain = !strstr(source, "/..") && !strpbrk(source, "%?\\");
    PAIRS_EACH (name, pattern, &call->options)
        if (streq(name, "plugins.allowed") && plain && fnmatch(pattern, source, FNM_PATHNAME) == 0)
            return true;
    return pairs_get(&call->options, "plugins.allowed") == NULL;
}

/* An entry may be a longer id that ends in the name. */
static bool is_disabled(const struct call *call, const char *plugin) {
    PAIRS_EACH (name, value, &call->options)
        if (streq(name, "plugins.disabled") &&
            streq(strchr(value, '/') ? path_name(value) : value, plugin))
            return true;
    return false;
}

static struct plugin *add(
    struct search *search, const char *directory, const char *name, const char *scope) {
    if (search->count++ == COUNT_LIMIT)
        call_notice(search->call, "Only the first %d plugins are loaded.", COUNT_LIMIT);
    if (search->count > COUNT_LIMIT)
        return NULL;
    struct plugin *plugin = plugin_open(search->call, directory, name, NULL);
    for (const struct plugin *other = search->first; other; other = other->next)
        if (streq(other->name, plugin->name)) {
            plugin_free_all(plugin);
            return NULL;
        }
    /* A record in a directory that kigi did not fill would be the plugin's own claim. */
    AUTO_FREE char *unread = NULL;
    if (streq(scope, "user"))
        plugin->record = plugin_read_json(search->call, plugin, PLUGIN_RECORD, &unread);
    const char *source = json_string(plugin->record, "url");
    plugin->scope = scope;
    if (!plugin_source_is_allowed(search->call, source ? source : plugin->root))
        plugin->state = "forbidden";
    else if (is_disabled(search->call, plugin->name))
        plugin->state = "disabled";
    *search->last = plugin;
    search->last = &plugin->next;
    return plugin;
}

static void add_configured(struct search *search, const char *setting, const char *scope) {
    AUTO_STRV struct strv directories = { 0 };
    shelf_configured(setting, &directories);
    STRV_EACH (directory, &directories)
        add(search, directory, path_name(directory), scope);
}

static void take_market_entry(
    struct call *call, struct plugin *plugin, const char *folder, const char *market_name) {
    AUTO_FREE char *top = xasprintf("%s/marketplaces/%s", folder, market_name);
    AUTO_JSON cJSON *market = market_read(call, top);
    plugin->manifest = cJSON_Duplicate(market_by_name(market, plugin->name), true);
}

/* Those that Claude Code installed for the user, and has enabled. */
static void add_indexed(struct search *search, const char *folder) {
    AUTO_FREE char *path = path_join(folder, SHELF_CLAUDE_INDEX),
                   *named = path_join(folder, "cache"), *cache = path_resolve(named, "/");
    AUTO_BUF struct buf text = { 0 };
    file_read(AT_FDCWD, path, JSON_LIMIT, &text);
    AUTO_JSON cJSON *index = json_parse(buf_text(&text), text.len, NULL);
    JSON_EACH (entry, json_get(index, "plugins")) {
        const char *id = entry->string ? entry->string : "";
        const cJSON *install = cJSON_IsArray(entry) ? json_first(entry) : entry;
        JSON_EACH (other, cJSON_IsArray(entry) ? entry : NULL)
            install = streq(json_string(other, "scope"), "user") ? other : install;
        AUTO_FREE char *setting = xasprintf("plugins.claude.%s", id),
                       *name = xstrndup(id, strcspn(id, "@")),
                       *root = path_resolve(json_text(install, "installPath"), "/");
        bool enabled = streq(pairs_get(&search->call->options, setting), "true") && root && cache &&
            path_within(root, cache);
        struct plugin *plugin = enabled ? add(search, root, name, "claude") : NULL;
        if (plugin && !plugin->manifest && strchr(id, '@') && is_name(strchr(id, '@') + 1))
            take_market_entry(search->call, plugin, folder, strchr(id, '@') + 1);
    }
}

static void add_shelves(struct search *search, const char *level) {
    for (const struct shelf *shelf = shelves; shelf->name; shelf++) {
        AUTO_FREE char *folder = shelf_folder(shelf, level, "plugins"),
                       *name = path_join(shelf->name, "");
        AUTO_STRV struct strv children = { 0 };
        if (folder == NULL || (shelf->vendor && !call_compat(search->call, "claude.plugins")) ||
            (level && project_is_users(search->call, level, name)))
            continue;
        walk_children(folder, &children);
        STRV_EACH (child, &children) {
            /* Claude Code keeps its own stores beside the plugins. */
            bool foreign = shelf->vendor && level == NULL;
            struct plugin *plugin = foreign && !shelf_has_manifest(child)
                ? NULL
                : add(search, child, path_name(child),
                      level         ? "project"
                          : foreign ? "claude"
                                    : "user");
            if (plugin && level)
                plugin->shelf = path_parent(folder);
        }
        if (shelf->vendor && level == NULL)
            add_indexed(search, folder);
    }
}

struct plugin *plugin_find_all(struct call *call, enum plugin_scopes scopes) {
    struct search search = { call, NULL, &search.first };
    AUTO_STRV struct strv levels = { 0 };
    /* The user's come first: a project could otherwise switch one off by taking its name. */
    if (scopes & PLUGINS_OF_USER) {
        add_configured(&search, "plugin-dir", "cli");
        add_shelves(&search, NULL);
        add_configured(&search, "plugins.paths", "custom path");
    }
    if (scopes & PLUGINS_OF_PROJECT) {
        const char *known = pairs_get(&call->arguments, "root");
        AUTO_FREE char *root = known ? xstrdup(known) : project_root(call);
        path_descend(root, call->cell->workspace, &levels);
    }
    for (size_t i = levels.len; i-- > 0;)
        add_shelves(&search, levels.item[i]);
    return search.first;
}

void plugin_paths(
    const struct plugin *plugin, const char *key, const char *usual, struct strv *paths) {
    AUTO_STRV struct strv names = { 0 };
    /* Several entries of a marketplace may each take some of one directory's skills. */
    if (!streq(key, "skills") || !json_get(plugin->manifest, key) ||
        !cJSON_IsFalse(json_get(plugin->manifest, "strict")))
        strv_add(&names, usual);
    strv_add_all(&names, WORDS(json_string(plugin->manifest, key)));
    json_strings(plugin->manifest, key, &names);
    STRV_EACH (name, &names) {
        AUTO_FREE char *path = path_clean(name, plugin->root);
        strv_add_once(paths, path);
    }
}
