/* What a session's journal says of its prompts, its checkpoints and its rewinds. */
#pragma once

#include "lib/strv.h"
#include "worker/checkpoint/store.h"

enum moment_kind {
    MOMENT_TURN,
    MOMENT_WRITE,  /* a call that may have written */
    MOMENT_BEFORE, /* a checkpoint, at a turn's start */
    MOMENT_AFTER,
    MOMENT_REWIND,
};

struct moment {
    enum moment_kind kind;
    int64_t sequence;
    /* Of a turn: its prompt and that one's number, 0 if it has none or has been rewound. */
    char *prompt;
    size_t number, edited;
    /* Of a rewind: where the conversation went back to or 0, and the files that it replaced. */
    int64_t back_to;
    struct digest from;
    bool has_tree;
    struct digest tree;
};

/* Everything in the order in which it happened, rewound or not. */
struct history {
    struct moment *moment;
    size_t len, prompts;
};

enum finding { FOUND_TREE, FOUND_UNCHANGED, FOUND_NOTHING };

/* Fills a zeroed history. A failure is fatal. */
void history_read(struct history *history, const char *session);
/* The turn of the prompt with this number, as the person typed it. Having none is fatal. */
const struct moment *history_prompt(const struct history *history, const char *number);
/* The latest rewind, or NULL. */
const struct moment *history_last_rewind(const struct history *history);
/* The files as they were when a turn began. If unchanged, no tool has written since. */
enum finding history_files_at(
    const struct history *history, const struct moment *turn, struct digest *tree);
/* Appends, sorted, the paths that changed after that moment while no turn of this session did. */
void history_outside_edits(const struct history *history, const struct moment *since,
    const struct digest *now, struct strv *paths);
