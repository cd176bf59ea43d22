/* The landlock tier: a cell among the host's own files, processes and network. */
#pragma once

#include "lib/strv.h"
#include "worker/cell/view.h"

/*
 * Ends a full cell whose step has just failed. If errno means that the host refuses namespaces, the
 * supervisor is told so, and may start a new worker in the landlock tier.
 */
_Noreturn void tier_refuse(const char *step);
/* Selects the landlock tier, because of that refusal. */
void tier_descend(const char *cause);
bool tier_is_landlock(void);
/* What the person must accept, for the caller to free. */
char *tier_describe(void);

/*
 * In the keeper, once the plan is made: fits the plan to this tier, and gives up every capability
 * and every right to write that the cell lacks. temp is as for view_build(). Failure is fatal.
 */
struct view tier_start(int temp);
/* Removes the cell's directories. */
void tier_finish(void);
/* A copy of text in which PLAN_OWN_DIRECTORY is where it really lies. */
char *tier_relocate(const char *text);
/* Points a job's variables at what the full tier would have mounted. */
void tier_set_variables(struct strv *pairs);
