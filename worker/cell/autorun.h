/* Files in a project that editors, shells and agents run or obey without asking. */
#pragma once

#include "lib/strv.h"

/* A pattern for such files that holds in this directory alone, or NULL. */
const char *autorun_files_in(const char *directory);
/* Whether name is such a file, given its directory's pattern. */
bool autorun_matches(const char *name, const char *files);
/* Looks at one. If it differs from last time while suspect, that is a change. */
void autorun_see(const char *path, bool suspect);
/* Appends a notice for each change since this was last asked. */
void autorun_take_changes(struct strv *notices);
