/* A journal's records as they now count: envelopes checked, and rewinds applied. */
#pragma once

#include "lib/buf.h"

enum entry_kind { ENTRY_MODEL, ENTRY_DISPLAY, ENTRY_AUTHORITY };

struct entry {
    enum entry_kind kind;
    int64_t sequence, call;
    struct bytes body;
};

/* Of every record, rewound or not. */
struct totals {
    int64_t sequence, turn, last_call;
    int64_t whole; /* the bytes before a torn last line */
};

/*
 * Visits the records that no rewind has taken back, in order. Damage is fatal, and is found before
 * the first visit. name is for that message.
 */
struct totals records_each(int fd, const char *name, void (*visit)(const struct entry *entry));
