/* A directory as a stored object, and what differs between two checkpoints. */
#pragma once

#include "worker/checkpoint/store.h"

/* An entry of this name stands for every name that its directory does not list. */
#define TREE_UNSEEN ""

#define AUTO_TREE __attribute__((cleanup(tree_free)))
#define AUTO_CHANGES __attribute__((cleanup(changes_free)))

/* Of the last four a checkpoint knows only that they were there. */
enum kind {
    KIND_ABSENT = 0,
    KIND_FILE = 'f',
    KIND_LINK = 'l',
    KIND_DIRECTORY = 'd',
    KIND_IGNORED = 'i',
    KIND_HIDDEN = 'h',
    KIND_LARGE = 'b', /* its digest is of its size and time, so that a change shows */
    KIND_SPECIAL = 's',
};

struct state {
    enum kind kind;
    unsigned mode;
    struct digest digest;
};

struct tree_entry {
    const char *name;
    struct state state;
};

/* Zero is empty. Entries are in the order of strcmp(). */
struct tree {
    struct buf text;
    struct tree_entry *entry;
    size_t len;
};

struct change {
    char *path; /* from the workspace */
    struct state from, to;
    size_t below; /* how many of the changes that follow lie within it */
};

/* Zero is empty. A directory comes before what it holds. */
struct changes {
    struct change *change;
    size_t len, capacity;
};

/* Why a checkpoint does not hold such an entry, or NULL if it does or there is none. */
const char *kind_excuse(enum kind kind);

void tree_add(struct buf *text, const char *name, const struct state *state);
/* Fills a zeroed tree. Returns false if the object is missing or damaged. */
bool tree_load(struct tree *tree, const struct digest *digest);
const struct state *tree_find(const struct tree *tree, const char *name);
void tree_free(struct tree *tree);

/* Appends what differs. A damaged checkpoint is fatal. */
void changes_find(struct changes *changes, const struct digest *from, const struct digest *to);
void changes_free(struct changes *changes);
/* Why a rewind must leave this path alone, or NULL. */
const char *change_excuse(const struct change *change);
/* Whether it is a directory that is listed only for what it holds. */
bool change_is_passage(const struct change *change);
/* Whether it counts as a changed file: a directory does only if nothing in it speaks for it. */
bool change_is_edit(const struct change *change);
/* Appends prefix and path, in git's quotes if they hold anything that could mislead. */
void change_add_path(struct buf *out, const char *prefix, const char *path);
