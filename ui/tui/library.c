#include "ui/tui/library.h"

#include "lib/file.h"
#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/offered.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/view.h"

static struct strv disabled_hooks;

static void on_listed(void *tab, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
    if (reply->state != SERVICE_PART)
        extension_end_reading(tab);
}

static void ask_for_rows(
    const struct extension_tab *tab, const char *section, link_replied *replied) {
    if (extension_begin_reading(tab))
        link_request(WORDS("job", "library", "only", section, "json", "true"), NO_BYTES, replied,
            (void *)tab);
}

/* Whether a row can be switched. If so, says how. */
static const char *switch_verb(const struct key *key, const struct strv *row) {
    int state = row ? word_index(WORDS("disabled", "enabled"), pairs_text(row, "state")) : -1;
    return key_is(key, "Space") && state >= 0 ? (state ? "disable" : "enable") : NULL;
}

static void on_hook(void *tab, const struct reply *reply) {
    if (reply->state != SERVICE_PART) {
        strv_free(&disabled_hooks);
        extension_end_reading(tab);
        return;
    }
    char hash[HASH_TEXT_SIZE];
    const char *end = strchrnul(reply->data.data, '\n'), *action = end + !!*end;
    AUTO_FREE char *file = xstrndup(reply->data.data, (size_t)(end - reply->data.data)),
                   *shown = app_short_path(file),
                   *id = xasprintf(
                       "%s:%.12s", reply->name, hash_text(reply->data.data, reply->data.len, hash));
    AUTO_STRV struct strv row = { 0 };
    const char *state = !reply->number   ? "not trusted"
        : has_prefix(file, "/etc/kigi/") ? "ready"
        : strv_has(&disabled_hooks, id)  ? "disabled"
                                         : "enabled";
    const char *plugin = strstr(file, "/plugin:");
    pairs_add(&row, "plugin", plugin ? plugin + strlen("/plugin:") : NULL);
    strv_add_all(&row,
        WORDS("id", id, "name", reply->name, "state", state, "summary", action, "runs", action,
            "from", shown));
    extension_put(&hooks_tab, &row);
}

static void on_disabled_hooks_known(void *tab, const struct reply *reply) {
    if (reply->state != SERVICE_PART)
        link_request(WORDS("hooks"), NO_BYTES, on_hook, tab);
}

static void load_hooks(void) {
    ask_for_rows(&hooks_tab, "disabled_hooks", on_disabled_hooks_known);
}

static void load_plugins(void) {
    ask_for_rows(&plugins_tab, "plugins", on_listed);
}

static void on_managed(void *context, const struct reply *reply) {
    const char *text = reply->data.data;
    int len = (int)strlen(text) - has_suffix(text, "\n");
    if (reply->state != SERVICE_PART && len > 0)
        transcript_notice(
            reply->state == SERVICE_DONE ? NOTICE_INFO : NOTICE_ERROR, "%.*s", len, text);
    offered_refresh();
    load_plugins();
    if (reply->state == SERVICE_DONE)
        load_hooks();
}

static void switch_plugin(const char *verb, const char *name) {
    link_command(WORDS("switch", "plugins", verb, name));
    offered_refresh();
    load_plugins();
}

/* The job has found the plugin, whose name follows the verb in words. */
static void on_switch_checked(void *words, const struct reply *reply) {
    AUTO_FREE char *verb = words, *name = xstrdup(strchr(verb, ' ') + 1);
    *strchr(verb, ' ') = '\0';
    if (reply->state == SERVICE_DONE)
        switch_plugin(verb, name);
    else
        on_managed(NULL, reply);
}

/* word may be NULL. */
static void manage(const char *verb, const char *word) {
    bool switches = word && word_index(WORDS("enable", "disable"), verb) >= 0;
    if (word_index(WORDS("install", "update"), verb) >= 0)
        app_toast("Fetching…");
    link_request(WORDS("job", "plugin", "arg", verb, word ? "arg" : NULL, word), NO_BYTES,
        switches ? on_switch_checked : on_managed,
        switches ? xasprintf("%s %s", verb, word) : NULL);
}

static void on_source_entered(const char *source) {
    if (!is_empty(source))
        manage("install", source);
}

