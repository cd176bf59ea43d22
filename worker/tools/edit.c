/*
 * search_replace and write. read_file shows neither carriage returns nor a byte order mark, so an
 * edit matches without them and puts them back, unless its own text spells them out.
 */
#include <errno.h>
#include <unistd.h>

#include "lib/text.h"
#include "worker/tools/blocked.h"
#include "worker/tools/diff.h"
#include "worker/tools/lines.h"
#include "worker/tools/rules.h"
#include "worker/tools/store.h"

#define LINES_LISTED 5

struct replacement {
    const struct buf *file;
    struct buf view; /* the file as it is searched */
    bool literal;    /* the view is the file itself, CRs and all */
    struct bytes old, new;
    /* One position, in both. It only moves forward. */
    size_t in_view, in_file;
};

static void open_for_edit(struct call *call, struct target *target) {
    const char *named = call_text(call, "file_path");
    if (has_suffix(named, "/"))
        call_fail(call, "%.200s names a directory. Give the path of a file.", named);
    target_find(call, named, target);
    /* Refused now, so that nobody is asked to approve what cannot be done. */
    if (blocked_report(call, target->path, true))
        call_fail(call, "Cannot write %s: the sandbox does not allow it.", target->shown);
    if (target->fd < 0)
        return;
    target_load(call, target);
    if (!target->whole)
        call_fail(call, "%s is over the limit of " EDIT_LIMIT_TEXT " for edits. Use a command.",
            target->shown);
    if (access(target->path, W_OK) < 0)
        target_fail(call, target, true, errno);
}

static void check_size(struct call *call, const struct buf *content) {
    if (content->len > EDIT_LIMIT)
        call_fail(call, "The result would be over the limit of " EDIT_LIMIT_TEXT " for edits.");
}

static void apply(struct call *call, struct target *target, const struct buf *content) {
    check_size(call, content);
    /* Nobody is asked about a path that the person named, so nothing of theirs is overwritten. */
    if (pairs_get(&call->options, "by_person") && target->fd >= 0)
        call_fail(call, "the file exists");
    /* In an approval, the rest of such a name would pass for lines of the diff. */
    if (strchr(target->path, '\n') || strchr(target->shown, '\n'))
        call_fail(call, "A file whose path has a line break cannot be edited. Use a command.");
    AUTO_BUF struct buf diff = { 0 };
    const char *unreadable = target_unreadable(target);
    if (unreadable)
        buf_printf(&diff, "Replaces %s of %zu bytes.\n", unreadable, target->content.len);
    diff_unified(
        &diff, target->shown, target->fd < 0 || unreadable ? NULL : &target->content, content);
    call_await_commit(call, target->path, &diff);
    store_file(call, target, content);
}

static void write_whole(struct call *call, struct target *target, const char *text) {
    AUTO_BUF struct buf content = { 0 };
    bool bom = has_prefix(buf_text(&target->content), TEXT_BOM) && !has_prefix(text, TEXT_BOM);
    bool crlf =
        !target_unreadable(target) && lines_mostly_crlf(&target->content) && !strstr(text, "\r\n");
    buf_puts(&content, bom ? TEXT_BOM : "");
    if (crlf)
        lines_add_crlf(&content, text, strlen(text));
    else
        buf_puts(&content, text);
    apply(call, target, &content);
    buf_printf(&call->text, "%s %s (%zu bytes%s).", target->fd < 0 ? "Created" : "Wrote",
        target->shown, content.len, crlf ? ", keeping its CRLF line ends" : "");
    rules_send_deeper(call, target->path);
}

void edit_write(struct call *call) {
    const char *text = call_text(call, "content");
    struct target target;
    open_for_edit(call, &target);
    write_whole(call, &target, text);
}

/* The offset of the first match at or after from, or -1. */
static ssize_t find(const struct buf *view, struct bytes text, size_t from) {
    const char *match = memmem(buf_text(view) + from, view->len - from, text.data, text.len);
    return match ? match - view->data : -1;
}

static _Noreturn void fail_absent(
    struct call *call, const struct target *target, const struct replacement *edit) {
    const char *first = edit->old.data + strspn(edit->old.data, " \t\r\n");
    struct bytes line = { first, strcspn(first, "\r\n") };
    ssize_t near = line.len > 0 ? find(&edit->view, line, 0) : -1;
    if (near >= 0)
        call_fail(call,
            "old_string is not in %s. Its first line resembles line %zu: read the file "
            "there, "
            "and copy the text exactly, with its indentation and without line numbers.",
            target->shown, lines_number(&edit->view, (size_t)near));
    call_fail(call,
        "old_string is not in %s. Read the file, and copy the text exactly, without line "
        "numbers.",
        target->shown);
}

