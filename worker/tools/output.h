/* Output of any length: its head and tail for the model, and the rest in a file. */
#pragma once

#include "worker/tools/call.h"

struct output {
    struct call *call;
    size_t limit;
    uint64_t total;
    struct buf head, tail;
    char *path; /* of the file, once there is one */
    int fd;
    uint64_t saved;
    bool cannot_save;
    bool rolls; /* a full file makes room for the latest, rather than keeping the first */
};

void output_init(struct output *output, struct call *call);
void output_add(struct output *output, const char *data, size_t len);
/* Starts the file, if need be, with everything so far. Returns its path, or NULL. */
const char *output_save(struct output *output);
/* Appends as much of the end as is at hand. */
void output_add_latest(const struct output *output, struct buf *out);
/* Appends what the model sees to the call's text. */
void output_render(struct output *output);
/* Appends data with each NUL made visible. */
void output_add_text(struct buf *out, const char *data, size_t len);
