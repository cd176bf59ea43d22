/*
 * The wire format between kigi's processes: a length, a type, and the typed fields that
 * lib/protocol/ declares for that type. Field letters: n number, s text without NUL, b bytes,
 * l list of text, f descriptor (or -1).
 */
#pragma once

#include "lib/buf.h"
#include "lib/protocol.h"
#include "lib/strv.h"

#define FRAME_HEADER 4
#define FRAME_MAX (128U << 20)
#define FRAME_FIELDS 6
#define FRAME_FDS 4

struct field {
    char type;
    int64_t number;
    struct bytes bytes;
    const char *const *words;
};

#define NUM(value) ((struct field){ .type = 'n', .number = (int64_t)(value) })
#define TEXT(text) ((struct field){ .type = 's', .bytes = { (text), 0 } }) /* NULL is "" */
#define BYTES(data, len) ((struct field){ .type = 'b', .bytes = { (data), (len) } })
#define BUF(buf) BYTES(buf_text(buf), (buf)->len)
#define LIST(strv) LIST_OF(strv_items(strv))
#define LIST_OF(array) ((struct field){ .type = 'l', .words = (array) })
#define FD(fd) ((struct field){ .type = 'f', .number = (fd) })

struct fd_queue {
    int fd[FRAME_FDS];
    size_t len;
};

/* A decoded frame. Text and bytes point into the frame, and both end in a NUL. */
struct msg {
    enum msg_type type;
    size_t next;
    struct field field[FRAME_FIELDS + 1];
    struct strv list[FRAME_FIELDS];
};

/* Names this release and its messages, whose numbers may change from one build to the next. */
const char *frame_version(void);
const char *msg_name(enum msg_type type);
/* Appends a frame; fields ends with a zero type. Descriptors are duplicated into fds. */
void frame_encode(
    struct buf *out, struct fd_queue *fds, enum msg_type type, const struct field *fields);
/* Decodes what follows the length, taking descriptors from fds. Always call msg_free() after. */
bool frame_decode(struct bytes frame, struct fd_queue *fds, struct msg *msg);
void fd_queue_close(struct fd_queue *fds);

/* The next field. A decoded message has its declared fields, so these cannot fail. */
int64_t msg_num(struct msg *msg);
const char *msg_text(struct msg *msg) __attribute__((returns_nonnull));
struct bytes msg_bytes(struct msg *msg);
const struct strv *msg_list(struct msg *msg) __attribute__((returns_nonnull));
/* The caller owns the descriptor. One that is not taken is closed with the message. */
int msg_fd(struct msg *msg);
void msg_free(struct msg *msg);
