/* /hooks, /plugins and /skills: their tabs of the extensions view, and their verbs. */
#pragma once

#include "ui/tui/extension.h"

extern const struct extension_tab hooks_tab, plugins_tab, skills_tab;

void library_hooks(const char *word);
void library_plugins(const char *argument);
void library_skills(const char *unused);
/* Takes a row of a report, if it is for one of the tabs. */
void library_on_row(const char *section, const struct strv *row);
