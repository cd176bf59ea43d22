#include "worker/tools/library/pin.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/tools/library/bundle.h"
#include "worker/tools/path.h"

static const char *variable_of(const struct call *call, const char *start) {
    PAIRS_EACH (name, entry, &call->arguments)
        if (streq(name, "env") && has_prefix(entry, start))
            return entry + strlen(start);
    return NULL;
}

static char *replaced(const char *text, const char *old, const char *new) {
    struct buf out = { 0 };
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        char next = at[strlen(old)];
        /* A neighbour's name may begin with this one's. */
        buf_printf(
            &out, "%.*s%s", (int)(at - text), text, strchr("/ \t\n\"':;&|)", next) ? new : old);
    }
    buf_puts(&out, text);
    return buf_take(&out);
}

static bool make_copy(
    struct call *call, const char *root, const char *digest, const char *copy, char **cause) {
    AUTO_BUNDLE struct bundle bundle = { 0 };
    AUTO_FREE char *fault = NULL, *draft = xasprintf("%s.%08x", copy, arc4random());
    char found[HASH_TEXT_SIZE];
    if (!bundle_read(call, root, "/", &bundle, &fault) ||
        !streq(bundle_digest(&bundle, found), digest))
        return fail(
            cause, "%s has changed since you trusted it: review it with /hooks trust", root);
    /* Another job may have been quicker. */
    bool made =
        (bundle_write(&bundle, draft) && (rename(draft, copy) == 0 || errno == ENOTEMPTY)) ||
        fail(cause, "there is no place for a copy of %s: %m", root);
    bundle_remove(draft);
    return made;
}

bool pin_plugin(
    struct call *call, const char *root, const char *digest, struct strv *pairs, char **cause) {
    AUTO_FREE char *old = xstrdup(root),
                   *copy = xasprintf("%s/plugin-%s", call->cell->output_directory, digest);
    if (access(copy, F_OK) < 0 && !make_copy(call, old, digest, copy, cause))
        return false;
    for (size_t i = 1; i < pairs->len && *old; i += 2) {
        AUTO_FREE char *value = replaced(pairs->item[i], old, copy);
        xreplace(&pairs->item[i], value);
    }
    return true;
}

void pin_server(struct call *call) {
    const char *root = variable_of(call, PIN_ROOT "="), *digest = variable_of(call, PIN_DIGEST "=");
    char *cause = NULL;
    if (root && digest && !pin_plugin(call, root, digest, &call->arguments, &cause))
        fatal("%s", cause);
}

char *pin_command(const char *command, const char *root, const char *project) {
    const char *inner = path_relative(root, project);
    AUTO_FREE char *whole = xasprintf("${CLAUDE_PROJECT_DIR}/%s", inner),
                   *quoted = xasprintf("${CLAUDE_PROJECT_DIR}\"/%s", inner),
                   *half = replaced(command, whole, "${" PIN_ROOT "}");
    return replaced(half, quoted, "${" PIN_ROOT "}\"");
}
