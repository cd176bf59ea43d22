/* Frames that are not in the journal, kept for clients that come later. */
#pragma once

#include "lib/chan.h"

/* Zero is empty. */
struct memo {
    struct note *first;
    size_t count;
};

/* Keeps a frame in place of the one with that key. Past 64 frames, the oldest goes. */
void memo_keep(struct memo *memo, const char *key, const struct msg *msg);
void memo_forget(struct memo *memo, const char *key);
/* Sends them all, oldest first. */
void memo_send(const struct memo *memo, struct chan *chan);
