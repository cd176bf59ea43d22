/* A document held against the schema. */
#pragma once

#include "worker/parse/reading.h"

/* Sends an entry for each setting of root, and complains about the rest. */
void settings_read(struct reading *reading, const struct node *root);
