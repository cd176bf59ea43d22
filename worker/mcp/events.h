/* Server-sent events, with the fields by which a stream is resumed. Zero is ready for use. */
#pragma once

#include "lib/buf.h"

struct events {
    struct buf line, pending; /* of the event being read */
    char *next_name, *next_id;
    struct buf data; /* of the last whole one */
    char *name, *last_id;
    int64_t retry_ms; /* 0 unless the server has named a delay */
    bool after_cr;
};

/*
 * Takes bytes from the front of input up to the end of an event. Returns whether one is whole; its
 * name and data then last until the next call.
 */
bool events_next(struct events *events, struct bytes *input);
/* Forgets a broken stream's last, partial event. */
void events_rewind(struct events *events);
void events_free(struct events *events);
