/*
 * What needs guarding in the projects and under the rules' patterns. A walk finds it, a little at
 * a time; a call only renews what is known. suspect is as in git.h.
 */
#pragma once

#include "lib/strv.h"

/* Starts over. At the start of a turn, .env files that tools made are masked like the rest. */
void index_begin_walk(bool new_turn);
/* Does about a millisecond of the walk. Returns whether any is left. */
bool index_continue_walk(bool suspect);
/* Renews every guard. */
void index_hold(bool suspect, struct strv *notices);
/* Looks for new entries at the top of the workspace. */
void index_glance(bool suspect);
/* The resolved paths that have been masked. */
const struct strv *index_masks(void);
