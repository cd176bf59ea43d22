/*
 * A private stand-in for the project, in which each approved script is its approved copy and all
 * else is a link to the real thing. A script there finds its neighbours and the project's files
 * by relative paths, as usual.
 */
#pragma once

#include "worker/hooks/hook.h"

struct shadow {
    struct hook *hook;
    char *root;              /* the real directory that it stands for */
    char *top;               /* its own temporary directory, or NULL until it is needed */
    struct strv directories; /* the real ones that it repeats */
};

/*
 * The hook's command with each approved script that it names taken from the shadow, which is built
 * if need be. Fails the hook if the command runs a file of the project that was not approved.
 */
char *shadow_command(struct shadow *shadow);
/* Moves what the hook created in the shadow to its place in the project. */
void shadow_return_files(struct shadow *shadow);
void shadow_remove(struct shadow *shadow);