/* Matches that overlap are ambiguous too. */
static void check_unique(
    struct call *call, const struct target *target, const struct replacement *edit, ssize_t at) {
    if (find(&edit->view, edit->old, (size_t)at + 1) < 0)
        return;
    AUTO_BUF struct buf lines = { 0 };
    for (int i = 0; at >= 0 && i < LINES_LISTED; i++) {
        buf_printf(&lines, "%s%zu", i ? ", " : "", lines_number(&edit->view, (size_t)at));
        at = find(&edit->view, edit->old, (size_t)at + 1);
    }
    call_fail(call,
        "old_string matches more than once in %s, at lines %s%s. Include more of the text "
        "around "
        "it, or set replace_all.",
        target->shown, lines.data, at >= 0 ? " and more" : "");
}

/* Moves to an offset in the view, and returns the bytes of the file that were passed. */
static struct bytes advance(struct replacement *edit, size_t to) {
    const char *data = edit->file->data;
    size_t from = edit->in_file;
    for (; edit->in_view < to; edit->in_view++, edit->in_file++)
        if (!edit->literal && data[edit->in_file] == '\r' && data[edit->in_file + 1] == '\n')
            edit->in_file++;
    return (struct bytes){ data + from, edit->in_file - from };
}

/* New lines end as the line that they join does. *line_end caches where that is. */
static bool joins_crlf(const struct replacement *edit, const char **line_end) {
    const char *start = edit->file->data, *here = start + edit->in_file;
    const char *end = start + edit->file->len;
    if (*line_end == NULL || *line_end < here) {
        const char *next = memchr(here, '\n', (size_t)(end - here));
        *line_end = next ? next : end;
    }
    return *line_end > start && (*line_end)[-1] == '\r';
}

/* Returns the number of matches. What old and new share at either end keeps its own bytes. */
static size_t replace_matches(struct call *call, struct replacement *edit, struct buf *out) {
    struct bytes old = edit->old, new = edit->new;
    size_t head = 0, tail = 0, count = 0;
    while (head < old.len && head < new.len &&old.data[head] == new.data[head])
        head++;
    while (head + tail < old.len &&
        head + tail < new.len &&old.data[old.len - 1 - tail] == new.data[new.len - 1 - tail])
        tail++;
    const char *line_end = NULL, *file_end = edit->file->data + edit->file->len;
    bool mostly_crlf = lines_mostly_crlf(edit->file);
    for (ssize_t at = find(&edit->view, old, 0); at >= 0; count++) {
        struct bytes kept = advance(edit, (size_t)at + head);
        buf_add(out, kept.data, kept.len);
        bool crlf = joins_crlf(edit, &line_end) || (line_end == file_end && mostly_crlf);
        if (crlf && !edit->literal)
            lines_add_crlf(out, new.data + head, new.len - head - tail);
        else
            buf_add(out, new.data + head, new.len - head - tail);
        check_size(call, out);
        advance(edit, (size_t)at + old.len - tail);
        at = find(&edit->view, old, (size_t)at + old.len);
    }
    buf_add(out, edit->file->data + edit->in_file, edit->file->len - edit->in_file);
    return count;
}

static void replace(
    struct call *call, struct target *target, const char *old, const char *new, bool all) {
    struct replacement edit = { .file = &target->content,
        .literal = strchr(old, '\r') != NULL,
        .old = { old, strlen(old) },
        .new = { new, strlen(new) } };
    if (edit.literal)
        buf_add(&edit.view, edit.file->data, edit.file->len);
    else
        lines_add_lf(&edit.view, edit.file->data, edit.file->len);
    ssize_t first = find(&edit.view, edit.old, 0);
    if (first < 0)
        fail_absent(call, target, &edit);
    if (!all)
        check_unique(call, target, &edit, first);

    AUTO_BUF struct buf content = { 0 };
    size_t count = replace_matches(call, &edit, &content);
    size_t line = lines_number(&edit.view, (size_t)first);
    buf_free(&edit.view);
    apply(call, target, &content);
    if (count == 1)
        buf_printf(&call->text, "Edited %s at line %zu.", target->shown, line);
    else
        buf_printf(
            &call->text, "Edited %s in %zu places, from line %zu on.", target->shown, count, line);
    rules_send_deeper(call, target->path);
}

void edit_replace(struct call *call) {
    const char *old = call_text(call, "old_string"), *new = call_text(call, "new_string");
    bool all = call_flag(call, "replace_all");
    struct target target;
    if (streq(old, new))
        call_fail(call, "old_string and new_string are the same, so nothing would change.");
    open_for_edit(call, &target);
    const char *unreadable = target_unreadable(&target);
    if (*old == '\0' && target.content.len == 0)
        write_whole(call, &target, new);
    else if (*old == '\0')
        call_fail(call, "old_string is empty. Give the text to replace, or use write.");
    else if (target.fd < 0)
        call_fail(call, "%s does not exist. Use write to create it.", target.shown);
    else if (unreadable)
        call_fail(call, "%s is %s, which this tool cannot edit.", target.shown, unreadable);
    else
        replace(call, &target, old, new, all);
}
