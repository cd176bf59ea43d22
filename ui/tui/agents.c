#include "ui/tui/agents.h"

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/tasks.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/view.h"
#include "ui/tui/view/viewer.h"

#define MARK "subagent "
#define ID_LENGTH 36
#define REFRESH_MS 1000
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* The transcript that is being read. */
static struct {
    char *title; /* MARK and the id */
    struct buf text;
    bool opens, was_busy;
    bool reading, outdated; /* an export is under way; another must follow it */
} shown;
static struct strv persona_names;
static char *persona; /* the one that is being changed */

static void report_failure(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
}

static void on_listed(void *context, const struct reply *reply) {
    report_failure(context, reply);
    if (reply->state == SERVICE_PART)
        return;
    extension_end_reading(&personas_tab);
    extension_end_reading(&agents_tab);
}

/* One job lists both. */
static void load(void) {
    if (!extension_begin_reading(&agents_tab))
        return;
    extension_begin_reading(&personas_tab);
    strv_free(&persona_names);
    link_request(WORDS("job", "agent-types"), NO_BYTES, on_listed, NULL);
}

/* A NULL value removes the setting. */
static void save(const char *setting, const char *value) {
    link_request(WORDS("setting", setting, value ? NULL : "remove"), bytes_of(value ? value : ""),
        report_failure, NULL);
    load();
}

static bool agents_key(const struct key *key, const struct strv *row) {
    if (key_is(key, "Space") && row) {
        AUTO_FREE char *setting = xasprintf("subagents.toggle.%s", pairs_text(row, "name"));
        save(setting, streq(pairs_get(row, "state"), "enabled") ? "false" : "true");
    } else if (key_is(key, "a e x")) {
        app_toast("Agents are files in .kigi/agents or ~/.kigi/agents: see /docs subagents");
    }
    return key_is(key, "Space a e x");
}

static void save_persona(const char *instructions) {
    AUTO_FREE char *setting = xasprintf("subagents.personas.%s.instructions", persona);
    save(setting, instructions);
}

static void on_instructions(const char *line) {
    if (!is_empty(line))
        save_persona(line);
}

static void ask_for_instructions(const char *name, const char *present) {
    xreplace(&persona, name);
    view_ask_line(name, "How should it behave?", present, false, on_instructions);
}

static void on_name(const char *name) {
    if (is_empty(name))
        return;
    if (name[strspn(name, NAME_LETTERS)] != '\0')
        app_toast("A name takes letters, digits and hyphens");
    else if (strv_has(&persona_names, name))
        app_toast("There is a persona %s already", name);
    else
        ask_for_instructions(name, "");
}

static bool personas_key(const struct key *key, const struct strv *row) {
    if (key_is(key, "a")) {
        view_ask_line("Add a persona", "What is it called?", "", false, on_name);
    } else if (key_is(key, "e x") && row) {
        const char *name = pairs_text(row, "name"), *from = pairs_text(row, "from"),
                   *instructions = pairs_text(row, "instructions");
        xreplace(&persona, name);
        if (streq(from, "bundled"))
            app_toast("A bundled persona cannot be changed");
        else if (!pairs_get(row, "editable"))
            app_toast("Change that in %s", from);
        else if (key_is(key, "e"))
            ask_for_instructions(name, instructions);
        else if (app_pressed_again("remove it"))
            save_persona(NULL);
    }
    return key_is(key, "a e x");
}

const struct extension_tab agents_tab = { "Agents", "Space\ton/off", "There are no agents.", load,
    agents_key };
const struct extension_tab personas_tab = { "Personas", "a\tadd\te\tedit\tx\tremove",
    "There are no personas.", load, personas_key };

void agents_on_row(const char *section, const struct strv *row) {
    if (streq(section, "agents"))
        extension_put(&agents_tab, row);
    if (!streq(section, "personas"))
        return;
    extension_put(&personas_tab, row);
    if (!streq(pairs_get(row, "from"), "bundled"))
        strv_add(&persona_names, pairs_text(row, "name"));
}

void agents_show(const char *unused) {
    extension_open(&agents_tab);
}

void agents_show_personas(const char *unused) {
    extension_open(&personas_tab);
}

/* removed is the name of a worktree that may now be deleted, or NULL. */
static void on_managed(void *removed, const struct reply *reply) {
    if (reply->state == SERVICE_PART)
        return;
    size_t len = reply->data.len - has_suffix(reply->data.data, "\n");
    if (len > 0)
        transcript_notice(reply->state == SERVICE_DONE ? NOTICE_INFO : NOTICE_ERROR, "%.*s",
            (int)len, reply->data.data);
    if (removed && reply->state == SERVICE_DONE)
        link_request(WORDS("job", "worktree-discard", "arg", removed), NO_BYTES, on_managed, NULL);
    free(removed);
    complete_forget_files();
}

void agents_manage_worktrees(const char *words) {
    AUTO_STRV struct strv given = { 0 }, request = { 0 };
    strv_split(&given, words, " \t\n");
    strv_add_all(&request, WORDS("job", "worktree", "as-text", "true"));
    STRV_EACH (word, &given)
        pairs_add(&request, "arg", word);
    bool removes = given.len == 2 && streq(given.item[0], "remove");
    link_request(
        strv_items(&request), NO_BYTES, on_managed, removes ? xstrdup(given.item[1]) : NULL);
}

static link_replied on_exported;

static void refresh_transcript(void) {
    shown.outdated = shown.reading;
    if (shown.reading || !(shown.opens || viewer_document(shown.title)))
        return;
    shown.reading = true;
    shown.was_busy = turn_is_running() || tasks_are_running();
    link_request(WORDS("job", "sessions", "arg", "export", "arg", shown.title + strlen(MARK)),
        NO_BYTES, on_exported, NULL);
}

bool agents_open_transcript(const struct entry *entry) {
    const char *text = buf_text(&entry->text);
    if (!has_prefix(text, MARK) || strspn(text + strlen(MARK), "0123456789abcdef-") != ID_LENGTH)
        return false;
    free(shown.title);
    shown.title = xstrndup(text, strlen(MARK) + ID_LENGTH);
    shown.opens = true;
    refresh_transcript();
    return true;
}

/* It is read again while anything runs, and once more after that. */
static void on_exported(void *context, const struct reply *reply) {
    static struct event *timer;
    if (reply->state == SERVICE_PART) {
        buf_add(&shown.text, reply->data.data, reply->data.len);
        return;
    }
    shown.reading = false;
    if (shown.outdated) {
        buf_free(&shown.text);
        refresh_transcript();
        return;
    }
    if (reply->state == SERVICE_FAILED && reply->data.len > 0)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
    if (shown.text.len > 0 && shown.title) {
        if (shown.opens)
            viewer_open_markdown(shown.title, "");
        struct entry *document = viewer_document(shown.title);
        if (document) {
            buf_truncate(&document->text, 0);
            buf_puts(&document->text, shown.text.data);
        }
        if (document && shown.was_busy)
            app_after(&timer, REFRESH_MS, refresh_transcript);
    }
    shown.opens = false;
    buf_free(&shown.text);
}
