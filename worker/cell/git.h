/*
 * The repositories that tools can write. Those of the person have their control files guarded.
 * One that a tool made stays the tool's to configure or delete, and is vetted instead.
 * Throughout, suspect means that a tool may have written since the last look.
 */
#pragma once

#include "lib/strv.h"

/* Takes note of a git directory, or of a .git file or link. */
void git_found(const char *path, bool suspect);
/* Renews the guards. A control file that has appeared is set aside if suspect, else guarded. */
void git_hold(bool suspect, struct strv *notices);
/* Makes the tools' own repositories harmless. */
void git_vet(struct strv *notices);
/* Whether there are any of those. */
bool git_has_tools_own(void);
