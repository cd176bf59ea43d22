/* The stored sessions, as directories. Nothing here parses a journal's records. */
#pragma once

#include <sys/stat.h>

#include "lib/strv.h"

#define JOURNAL_NAME "journal.jsonl"
#define TITLE_NAME "title.json"
#define INDEX_DIRECTORY ".index"
#define CHECKPOINT_DIRECTORY ".checkpoints.1"

struct stored {
    char *directory;
    const char *id;
    struct stat journal;
};

/* Zero is empty. */
struct shelf {
    struct stored *session;
    size_t len;
};

/* Appends the paths of a directory's entries, but for those that begin with a dot. */
void shelf_entries(const char *directory, struct strv *paths);
/* Whether it has a journal, whose status it then gives. */
bool shelf_is_session(const char *directory, struct stat *journal);
/* Adds the sessions of one workspace. */
void shelf_add(struct shelf *shelf, const char *place);
/* Latest first. */
void shelf_sort(struct shelf *shelf);
void shelf_free(struct shelf *shelf);
/* The directory of the session with that id in any of the places. Having none is fatal. */
char *shelf_find(const struct strv *places, const char *id);
/*
 * Removes a session, the indexes that may hold its words and, with a directory's last session, its
 * checkpoints. A failure is fatal.
 */
void shelf_delete(const char *directory);
/* Fills a new directory with a fork of a session, which may be in use. A failure is fatal. */
void shelf_copy(const char *parent, const char *child);
