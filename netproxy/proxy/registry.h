/* Package registries that span several hosts, which are asked about together. */
#pragma once

#include "lib/strv.h"

/* Appends entry, and the other hosts of its package registry if it belongs to one. */
void registry_companions(const char *entry, struct strv *out);
