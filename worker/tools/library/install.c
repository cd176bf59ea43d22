#include "worker/tools/library/install.h"

#include <unistd.h>

#include "worker/cell/trail.h"
#include "worker/tools/library/bundle.h"
#include "worker/tools/library/compose.h"
#include "worker/tools/library/inventory.h"
#include "worker/tools/library/market.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/source.h"

#define CHANGES_SHOWN 40
#define SHORT_COMMIT 12

/* A plugin that was fetched and read, and may be installed. */
struct candidate {
    struct source source;
    struct bundle bundle;
    struct plugin *plugin;
    struct strv inventory;
    size_t faults;
};

static void candidate_free(struct candidate *candidate) {
    source_free(&candidate->source);
    bundle_free(&candidate->bundle);
    plugin_free_all(candidate->plugin);
    strv_free(&candidate->inventory);
}

static bool check_contents(struct call *call, struct candidate *candidate, char **cause) {
    const struct plugin *plugin = candidate->plugin;
    if (plugin->fault)
        return fail(cause, "%s", plugin->fault);
    AUTO_JSON cJSON *gathered = compose_gather(call, plugin, cause);
    if (*cause)
        return false;
    candidate->faults = inventory_list(call, plugin, gathered, &candidate->inventory);
    if (candidate->inventory.len == 0 && bundle_get(&candidate->bundle, SHELF_MARKET).data)
        return fail(cause, "it is a marketplace; name one of its plugins, with #NAME");
    if (candidate->inventory.len == 0)
        return fail(cause, "it has no skill, command, agent, hook or server");
    /* The supervisor tries these, and hangs up before the answer if they are faulty. */
    compose_send(call, plugin, gathered);
    call_await_commit(call, plugin->root, NULL);
    return true;
}

/* A directory of hook files, as in ~/.kigi/hooks, is a plugin that has those and nothing else. */
static cJSON *list_hook_files(const struct bundle *bundle) {
    AUTO_STRV struct strv names = { 0 };
    PAIRS_EACH (name, form, &bundle->files) {
        if (strchr(name, '/') || !has_suffix(name, ".json"))
            continue;
        struct bytes text = bundle_get(bundle, name);
        AUTO_JSON cJSON *file = json_parse(text.data, text.len, NULL);
        if (cJSON_IsObject(json_get(file, "hooks")))
            strv_add(&names, name);
    }
    cJSON *manifest = names.len > 0 ? cJSON_CreateObject() : NULL;
    if (manifest)
        json_add_strings(manifest, "hooks", &names);
    return manifest;
}

static void supply_manifest(struct bundle *bundle, const cJSON *entry) {
    for (const char *const *file = shelf_manifests; *file; file++)
        if (bundle_get(bundle, *file).data)
            return;
    AUTO_JSON cJSON *manifest = entry ? cJSON_Duplicate(entry, true) : list_hook_files(bundle);
    AUTO_BUF struct buf text = { 0 };
    if (manifest == NULL)
        return;
    json_print(&text, manifest);
    bundle_add(bundle, shelf_manifests[0], &text, false);
}

static bool prepare(struct call *call, struct candidate *candidate, char **cause) {
    struct source *source = &candidate->source;
    AUTO_FREE char *fault = NULL;
    if (!source_fetch(call, source, cause))
        return false;
    AUTO_JSON cJSON *market = market_read(call, source->top);
    const cJSON *entry = market_by_name(market, source->inner);
    AUTO_FREE char *root = entry ? market_place(market, source->top, entry, cause)
                                 : path_resolve(source->inner ? source->inner : ".", source->top);
    const char *named = path_name(is_empty(source->inner) || root == NULL ? source->url : root);
    AUTO_FREE char *name = xstrndup(named, strlen(named) - (has_suffix(named, ".git") ? 4 : 0));
    if (root == NULL || access(root, F_OK) < 0)
        return entry && !root ? false : fail(cause, "cannot read %s: %m", source->text);
    if (bundle_read(call, root, source->top, &candidate->bundle, &fault)) {
        supply_manifest(
            &candidate->bundle, entry ? entry : market_by_place(market, source->top, root));
        candidate->plugin = plugin_open(call, root, name, &candidate->bundle);
        check_contents(call, candidate, &fault);
    }
    return fault == NULL || fail(cause, "%s is not a usable plugin: %s", source->text, fault);
}

static void add_heading(struct buf *out, const struct candidate *candidate) {
    const cJSON *manifest = candidate->plugin->manifest;
    const char *version = json_text(manifest, "version"),
               *about = json_text(manifest, "description");
    buf_printf(out, "%s%s%.*s%s%.*s\n", candidate->plugin->name, *version ? " " : "",
        (int)strcspn(version, "\n"), version, *about ? ": " : "", (int)strcspn(about, "\n"), about);
    buf_printf(out, "From %s", candidate->source.text);
    if (candidate->source.commit)
        buf_printf(out, ", commit %.*s", SHORT_COMMIT, candidate->source.commit);
    buf_putc(out, '\n');
}

