/*
 * The places where a command line or a script names a file. This is no shell parser, and need not
 * be: a mention is only ever pointed at another copy of the same file.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

enum mention_use {
    USE_PROGRAM, /* in a command's place */
    USE_SCRIPT,  /* given to an interpreter, or to a wrapper such as env */
    USE_TESTED,  /* after -f, -x and the like */
    USE_ENTERED, /* by cd */
    USE_DATA,
    USE_TEXT, /* a pattern, or where output goes */
};

struct mention {
    enum mention_use use;
    const char *name;     /* without escapes, and without what stood for a directory before it */
    const char *previous; /* the word before it, or NULL */
    bool from_project;    /* that was $CLAUDE_PROJECT_DIR or the like */
    bool from_unknown;    /* that was something else, such as $(dirname "$0") */
    struct strv bases;    /* the directories that name may start from, likeliest first */
    size_t start, end;    /* of the text that stood for the directory, which may be empty */
};

struct mention_scope {
    const char *project;
    const char *beside; /* the directory of the hook's file, or of the script */
    /* Whether a file is known at this absolute, clean path. */
    bool (*exists)(void *context, const char *path);
    /* path is the first place where the name exists, and base where it starts; or both are NULL. */
    void (*visit)(void *context, const struct mention *mention, const char *base, const char *path);
    void *context;
};

void mention_scan(const char *text, const struct mention_scope *scope);
/* Continues out, which holds text up to *copied, so that the mention starts from directory. */
void mention_redirect(struct buf *out, const char *text, size_t *copied,
    const struct mention *mention, const char *directory);
/* Whether a name ends as those of scripts do. */
bool mention_is_script(const char *name);
/* Whether a path in the project belongs to a tool that a package manager installed. */
bool mention_is_installed(const char *path, const char *project);
/* Whether the files in a directory of the project all count as the hooks' own. */
bool mention_is_hook_directory(const char *directory);
