/* What no grant opens: kigi's own files, and the policy's deny and protect lists. */
#pragma once

/* Narrows the plan's places, and fills its lists of paths to guard. Failure is fatal. */
void seal_apply(void);
/* Fills plan.deny and plan.protect. */
void seal_resolve_rules(void);
