#include "supervisor/revise.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/file.h"
#include "supervisor/child.h"
#include "supervisor/home.h"

#define FILE_LIMIT (4U << 20)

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
    return text && (file_replace(real ? real : named, text, strlen(text)) || fail(cause, "%m"));
}
