/* Which tier the cells get, and whether the person lets a weaker one run. */
#pragma once

#include "lib/strv.h"

extern struct tier {
	char *refusal; /* why this host cannot have the full tier, once a worker has found that */
	bool settled;  /* a cell is running, so the tier stays */
	bool started;  /* so is the session, which cannot wait for an answer */
} tier;

/* Whether a new cell that reports these facts may be used. */
bool tier_admit(const struct strv *facts, char **cause);
