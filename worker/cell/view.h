/* Building the file system that the plan describes. Failure is fatal. */
#pragma once

#include <stdbool.h>

struct view {
    int root;
    int host; /* the host's tree, which stays in the namespace but out of every tool's reach */
    int own;  /* a writable handle on PLAN_OWN_DIRECTORY */
    int temp; /* a detached copy of the session's temporary space, for its next cell */
};

/* Enters new user and mount namespaces. The next child is the first of a PID namespace. */
void view_unshare(void);
/* Mounts every place but /proc. temp is an earlier cell's handle, or -1. See restrict.h for rules.
 */
struct view view_build(int temp, int rules);
/* A detached /proc for the caller's PID namespace, and its place in the view. */
int view_new_proc(void);
void view_attach_proc(const struct view *view, int proc, int rules);
/* Makes root the caller's root directory. */
void view_enter(int root);

/* A detached copy of the mounts at and below fd, with the MOUNT_ATTR_ flags set, or -1. */
int view_clone(int fd, unsigned attributes);
bool view_attach(int tree, int target);