/* Describes it against what it would replace. Returns whether any file differs. */
static bool add_changes(
    struct call *call, struct buf *out, const struct candidate *candidate, const char *path) {
    AUTO_BUNDLE struct bundle bundle = { 0 };
    AUTO_STRV struct strv inventory = { 0 }, changes = { 0 };
    AUTO_FREE char *cause = NULL;
    struct plugin *old = plugin_open(call, path, candidate->plugin->name, NULL);
    AUTO_JSON cJSON *gathered = compose_gather(call, old, &cause);
    inventory_list(call, old, gathered, &inventory);
    inventory_print(out, &candidate->inventory, &inventory);
    bundle_read(call, old->root, old->root, &bundle, &cause);
    bundle_compare(&bundle, &candidate->bundle, &changes);
    plugin_free_all(old);
    buf_printf(out, "It replaces %s%s\n", path, changes.len ? ", in these files:" : ".");
    for (size_t i = 0; i < changes.len && i < CHANGES_SHOWN; i++)
        buf_printf(out, "%.*s\n", (int)strcspn(changes.item[i], "\n"), changes.item[i]);
    if (changes.len > CHANGES_SHOWN)
        buf_printf(out, "and %zu more\n", changes.len - CHANGES_SHOWN);
    return changes.len > 0;
}

static void add_record(struct candidate *candidate) {
    AUTO_JSON cJSON *record = cJSON_CreateObject();
    AUTO_BUF struct buf text = { 0 };
    cJSON_AddNumberToObject(record, "version", 1);
    cJSON_AddStringToObject(record, "source", candidate->source.text);
    cJSON_AddStringToObject(record, "url", candidate->source.url);
    if (candidate->source.commit)
        cJSON_AddStringToObject(record, "commit", candidate->source.commit);
    AUTO_FREE char *real =
        candidate->source.directory ? path_resolve(candidate->source.directory, "/") : NULL;
    if (real)
        cJSON_AddStringToObject(record, "resolved", real);
    json_print(&text, record);
    buf_putc(&text, '\n');
    bundle_add(&candidate->bundle, PLUGIN_RECORD, &text, false);
}

/* Returns only if the person agreed and it was done. */
static void offer(struct call *call, const char *name, const char *verb, const struct buf *shown,
    const struct bundle *bundle) {
    AUTO_FREE char *title = xasprintf("%s the plugin %s?", verb, name),
                   *yes = xasprintf("%s it", verb);
    chan_send(call->chan, JOB_INSTALL, TEXT(name), TEXT(title), TEXT(yes), BUF(shown),
        LIST(&bundle->files), BUF(&bundle->bytes));
    call_await_go(call);
}

static bool is_rerouted(const char *directory, const struct plugin *old) {
    AUTO_FREE char *real = path_resolve(directory, "/");
    const char *then = json_string(old->record, "resolved");
    return !streq(real, then ? then : directory);
}

bool install_from(struct call *call, const char *source, const struct plugin *old, char **cause) {
    __attribute__((cleanup(candidate_free))) struct candidate candidate = { 0 };
    AUTO_BUF struct buf shown = { 0 };
    if (!source_parse(call, source, &candidate.source, cause))
        return false;
    if (!plugin_source_is_allowed(call, candidate.source.url))
        return fail(cause, "cannot install %s: " PLUGIN_FORBIDDEN, source);
    if (!prepare(call, &candidate, cause))
        return false;
    const char *name = candidate.plugin->name;
    /* A tool may have put a link there, to have what the sandbox hides copied where it can read. */
    if (old && candidate.source.directory && is_rerouted(candidate.source.directory, old))
        return fail(cause, "%s now leads elsewhere; if that is right, install it again", source);
    if (old && !streq(old->name, name))
        return fail(
            cause, "%s now calls itself %s; uninstall it, and install that", old->name, name);
    AUTO_FREE char *folder = shelf_folder(shelves, NULL, "plugins"),
                   *path = path_join(folder, name);
    add_heading(&shown, &candidate);
    bool differs = true;
    if (access(path, F_OK) == 0)
        differs = add_changes(call, &shown, &candidate, path);
    else
        inventory_print(&shown, &candidate.inventory, NULL);
    if (old && !differs) {
        buf_printf(&call->text, "%s is up to date.\n", name);
        return true;
    }
    add_record(&candidate);
    /* A refusal ends this process. */
    if (candidate.source.is_git)
        bundle_remove(candidate.source.top);
    offer(call, name, old ? "Update" : "Install", &shown, &candidate.bundle);
    buf_printf(&call->text, "%s%s %s.\n", call_flag(call, "trust") ? shown.data : "",
        old ? "Updated" : "Installed", name);
    return true;
}

void install_remove(struct call *call, const struct plugin *plugin) {
    AUTO_BUF struct buf shown = { 0 };
    AUTO_FREE char *data = shelf_plugin_data(plugin->name);
    bool with_data = !call_flag(call, "keep-data");
    buf_printf(&shown, "%s\n%s", plugin->entry, with_data ? data : "");
    offer(call, path_name(plugin->entry), "Uninstall", &shown, &(struct bundle){ 0 });
    if (with_data)
        bundle_remove(data);
    buf_printf(&call->text, "Uninstalled %s.\n", plugin->name);
}

bool install_validate(struct call *call, const char *directory, char **cause) {
    __attribute__((cleanup(candidate_free))) struct candidate candidate = { 0 };
    if (!source_parse(call, directory, &candidate.source, cause) ||
        !prepare(call, &candidate, cause))
        return false;
    if (candidate.faults > 0)
        return fail(cause, "%zu of its skills or agents cannot be read", candidate.faults);
    add_heading(&call->text, &candidate);
    inventory_print(&call->text, &candidate.inventory, NULL);
    return true;
}
