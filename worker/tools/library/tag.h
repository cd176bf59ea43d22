/* `kigi plugin tag`: marks a release in the plugin's repository. */
#pragma once

#include "worker/tools/call.h"

/* Tags HEAD as vVERSION, from the manifest. It heeds the flags push, force and dry-run. */
bool tag_release(struct call *call, const char *directory, char **cause);
