#include "supervisor/includes.h"

#define FILE_LIMIT (4U << 20)

void revise_list(unsigned origins, const char *pattern, struct strv *pairs) {
    CONFIG_EACH (setting, origins, NULL) {
        if (fnmatch(pattern, setting->name, FNM_EXTMATCH) != 0)
            continue;
        strv_add_all(pairs, WORDS("setting", setting->name, "source", setting->file));
        pairs_add(pairs, "section", setting->key.len > 2 ? setting->key.item[1] : NULL);
        pairs_add_num(pairs, "origin", setting->origin);
        pairs_add(pairs, "value", setting->origin == FROM_UNTRUSTED ? NULL : setting->value);
        if (setting->origin != FROM_UNTRUSTED)
            strv_add_all(pairs, strv_items(&setting->detail));
    }
}

/* Keeps the edited text, or the error. */
static bool on_parsed(void *outcome, struct msg *msg) {
    pairs_add(outcome, msg->type == PARSE_DONE ? "error" : "text", msg->field[0].bytes.data);
    return true;
}

char *revise_text(const char *file, const char *text, const char *const *key,
    const char *const *values, char **cause) {
    static const struct route routes[] = { { PARSE_EDITED, ANY_STATE, on_parsed },
        { PARSE_DONE, ANY_STATE, on_parsed }, { 0 } };
    static const struct peer peer = { "kigi-parse", routes };
    AUTO_FREE char *own = home_path("config.toml");
    AUTO_BUF struct buf old = { 0 };
    AUTO_STRV struct strv outcome = { 0 };
    buf_puts(&old, file ? text : "");
    if (!file && !file_read(AT_FDCWD, own, FILE_LIMIT, &old) && errno != ENOENT) {
        fail(cause, "cannot read %s: %m", own);
        return NULL;
    }
    struct child parser = child_start(&peer, &outcome, false);
    chan_send(parser.chan, SUP_EDIT_SETTING, TEXT(file ? file : own), BUF(&old), LIST_OF(key),
        LIST_OF(values));
    while (!pairs_get(&outcome, "error") && chan_wait(parser.chan, -1))
        continue;
    child_stop(&parser, false);
    if (*pairs_text(&outcome, "error"))
        xreplace(cause, pairs_get(&outcome, "error"));
    return pairs_get(&outcome, "text") ? xstrdup(pairs_get(&outcome, "text")) : NULL;
}

bool revise_save(const char *text, char **cause) {
    /* A config.toml that is a link into someone's dotfiles stays one. */
    AUTO_FREE char *named = home_path("config.toml"), *real = realpath(named, NULL);
    provider_forget();
    return text && (file_replace(real ? real : named, text, strlen(text)) || fail(cause, "%m"));
}

/* The parser reads the words, and changes a file only if they concern it. */
bool revise_servers(const char *const *words, char **cause) {
    AUTO_STRV struct strv file = { 0 };
    AUTO_FREE char *own = revise_text(NULL, NULL, WORDS("mcp_servers", "user"), words, cause);
    if (*cause || (own && streq(words[0], "add")))
        return !*cause && revise_save(own, cause);
    struct cell *cell = boundary_cell(false, cause);
    if (!cell || !cell_query(cell, "project_config", NULL, &file, NULL, cause))
        return false;
    AUTO_FREE char *theirs = revise_text(pairs_text(&file, "path"), pairs_text(&file, "text"),
        WORDS("mcp_servers", "project"), words, cause);
    if (*cause)
        return false;
    if (!own == !theirs)
        return fail(cause,
            own ? "both scopes have that server: give --scope" : "no config.toml has that server");
    pairs_add(&file, "new_text", theirs);
    return own ? revise_save(own, cause)
               : cell_query(cell, "project_config", &file, NULL, NULL, cause);
}
