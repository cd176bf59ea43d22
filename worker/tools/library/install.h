/* Offering the supervisor a plugin to install, update or remove. Each adds to the call's text. */
#pragma once

#include "worker/tools/library/plugin.h"

/* old is the plugin that is being updated, or NULL. */
bool install_from(struct call *call, const char *source, const struct plugin *old, char **cause);
void install_remove(struct call *call, const struct plugin *plugin);
/* Checks the plugin in a directory as an installation would, and says what it holds. */
bool install_validate(struct call *call, const char *directory, char **cause);
