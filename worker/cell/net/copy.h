/*
 * Copies of the person's network settings, made by a confined child of the keeper. Each keeps only
 * what is known to be no secret, so it does not matter where a file's name leads.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Under this name, a result is the path of some certificate authorities rather than a file. */
#define COPY_AUTHORITIES "/authorities"

extern struct copy {
    const char *home;     /* NULL if its settings are not to be copied */
    char *config, *cargo; /* the directories of XDG and of cargo */
    struct strv hosts;    /* that have a credential, as URLs spell them */
    bool agent;           /* the SSH agent is relayed */
    const char *temp;     /* the cell's temporary directory */
    struct strv results;  /* pairs: a name in NET_DIRECTORY, and the text */
} copy;

/* Starts the child, unless there is one. host is a handle on the host's root, or -1 outside. */
void copy_begin(int host);
/* Waits for the child to fill copy.results, and to end. */
void copy_finish(void);
/* Ends the child, if there is one, without taking its results. */
void copy_cancel(void);

/* The rest runs in the child. */

/* Appends a file's lines, without their endings. A file that is denied or unreadable has none. */
void copy_read(const char *path, struct strv *lines);
bool copy_may_read(const char *path);
/* Adds a result, unless text is empty. */
void copy_add(const char *name, const struct buf *text);
/* Appends text, without the user, password, query and seeming tokens of each URL in it. */
void copy_without_secrets(struct buf *out, const char *text);
/* The "TYPE BASE64" of the public key at path or path.pub, or NULL. */
char *copy_public_key(const char *path);
/* Cuts a comment that starts with a blank and one of the marks: an old token may be kept there. */
void copy_cut_comment(char *value, const char *marks);
/* Cuts blanks from both ends, in place. */
char *copy_trim(char *text);

void copy_ssh(void);
void copy_git(void);
void copy_npm(void);
void copy_pip(void);
void copy_cargo(void);
