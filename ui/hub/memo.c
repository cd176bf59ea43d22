#include "ui/hub/memo.h"

#define NOTE_LIMIT 64

struct note {
    struct note *next;
    char *key;
    struct buf frame;
};

static void drop(struct memo *memo, struct note **place) {
    AUTO_FREE struct note *note = *place;
    *place = note->next;
    memo->count--;
    free(note->key);
    buf_free(&note->frame);
}

/* Where the note with that key is, or else the end of the list. */
static struct note **find(struct memo *memo, const char *key) {
    struct note **place = &memo->first;
    while (*place && !streq((*place)->key, key))
        place = &(*place)->next;
    return place;
}

void memo_forget(struct memo *memo, const char *key) {
    struct note **place = find(memo, key);
    if (*place)
        drop(memo, place);
}

void memo_keep(struct memo *memo, const char *key, const struct msg *msg) {
    struct note *note = xcalloc(1, sizeof(*note));
    struct fd_queue fds = { 0 };
    note->key = xstrdup(key);
    frame_encode(&note->frame, &fds, msg->type, msg->field);
    fd_queue_close(&fds);
    memo_forget(memo, key);
    *find(memo, key) = note;
    if (++memo->count > NOTE_LIMIT)
        drop(memo, &memo->first);
}

void memo_send(const struct memo *memo, struct chan *chan) {
    for (const struct note *note = memo->first; note; note = note->next) {
        struct msg msg;
        struct bytes frame = { note->frame.data + FRAME_HEADER, note->frame.len - FRAME_HEADER };
        if (frame_decode(frame, &(struct fd_queue){ 0 }, &msg))
            chan_forward(chan, &msg);
        msg_free(&msg);
    }
}
