/* Checking a repository that a tool made, and so controls, for anything that git would run. */
#pragma once

#include "lib/strv.h"

/*
 * path is a git directory, or a .git file or link. Returns whether it is harmless, and appends
 * the git directories that it refers to. With notices, also makes it harmless.
 */
bool vet_repository(const char *path, struct strv *referred, struct strv *notices);
