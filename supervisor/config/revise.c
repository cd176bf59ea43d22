#include "supervisor/includes.h"

#define FILE_LIMIT (4U << 20)

enum { EDITING = CHAN_FIRST_STATE, DONE = 2 };

struct strv *revise_list(unsigned origins, const char *pattern) {
    struct strv *pairs = temp_list();
    CONFIG_EACH (setting, origins, pattern) {
        PAIRS_ADD(pairs, "setting", setting->name, "source", setting->file, "section",
            setting->key.len > 2 ? setting->key.item[1] : NULL, "origin",
            temp_number(setting->origin));
        if (setting->origin != FROM_UNTRUSTED)
            strv_append(PAIRS_ADD(pairs, "value", setting->value), &setting->detail);
    }
    return pairs;
}

static void on_parsed(void *outcome, struct msg *msg) {
    pairs_add(outcome, msg->type == PARSE_DONE ? "error" : "new_text", MSG_TEXT(msg, 0));
}

/* Pairs, with new_text if the change concerns this file. */
static struct strv *edit(
    const char *file, struct bytes text, const char *const *key, const char *const *values) {
    static const struct route routes[] = { { PARSE_EDITED, EDITING, .take = on_parsed },
        { PARSE_DONE, EDITING, .take = on_parsed, .next = DONE }, { 0 } };
    static const struct peer peer = { "kigi-parse", routes };
    struct strv *outcome = temp_list();
    struct child parser = child_start(&peer, outcome);
    chan_send(parser.chan, SUP_EDIT_SETTING, TEXT(file), SPAN(text), LIST_OF(key), LIST_OF(values));
    child_wait(parser.chan, EDITING, -1);
    child_stop(&parser, false);
    const char *error = either(pairs_get(outcome, "error"), "kigi-parse ended unexpectedly");
    return *error ? failure("%s", error) : outcome;
}

static struct strv *edit_own(const char *const *key, const char *const *values) {
    const char *path = home_path("config.toml");
    struct buf *old = temp_buf();
    if (!file_read(AT_FDCWD, path, FILE_LIMIT, old) && errno != ENOENT)
        return failure("cannot read %s: %m", path);
    return edit(path, buf_bytes(old), key, values);
}

static bool save_own(const char *text) {
    /* A config.toml that is a link into someone's dotfiles stays one. */
    const char *path = either(temp_real(home_path("config.toml")), home_path("config.toml"));
    provider_forget();
    return file_replace(path, text, strlen(text)) || failure("cannot save %s: %m", path);
}

bool revise_own(const char *const *key, const char *const *values) {
    const struct strv *edited = edit_own(key, values);
    return edited && (!pairs_get(edited, "new_text") || save_own(pairs_get(edited, "new_text")));
}

/* The parser reads the words, and changes a file only if they concern it. */
bool revise_servers(const char *const *words) {
    const struct strv *edited = edit_own(WORDS("mcp_servers", "user"), words);
    const char *own = pairs_get(edited, "new_text");
    if (edited == NULL || (own && streq(words[0], "add")))
        return edited && save_own(own);
    struct strv *file = cell_query(boundary_cell(false), "project_config", NULL);
    if (!file ||
        !(edited = edit(pairs_text(file, "path"), bytes_of(pairs_text(file, "text")),
              WORDS("mcp_servers", "project"), words)))
        return false;
    const char *theirs = pairs_get(edited, "new_text");
    if (!own == !theirs)
        return failure(
            own ? "both scopes have that server: give --scope" : "no config.toml has that server");
    pairs_add(file, "new_text", theirs);
    return own ? save_own(own) : cell_query(boundary_cell(false), "project_config", file) != NULL;
}
