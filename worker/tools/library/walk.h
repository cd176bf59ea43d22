/*
 * The files that a directory of definitions holds. A cell's keeper seals by the same walk that its
 * jobs read by, so nothing of the user's is read that a tool could have changed.
 */
#pragma once

#include "lib/strv.h"

struct walk {
    bool skills;        /* a definition is a directory's SKILL.md, rather than any .md file */
    const char *beside; /* a name to look for next to each skill, or NULL */
    struct strv files;
    struct strv links;       /* every link on the way to those, and beside it */
    struct strv accompanied; /* the directories where that name was found */
    size_t visited;
};

/* Adds what lies at or below path, in order of name. Returns false if there was too much. */
bool walk_add(struct walk *walk, const char *path);
void walk_free(struct walk *walk);
/* Appends the directories, and the links, that a directory holds. Hidden ones are left out. */
void walk_children(const char *directory, struct strv *children);
bool walk_is_markdown(const char *path);
