/* pager.toml, which only the interface understands: each value becomes an entry below "pager". */
#pragma once

#include "worker/parse/reading.h"

void pager_read(struct reading *reading, const struct node *root);
