/* The policy worked out against this machine's files: what lies at each path of the cell. */
#pragma once

#include "policy/sandbox.h"
#include "worker/cell/trail.h"

/* Files that the keeper makes for the cell. Tools can only read them. */
#define PLAN_OWN_DIRECTORY "/run/kigi"

enum place_kind {
    PLACE_READ,    /* the host's files, read-only; those at source, if it is set */
    PLACE_WRITE,   /* the host's files */
    PLACE_DEVICE,  /* the host's device nodes */
    PLACE_CACHE,   /* a directory of the project's cache, named by source */
    PLACE_EMPTY,   /* read-only, and holds only the places below it */
    PLACE_PRIVATE, /* writable memory of this cell */
    PLACE_TEMP,    /* the same, but shared with the session's other cells */
    PLACE_LINK,    /* a symbolic link to source */
    PLACE_TEXT,    /* a file that holds source */
    PLACE_PTS,
    PLACE_PROC,
};

/* A place reaches down to the next one. Its path holds no symbolic link. */
struct place {
    char *path, *source;
    size_t len; /* of the path */
    enum place_kind kind;
    bool granted; /* asked for by name, so leaving it out is an error */
};

extern struct plan {
    struct sandbox sandbox;
    struct strv environment; /* pairs */
    struct place *places;    /* each after those that contain it, once the plan is made */
    size_t count;
    char *home, *kigi_home; /* resolved */
    const char *temp;       /* where the session's temporary files are */
    char *repository;       /* the top of the work tree that holds the workspace, or NULL */
    char *git_directory;    /* the one that its worktrees share, or NULL */
    char *checkpoints;      /* their store, in the one cell that has it, or NULL */
    struct strv projects;   /* the workspace and writable grants, which get the guards */
    struct strv sealed, secret, protect, deny; /* as written, and resolved */
    struct strv held;                          /* links on the way to a sealed path */
    struct strv hidden;                        /* further files to mask */
    struct strv warnings;
} plan;

/* Fill the plan in two steps, the home and the rules first. What cannot be enforced is fatal. */
void plan_begin(void);
void plan_make(void);

/* Adds a place, or replaces the one at that path. The result is valid until the next one. */
struct place *plan_put(const char *path, enum place_kind kind, const char *source);
/* The same, for a path that is known to have no place yet. */
struct place *plan_append(const char *path, enum place_kind kind, const char *source);
/* The innermost place that holds path, and the one that holds its directory. */
struct place *plan_find(const char *path) __attribute__((returns_nonnull));
struct place *plan_find_above(const char *path) __attribute__((returns_nonnull));
/* Whether path is the same file in the cell as on the host. */
bool plan_shows(const char *path);
/* Whether tools can change the host's file at path, guards aside. */
bool plan_writes(const char *path);
/* Whether the profile hides .env files and guards git's control files. */
bool plan_guards_projects(void);

/* A link on the trail that a tool could have made or re-pointed, or NULL. */
const char *plan_untrusted_link(const struct trail *trail);
/* Repeats the trail's links where the cell would lack them. */
void plan_keep_links(const struct trail *trail);
/* Shows a hidden path read-only, if it exists and no tool had a say in where it leads. */
void plan_show(const char *base, const char *path);
