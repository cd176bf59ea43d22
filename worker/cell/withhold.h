/* The secrets that lie among the user's skills and plugins, which showing those must not give away.
 */
#pragma once

#include "lib/buf.h"

/* While the plan is made. Each takes a directory that is shown. */
void withhold_env(const char *directory);
/* Also hides a .mcp.json that has a token written in it. */
void withhold_of_plugin(const char *root);
/* Keeps each plugin's data, which may be its tokens or its installed code, from every other cell.
 */
void withhold_plugin_data(void);
/* For a hidden directory that is shown at another path: what is withheld or denied stays so. */
void withhold_in_copy(const char *original, const char *copy);

/* For kigi's own jobs: the text that a hidden .mcp.json had, if it is unchanged; or NULL. */
const struct buf *withhold_text(const char *path);
