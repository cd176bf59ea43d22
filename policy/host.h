/* Which hosts a network policy allows. */
#pragma once

#include "lib/strv.h"

/* What is wrong with an entry (host, *.domain, address or CIDR block, optional port), or NULL. */
const char *host_entry_fault(const char *entry);
/* The port of a localhost:PORT entry, or 0 for any other. */
int host_entry_forward(const char *entry);
/* Whether entries allow everything that entry does. */
bool host_entries_cover(const struct strv *entries, const char *entry);
/* Appends entry, and the other hosts of its package registry if it belongs to one. */
void host_entry_companions(const char *entry, struct strv *out);
