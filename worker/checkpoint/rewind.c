/*
 * The rewind job: it shows, asks, has the writers stopped, takes the checkpoint that undoes it, has
 * itself journalled, and only then changes files.
 */
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/history.h"
#include "worker/checkpoint/preview.h"
#include "worker/checkpoint/restore.h"
#include "worker/checkpoint/scan.h"

#define HEADLINE_LIMIT 72
#define FAULT_LINES 20

struct rewind {
    struct call *call;
    struct history history;
    const struct moment *moment; /* a turn, or the rewind to undo */
    int64_t back_to;             /* 0 leaves the conversation */
    bool moves_files;
    struct digest target, now;
    struct changes changes;
};

static char *headline(const char *prompt) {
    prompt += strspn(prompt, " \t\r\n");
    size_t len = MIN(strcspn(prompt, "\r\n"), HEADLINE_LIMIT);
    while (len > 0 && (prompt[len] & 0xc0) == 0x80)
        len--;
    return xasprintf("%.*s%s", (int)len, *prompt ? prompt : "",
        *prompt == '\0'   ? "(an attachment)"
            : prompt[len] ? "…"
                          : "");
}

static void list_prompts(struct call *call, const struct history *history) {
    chan_send(call->chan, JOB_ROW, TEXT("prompts"), LIST(&(struct strv){ 0 }));
    for (size_t i = 0; i < history->len; i++) {
        const struct moment *turn = &history->moment[i];
        AUTO_STRV struct strv row = { 0 };
        if (turn->number == 0)
            continue;
        AUTO_FREE char *text = headline(turn->prompt);
        pairs_add_num(&row, "number", (int64_t)turn->number);
        pairs_add_num(&row, "edited", (int64_t)turn->edited);
        pairs_add(&row, "prompt", text);
        chan_send(call->chan, JOB_ROW, TEXT("prompts"), LIST(&row));
    }
    if (history_last_rewind(history) && pairs_get(&call->arguments, "interface"))
        chan_send(call->chan, JOB_ROW, TEXT("prompts"), LIST_OF(WORDS("number", "undo")));
}

static _Noreturn void refuse_files(const struct rewind *rewind, const char *why) {
    size_t number = rewind->moment->number;
    AUTO_FREE char *word = number ? xasprintf("%zu", number) : xstrdup("undo");
    fatal("cannot rewind the files: %s. \"%s conversation\" rewinds only the conversation", why,
        word);
}

static void aim(struct rewind *rewind, const char *point, const char *only) {
    bool files = !streq(only, "conversation"), conversation = !streq(only, "files");
    if (streq(point, "undo")) {
        const struct moment *last = rewind->moment = history_last_rewind(&rewind->history);
        if (last == NULL)
            fatal("this session has not been rewound");
        rewind->moves_files = files && last->has_tree;
        rewind->target = last->from;
        rewind->back_to = conversation && last->back_to > 0 ? last->sequence : 0;
        return;
    }
    rewind->moment = history_prompt(&rewind->history, point);
    enum finding finding = history_files_at(&rewind->history, rewind->moment, &rewind->target);
    if (files && finding == FOUND_NOTHING)
        refuse_files(rewind, "no checkpoint was taken at that prompt");
    rewind->moves_files = files && finding == FOUND_TREE;
    rewind->back_to = conversation ? rewind->moment->sequence : 0;
}

/* Leaves the store open. */
static void survey(struct rewind *rewind) {
    store_open(checkpoint_session(rewind->call));
    if (!store_keeps(&rewind->target))
        refuse_files(rewind, "that checkpoint has been pruned");
    scan_workspace(rewind->call, &rewind->target, &rewind->now);
    changes_free(&rewind->changes);
    changes_find(&rewind->changes, &rewind->now, &rewind->target);
}

/* Plan mode and a read-only profile bind a rewind too. */
static void check_writable(const struct rewind *rewind) {
    const struct job_context *cell = rewind->call->cell;
    AUTO_FREE char *reason = NULL;
    for (size_t i = 0; i < rewind->changes.len; i++) {
        const struct change *change = &rewind->changes.change[i];
        AUTO_FREE char *path = xasprintf("%s/%s", cell->workspace, change->path), *why = NULL,
                       *grant = NULL;
        if (change_excuse(change) || !change_is_edit(change))
            continue;
        if (!cell->blocks(path, true, &why, &grant))
            return;
        if (reason == NULL)
            reason = xasprintf("the sandbox blocks %s", why);
    }
    if (reason)
        refuse_files(rewind, reason);
}

static void describe(struct buf *out, const struct rewind *rewind) {
    const struct moment *turn = rewind->moment;
    size_t later = rewind->history.prompts - turn->number;
    if (rewind->back_to == 0)
        buf_puts(out, "The conversation stays as it is.\n");
    else if (turn->number == 0)
        buf_puts(out, "The conversation returns to where it was before the last rewind.\n");
    else if (later == 0)
        buf_puts(out, "The conversation loses this prompt and what followed it.\n");
    else
        buf_printf(out, "The conversation loses this prompt and the %zu after it.\n", later);
    AUTO_STRV struct strv outside = { 0 };
    if (rewind->moves_files)
        history_outside_edits(&rewind->history, turn, &rewind->now, &outside);
    preview_changes(out, &rewind->changes, &outside);
}

