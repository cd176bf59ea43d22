/* One file being read: where its entries and complaints go. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"
#include "worker/parse/node.h"

enum format {
    FORMAT_CONFIG = 1,
    FORMAT_REQUIREMENTS = 2,
    FORMAT_SANDBOX = 4,
    FORMAT_PROJECT = 8,
    FORMAT_CLAUDE = 16,
    FORMAT_HOOKS = 32,
    FORMAT_PAGER = 64,
    FORMAT_PERSONA = 128,
    FORMAT_MCP = 256,
};

struct reading {
    enum format format;
    const char *file;
    struct buf *frames; /* for the supervisor; NULL only checks the file */
    char *error;        /* the first one, for the owner to free */
    unsigned warnings, entries;
};

/* Parses contents as the format's syntax. Returns NULL after recording the error. */
struct node *reading_parse(struct reading *reading, struct bytes contents);
/* Nothing is sent after an error. detail may be NULL. */
void reading_emit(struct reading *reading, const struct node *at, const char *const *key,
    const char *value, const struct strv *detail);
/* An error if stops, or else a warning. Returns false. */
bool reading_complain(struct reading *reading, const struct node *at, bool stops,
    const char *format, ...) PRINTF(4, 5);

/* How many edits lie between two words, setting aside letter case, - and _. */
size_t word_distance(const char *a, const char *b);
/* Whether written is close enough to be a slip for meant. */
bool word_is_near(const char *written, const char *meant);
/*
 * Looks written up in choices, which are separated by spaces and of the form WORD or ALIAS=WORD.
 * Returns the word for the caller to free, or NULL; then *near, if asked for, is a guess or NULL.
 */
char *word_choose(const char *choices, const char *written, char **near);