/* kigi edits no file of hooks: it adds them as a plugin, which it can remove again. */
static bool hooks_key(const struct key *key, const struct strv *row) {
    if (switch_verb(key, row)) {
        link_command(WORDS("switch", "hooks", switch_verb(key, row), pairs_text(row, "id")));
        load_hooks();
    } else if (key_is(key, "t")) {
        view_close(view_top());
        library_hooks("trust");
    } else if (key_is(key, "r")) {
        link_command(WORDS("hooks-reload"));
    } else if (key_is(key, "a")) {
        view_ask_line("Add hooks",
            "From a `./directory` with their JSON files and scripts. You will see what they run.",
            "", false, on_source_entered);
    } else if (key_is(key, "x") && row && pairs_get(row, "plugin")) {
        manage("uninstall", pairs_get(row, "plugin"));
    } else if (key_is(key, "x") && row) {
        app_toast("Remove it from %s and press r, or switch it off", pairs_text(row, "from"));
    }
    return key_is(key, "Space t a x");
}

static bool plugins_key(const struct key *key, const struct strv *row) {
    if (switch_verb(key, row))
        switch_plugin(switch_verb(key, row), pairs_text(row, "name"));
    else if (key_is(key, "a"))
        view_ask_line("Add a plugin",
            "From `owner/repo`, a git URL or `./directory`. You will see what it runs first.", "",
            false, on_source_entered);
    else if (key_is(key, "x u") && row)
        manage(key_is(key, "x") ? "uninstall" : "update", pairs_text(row, "name"));
    if (key_is(key, "r")) {
        link_command(WORDS("hooks-reload"));
        offered_refresh();
    }
    return key_is(key, "Space a x u");
}

static void load_skills(void) {
    offered_refresh();
    ask_for_rows(&skills_tab, "skills", on_listed);
}

static bool skills_key(const struct key *key, const struct strv *row) {
    const char *verb = switch_verb(key, row);
    if (verb == NULL)
        return false;
    /* The setting may list it under either name. */
    if (streq(verb, "enable"))
        link_command(WORDS("switch", "skills", verb, pairs_text(row, "name")));
    link_command(WORDS("switch", "skills", verb, pairs_text(row, "qualified")));
    load_skills();
    return true;
}

const struct extension_tab hooks_tab = { "Hooks", "Space\ton/off\ta\tadd\tx\tremove\tt\ttrust",
    "There are no hooks. /docs hooks says how to add one.", load_hooks, hooks_key };
const struct extension_tab plugins_tab = { "Plugins", "Space\ton/off\ta\tadd\tu\tupdate\tx\tremove",
    "There are no plugins.", load_plugins, plugins_key };
const struct extension_tab skills_tab = { "Skills", "Space\ton/off", "There are no skills.",
    load_skills, skills_key };

void library_hooks(const char *word) {
    if (streq(word, "trust") || streq(word, "untrust"))
        link_command(WORDS(streq(word, "trust") ? "hooks-trust" : "hooks-untrust"));
    else
        extension_open(&hooks_tab);
}

void library_plugins(const char *argument) {
    AUTO_FREE char *verb = xstrndup(argument, strcspn(argument, " \t"));
    const char *word = argument + strlen(verb);
    word += strspn(word, " \t");
    if (*verb == '\0' || streq(verb, "list"))
        extension_open(&plugins_tab);
    else
        manage(verb, *word ? word : NULL);
}

void library_skills(const char *unused) {
    extension_open(&skills_tab);
}

void library_on_row(const char *section, const struct strv *row) {
    bool of_skill = streq(section, "skills");
    if (streq(section, "disabled_hooks"))
        strv_add(&disabled_hooks, pairs_text(row, "id"));
    if (row->len == 0 || (!of_skill && !streq(section, "plugins")))
        return;
    AUTO_STRV struct strv shown = { 0 };
    const char *version = pairs_text(row, "version"), *about = pairs_text(row, "description");
    AUTO_FREE char *summary = xasprintf("%s%s%s%s%s", version, *version ? " · " : "",
        pairs_text(row, of_skill ? "source" : "scope"), *about ? " · " : "", about);
    strv_add_all(&shown, WORDS("id", pairs_text(row, "path"), "summary", summary));
    strv_add_all(&shown, strv_items(row));
    extension_put(of_skill ? &skills_tab : &plugins_tab, &shown);
}
