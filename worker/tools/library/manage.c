/* The verbs of `kigi plugin` and /plugins. */
#include "worker/tools/library/install.h"
#include "worker/tools/library/inventory.h"
#include "worker/tools/library/library.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/source.h"
#include "worker/tools/library/tag.h"

#define USAGE \
    "usage: kigi plugin list, install SOURCE, details NAME, update [NAME], enable NAME, " \
    "disable NAME, uninstall NAME, validate [PATH] or tag [PATH]"

struct order {
    struct call *call;
    const char *word; /* after the verb, or NULL */
    struct plugin *plugins;
};

static const struct plugin *find(const struct order *order) {
    for (const struct plugin *plugin = order->plugins; plugin; plugin = plugin->next)
        if (streq(plugin->name, order->word))
            return plugin;
    call_fail(order->call, "there is no plugin \"%s\"; `kigi plugin list` shows them", order->word);
}

static void need(const struct order *order, const char *what, const char *grant) {
    if (what)
        chan_send(order->call->chan, JOB_FACT, TEXT(what), TEXT(grant));
}

static void need_source(const struct order *order, const char *text) {
    AUTO_SOURCE struct source source = { 0 };
    AUTO_FREE char *cause = NULL;
    if (!source_parse(order->call, text, &source, &cause))
        return;
    need(order, source.host, "allowed_hosts");
    need(order, source.directory, "read_only");
}

static void list(const struct order *order) {
    inventory_report(order->call, call_flag(order->call, "json"));
    if (order->plugins == NULL && !call_flag(order->call, "json"))
        buf_puts(
            &order->call->text, "There are no plugins. `kigi plugin install SOURCE` adds one.\n");
}

static void details(const struct order *order) {
    AUTO_STRV struct strv row = { 0 };
    struct buf *out = &order->call->text;
    inventory_row(order->call, find(order), true, &row);
    if (call_flag(order->call, "json")) {
        chan_send(order->call->chan, JOB_ROW, TEXT(""), LIST(&row));
        return;
    }
    PAIRS_EACH (name, value, &row)
        if (*value && word_index(WORDS("skills", "agents", "runs", "reaches"), name) < 0)
            buf_printf(out, "%-13s%.*s\n", name, (int)strcspn(value, "\n"), value);
    inventory_print(out, &row, NULL);
}

static void install_needs(const struct order *order) {
    need_source(order, order->word ? order->word : ".");
}

static void install(const struct order *order) {
    char *cause = NULL;
    if (!install_from(order->call, order->word, NULL, &cause))
        call_fail(order->call, "%s", cause);
}

static void validate(const struct order *order) {
    char *cause = NULL;
    if (!install_validate(order->call, order->word ? order->word : ".", &cause))
        call_fail(order->call, "%s", cause);
}

static void tag(const struct order *order) {
    char *cause = NULL;
    if (!tag_release(order->call, order->word ? order->word : ".", &cause))
        call_fail(order->call, "%s", cause);
}

/* Where the order would update a plugin from, or NULL. */
static const char *origin_of(const struct order *order, const struct plugin *plugin) {
    bool meant = order->word == NULL || streq(plugin->name, order->word);
    return meant && json_int(plugin->record, "version", 0) == 1
        ? json_string(plugin->record, "source")
        : NULL;
}

static void update_needs(const struct order *order) {
    for (const struct plugin *plugin = order->plugins; plugin; plugin = plugin->next)
        if (origin_of(order, plugin))
            need_source(order, origin_of(order, plugin));
}

static void update(const struct order *order) {
    struct call *call = order->call;
    size_t failures = 0;
    if (order->word && !origin_of(order, find(order)))
        call_fail(call, "%s was not installed by `kigi plugin install`, so kigi cannot update it",
            order->word);
    for (const struct plugin *plugin = order->plugins; plugin; plugin = plugin->next) {
        AUTO_FREE char *cause = NULL;
        if (origin_of(order, plugin) &&
            !install_from(call, origin_of(order, plugin), plugin, &cause)) {
            buf_printf(&call->text, "%s\n", cause);
            failures++;
        }
    }
    if (call->text.len == 0)
        buf_puts(&call->text, "No plugin was installed by `kigi plugin install`.\n");
    if (failures > 0) {
        buf_truncate(&call->text, call->text.len - 1);
        call_finish(call, 1);
    }
}

static void uninstall_needs(const struct order *order) {
    for (const struct plugin *plugin = order->plugins; plugin; plugin = plugin->next) {
        AUTO_FREE char *data = shelf_plugin_data(plugin->name);
        need(order, streq(plugin->name, order->word) ? data : NULL, "read_write");
    }
}

static void uninstall(const struct order *order) {
    const struct plugin *plugin = find(order);
    if (!streq(plugin->scope, "user"))
        call_fail(order->call, "%s lies in %s, which is not kigi's to remove; disable it instead",
            plugin->name, plugin->root);
    install_remove(order->call, plugin);
}

/* The supervisor saves the choice, from the person's own words. */
static void check_name(const struct order *order) {
    find(order);
}

static const struct verb {
    const char *names;
    size_t least, most;
    void (*run)(const struct order *order);
    void (*needs)(const struct order *order);
} verbs[] = {
    { "list", 0, 0, list },
    { "details", 1, 1, details },
    { "install add", 1, 1, install, install_needs },
    { "validate", 0, 1, validate, install_needs },
    { "tag", 0, 1, tag },
    { "update", 0, 1, update, update_needs },
    { "uninstall remove rm", 1, 1, uninstall, uninstall_needs },
    { "enable disable", 1, 1, check_name },
};

static void obey(struct call *call, bool only_needs) {
    AUTO_STRV struct strv words = { 0 };
    PAIRS_EACH (name, value, &call->arguments)
        if (streq(name, "arg"))
            strv_add(&words, value);
    if (words.len == 0)
        strv_add(&words, "list");
    for (const struct verb *verb = verbs; verb < verbs + NITEMS(verbs); verb++) {
        AUTO_STRV struct strv names = { 0 };
        strv_split(&names, verb->names, " ");
        if (!strv_has(&names, words.item[0]) || words.len <= verb->least ||
            words.len > verb->most + 1)
            continue;
        /* Grants come of the person's words and own files alone, never of a project's. */
        struct order order = { call, words.item[1],
            plugin_find_all(
                call, only_needs || verb->run == install ? PLUGINS_OF_USER : PLUGINS_ALL) };
        if (!only_needs)
            verb->run(&order);
        else if (verb->needs)
            verb->needs(&order);
        plugin_free_all(order.plugins);
        return;
    }
    call_fail(call, USAGE);
}

void manage_run_needs(struct call *call) {
    obey(call, true);
}

void manage_run(struct call *call) {
    obey(call, false);
}