/* Returns only on a yes. The store is not kept from other sessions meanwhile. */
static void ask(struct rewind *rewind, const char *preview) {
    const struct moment *turn = rewind->moment;
    AUTO_FREE char *prompt = turn->number ? headline(turn->prompt) : NULL;
    AUTO_FREE char *title = prompt ? xasprintf("Rewind to before prompt %zu?", turn->number)
                                   : xstrdup("Undo the last rewind?");
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s%s%s", prompt ? prompt : "", prompt ? "\n\n" : "", preview);
    if (rewind->moves_files)
        store_close();
    call_await_confirm(rewind->call, title, prompt ? "Rewind" : "Undo it", &text);
}

/* What is agreed to is what happens: if the list has changed since, the person is asked again. */
static void agree(struct rewind *rewind) {
    AUTO_BUF struct buf shown = { 0 };
    for (;;) {
        AUTO_BUF struct buf preview = { 0 };
        if (rewind->moves_files)
            survey(rewind);
        check_writable(rewind);
        describe(&preview, rewind);
        if (streq(preview.data, shown.data))
            return;
        buf_truncate(&shown, 0);
        buf_puts(&shown, preview.data);
        ask(rewind, preview.data);
        /* Also if no file has changed yet: a subagent may be about to change one. */
        chan_send(rewind->call->chan, JOB_STOP_WRITERS);
        call_await_go(rewind->call);
    }
}

/* A turn may have come and gone while the question was open, from another client or a schedule. */
static void check_still_true(const struct rewind *rewind) {
    static struct history now;
    history_read(&now, checkpoint_session(rewind->call));
    for (size_t i = rewind->history.len; i < now.len; i++)
        if (now.moment[i].kind == MOMENT_TURN || now.moment[i].kind == MOMENT_REWIND)
            fatal("the session has gone on meanwhile, so nothing was changed; ask again");
}

static void record(struct rewind *rewind) {
    char from[HASH_TEXT_SIZE] = "", tree[HASH_TEXT_SIZE] = "";
    const char *what = rewind->back_to == 0 ? "the files"
        : rewind->moves_files               ? "the files and the conversation"
                                            : "the conversation";
    AUTO_FREE char *to = xasprintf("%jd", rewind->back_to);
    AUTO_FREE char *note = rewind->moment->number
        ? xasprintf("Rewound %s to before prompt %zu.", what, rewind->moment->number)
        : xstrdup("Undid the last rewind.");
    if (rewind->moves_files) {
        digest_print(&rewind->now, from);
        digest_print(&rewind->target, tree);
        AUTO_FREE char *mark = checkpoint_restoring_mark(rewind->call);
        close(openat(store_directory(), mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        /* The copies of what is about to be replaced must outlast a power cut. */
        if (fsync(store_directory()) < 0)
            fatal("cannot save the checkpoint that would undo this: %m");
    }
    chan_send(rewind->call->chan, JOB_REWIND,
        LIST_OF(WORDS("to", to, "from", from, "tree", tree, "note", note)));
    call_await_go(rewind->call);
    /* The interface shows the record itself. */
    if (!pairs_get(&rewind->call->arguments, "interface"))
        buf_printf(&rewind->call->text, "%s ", note);
}

static void restore(struct rewind *rewind) {
    struct call *call = rewind->call;
    AUTO_STRV struct strv faults = { 0 };
    call->may_have_written = true;
    size_t done = restore_changes(call->cell, &rewind->changes, &faults);
    AUTO_FREE char *mark = checkpoint_restoring_mark(call);
    if (rewind->moves_files)
        unlinkat(store_directory(), mark, 0);
    buf_printf(&call->text, "%zu file%s changed.", done, done == 1 ? "" : "s");
    if (faults.len == 0)
        return;
    buf_printf(&call->text, " %zu could not be:", faults.len);
    for (size_t i = 0; i < MIN(faults.len, FAULT_LINES); i++)
        buf_printf(&call->text, "\n  %s", faults.item[i]);
    call_finish(call, 1);
}

void rewind_run(struct call *call) {
    static struct rewind rewind;
    AUTO_STRV struct strv operands = { 0 };
    rewind.call = call;
    checkpoint_operands(call, &operands);
    history_read(&rewind.history, checkpoint_session(call));
    if (operands.len == 0) {
        list_prompts(call, &rewind.history);
        return;
    }
    const char *only = operands.item[1];
    if (operands.len > 2 || (only && word_index(WORDS("files", "conversation"), only) < 0))
        fatal("give a prompt's number or undo, and then at most one of files and conversation");
    aim(&rewind, operands.item[0], only);
    if (rewind.back_to == 0 && !rewind.moves_files)
        fatal("there is nothing of the kind to rewind");
    agree(&rewind);
    check_still_true(&rewind);
    record(&rewind);
    if (rewind.back_to && rewind.moment->number && pairs_get(&call->arguments, "interface"))
        chan_send(
            call->chan, JOB_ROW, TEXT("prompts"), LIST_OF(WORDS("draft", rewind.moment->prompt)));
    restore(&rewind);
    buf_putc(&call->text, '\n');
}
