/* The checked route by which git records harmless settings in a guarded configuration. */
#pragma once

#include "lib/strv.h"

struct event_base;

/* In init: has the kernel report each rename(2). Returns the keeper's end, or -1. */
int gitconfig_trap(void);
/* In the keeper: answers those reports. Takes the descriptor. */
void gitconfig_serve(struct event_base *base, int listener);
/* In the keeper: whether it also gets those of stir.h. */
bool gitconfig_reports_stirs(void);
/* gitconfig_serve() without the event loop, until fd is readable. */
void gitconfig_serve_until(int fd);
/* Before a configuration is read: undoes a change that an earlier keeper died in. */
void gitconfig_mend(const char *path);
/* Opens the route to a repository's configuration. top is its work tree. */
void gitconfig_admit(const char *path, const char *top);
/* Adds a setting that the person has approved. Returns false with errno set. */
bool gitconfig_append(const char *path, const char *name, const char *value);
