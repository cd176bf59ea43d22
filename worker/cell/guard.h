/* Mounts that keep single paths of the view from being changed or read. */
#pragma once

#include "lib/strv.h"
#include "worker/cell/trail.h"
#include "worker/cell/view.h"

enum guard_kind { GUARD_READ_ONLY, GUARD_MASK };
enum guard_state { GUARD_ABSENT, GUARD_HELD, GUARD_PLACED };

/* To be called inside the view. Holds the ways to its places and to every sealed path. */
void guard_start(const struct view *view);
/*
 * Guards what path leads to, unless that is done already, and keeps every name on the way from
 * being renamed or re-pointed. Cheap if nothing has changed.
 */
enum guard_state guard_hold(enum guard_kind kind, const char *path);
/* Only keeps the names on the way. */
void guard_pin(const char *path);
void guard_pin_trail(const struct trail *trail);
/* Opens the host's file, whatever guards it. The path holds no link. */
int guard_open_beneath(const char *path, int flags);
/* Holds the plan's own lists: what is sealed, and the rules without wildcards. */
void guard_hold_plan(void);
/* The first failure since the last call, for the caller to free, or NULL. */
char *guard_take_fault(void);
/* Replaces a file in PLAN_OWN_DIRECTORY. */
void guard_publish(const char *name, const char *given);
