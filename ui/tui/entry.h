/* One item of the conversation, and how it looks. */
#pragma once

#include <time.h>

#include "lib/protocol.h"
#include "lib/strv.h"
#include "ui/tui/text/sheet.h"

enum entry_kind {
    ENTRY_WELCOME,
    ENTRY_PROMPT,
    ENTRY_ANSWER,
    ENTRY_THOUGHT,
    ENTRY_COMMAND, /* the model's, or the person's own */
    ENTRY_EDIT,
    ENTRY_CALL, /* of any other tool */
    ENTRY_PLAN,
    ENTRY_NOTICE,
    ENTRY_RECEIPT,
    ENTRY_REPORT,
};

enum entry_state {
    STATE_DONE,
    STATE_WAITING,
    STATE_RUNNING,
    STATE_FAILED,
    STATE_REFUSED,
    STATE_CANCELLED
};
enum fold { FOLD_USUAL, FOLD_CLOSED, FOLD_OPEN };

struct entry {
    enum entry_kind kind;
    enum entry_state state;
    enum notice_level level;
    enum fold fold;
    bool raw;      /* Markdown is shown as written */
    bool attached; /* no blank row comes before it */
    int64_t call;
    time_t time; /* 0 if it is from an earlier run */
    char *title;
    char *subject;   /* a call's command or path */
    struct buf text; /* Markdown, or a call's output */
    struct buf diff;
    struct strv facts; /* pairs: a plan's status and item, a receipt, a prompt's attachments */

    struct entry *before, *after; /* the calls next to it, for group.h */

    /* The layout, kept while the entry is in sight. Of an answer, the settled part is reused. */
    struct sheet rows;
    int width; /* 0 if rows are out of date */
    int settled_rows, settled_width;
    size_t settled_text;
};

/* Its rows, from a blank one unless it is attached. */
const struct sheet *entry_rows(struct entry *entry, int width);
/* Its contents have grown or changed. */
void entry_touch(struct entry *entry);
/* Drops the layout. */
void entry_forget(struct entry *entry);
/* Lays it out afresh, folded as asked. */
void entry_render(const struct entry *entry, enum fold fold, struct sheet *sheet, int width);
bool entry_is_finished(const struct entry *entry);
/* What copying it gives. */
const char *entry_content(const struct entry *entry);
/* Adds a row for each item of a plan. */
void entry_render_plan(const struct strv *plan, struct sheet *sheet, int width, enum wrap wrap);
void entry_free(struct entry *entry);
