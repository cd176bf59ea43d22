/* What a cell may touch. Paths are absolute, with ~ expanded and symbolic links unresolved. */
#pragma once

#include "lib/strv.h"

/* Each scale runs from narrow to wide. */
enum network_mode { NETWORK_DENY, NETWORK_ALLOWLIST, NETWORK_ALLOW };
enum read_scope { READ_SYSTEM, READ_BUT_SECRETS, READ_BUT_KIGI };
enum write_scope { WRITE_TEMP, WRITE_WORKSPACE, WRITE_BUT_KIGI };

extern const char *const network_names[];

struct sandbox {
    char *profile;
    enum read_scope reads;
    enum write_scope writes;
    enum network_mode network;
    bool enabled;
    bool planning;     /* plan mode: nothing is writable but temp and caches, whatever is granted */
    bool inspect_only; /* for the safe list: changes nothing, connects to nothing */
    struct strv read_only;  /* readable, even if hidden otherwise */
    struct strv read_write; /* writable, with the workspace's guards */
    struct strv protect;    /* paths and globs that cannot be changed; reveals nothing */
    struct strv deny;       /* paths and globs that cannot be touched; beats every grant */
    struct strv hosts;

    /* The rest belongs to this launch and is no part of a snapshot. */
    char *workspace, *home, *kigi_home;
    char *cache;          /* the usual root of the package caches, or NULL */
    struct strv sealed;   /* never written, created, renamed or re-pointed, under any grant */
    struct strv secret;   /* sealed, and unreadable but for a read_only grant strictly below */
    struct strv settings; /* pairs: limits, devices, and the offers that the person accepted */
};

/* Makes it a built-in profile. Returns false for any other name. */
bool sandbox_set_builtin(struct sandbox *sandbox, const char *name);
/* Narrows each scope of sandbox to at most that of limit. */
void sandbox_narrow(struct sandbox *sandbox, const struct sandbox *limit);
/* Whether wide grants every access to files that narrow does. */
bool sandbox_covers(const struct sandbox *wide, const struct sandbox *narrow);

/* Appends pairs named as the members: lists repeat, and scopes go by name. */
void sandbox_to_pairs(const struct sandbox *sandbox, struct strv *pairs);
/* Fills a zeroed sandbox. Returns false for an unknown name or scope. */
bool sandbox_from_pairs(struct sandbox *sandbox, const struct strv *pairs);
/* Replaces all that is in to. */
void sandbox_copy(struct sandbox *to, const struct sandbox *from);
void sandbox_free(struct sandbox *sandbox);
