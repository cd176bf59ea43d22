/* The diff job: what git diff would print, with or without git. */
#include "lib/log.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/history.h"
#include "worker/checkpoint/scan.h"
#include "worker/checkpoint/tree.h"
#include "worker/tools/diff.h"

#define PIECE_SIZE 65536
/* Past this, only the files' names are given. */
#define PATCH_LIMIT (16U << 20)

static unsigned git_mode(const struct state *state) {
    return state->kind == KIND_LINK ? 0120000 : state->mode & 0100 ? 0100755 : 0100644;
}

static bool has_contents(const struct state *state) {
    return state->kind == KIND_FILE || state->kind == KIND_LINK;
}

static bool load_text(const struct state *state, struct buf *text) {
    if (state && !store_get(&state->digest, text))
        fatal("the checkpoint is damaged");
    return memchr(buf_text(text), '\0', text->len) == NULL;
}

static void add_name(struct buf *out, const char *mark, const char *prefix, const char *path) {
    buf_puts(out, mark);
    if (path)
        change_add_path(out, prefix, path);
    buf_puts(out, path == NULL ? "/dev/null\n" : strchr(path, ' ') ? "\t\n" : "\n");
}

static void add_hunks(
    struct buf *out, const char *path, const struct state *from, const struct state *to) {
    AUTO_BUF struct buf old = { 0 }, new = { 0 }, diff = { 0 };
    if (!load_text(from, &old) || !load_text(to, &new)) {
        buf_puts(out, "Binary files differ\n");
        return;
    }
    diff_unified(&diff, "", &old, &new);
    const char *hunks = strchr(diff.data, '@');
    if (hunks == NULL)
        return;
    add_name(out, "--- ", "a/", from ? path : NULL);
    add_name(out, "+++ ", "b/", to ? path : NULL);
    buf_puts(out, hunks);
}

/* from or to is NULL if there is no file on that side. */
static void add_file(struct buf *out, const char *path, const struct state *from,
    const struct state *to, bool brief) {
    buf_puts(out, "diff --git ");
    change_add_path(out, "a/", path);
    buf_putc(out, ' ');
    change_add_path(out, "b/", path);
    buf_putc(out, '\n');
    if (from == NULL || to == NULL)
        buf_printf(out, "%s file mode %o\n", to ? "new" : "deleted", git_mode(to ? to : from));
    else if (git_mode(from) != git_mode(to))
        buf_printf(out, "old mode %o\nnew mode %o\n", git_mode(from), git_mode(to));
    if (brief)
        buf_puts(out, "Left out: the diff is too long\n");
    else
        add_hunks(out, path, from, to);
}

/* What a patch cannot say. git apply passes over such lines. */
static void add_remark(struct buf *out, const struct change *change) {
    buf_puts(out, "# ");
    change_add_path(out, "", change->path);
    if (change_excuse(change))
        buf_printf(out, ": changed, but %s\n", change_excuse(change));
    else if (change->from.kind == change->to.kind)
        buf_printf(out, ": mode %o is now %o\n", change->from.mode, change->to.mode);
    else
        buf_printf(out, ": %s empty directory\n", change->to.kind ? "new" : "deleted");
}

static void add_change(struct buf *out, const struct change *change, bool brief) {
    const struct state *from = has_contents(&change->from) ? &change->from : NULL,
                       *to = has_contents(&change->to) ? &change->to : NULL;
    if (change_excuse(change) || (from == NULL && to == NULL) ||
        (from && to && git_mode(from) == git_mode(to) &&
            digest_equal(&from->digest, &to->digest))) {
        add_remark(out, change);
    } else if (from && to && from->kind != to->kind) {
        add_file(out, change->path, from, NULL, brief);
        add_file(out, change->path, NULL, to, brief);
    } else {
        add_file(out, change->path, from, to, brief);
    }
}

static void send_patch(struct call *call, const struct changes *changes) {
    AUTO_BUF struct buf out = { 0 };
    size_t sent = 0;
    for (size_t i = 0; i < changes->len; i++) {
        if (change_is_edit(&changes->change[i]))
            add_change(&out, &changes->change[i], sent > PATCH_LIMIT);
        if (out.len < PIECE_SIZE && i + 1 < changes->len)
            continue;
        chan_send(call->chan, JOB_OUTPUT, BUF(&out));
        sent += out.len;
        buf_truncate(&out, 0);
    }
}

void patch_run(struct call *call) {
    static struct history history;
    AUTO_STRV struct strv operands = { 0 };
    AUTO_CHANGES struct changes changes = { 0 };
    struct digest then, now;
    checkpoint_operands(call, &operands);
    history_read(&history, checkpoint_session(call));
    const struct moment *turn = history_prompt(&history, operands.len ? operands.item[0] : "1");
    enum finding finding = history_files_at(&history, turn, &then);
    if (finding == FOUND_UNCHANGED)
        return;
    store_open(checkpoint_session(call));
    if (finding == FOUND_NOTHING || !store_keeps(&then))
        fatal(
            "there is no checkpoint of the files at prompt %zu; name a later prompt", turn->number);
    scan_workspace(call, &then, &now);
    changes_find(&changes, &then, &now);
    /* A pager may take its time, and the open packs can be read without the lock. */
    store_unlock();
    send_patch(call, &changes);
}
