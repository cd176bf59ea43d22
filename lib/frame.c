#include "lib/includes.h"

#define LIST_MAX (1U << 20)

static const struct {
    const char *name, *fields;
} declared[] = {
#define MESSAGE(name, fields) { #name, fields },
#include "lib/protocol/all.def"
#undef MESSAGE
};

/* Once a read runs past the end the cursor is broken, and every later read yields zeros. */
struct cursor {
    struct bytes rest;
    bool broken;
};

const char *frame_version(void) {
    return KIGI_VERSION
#define MESSAGE(name, fields) #name fields
#include "lib/protocol/all.def"
#undef MESSAGE
        ;
}

const char *msg_name(enum msg_type type) {
    return declared[type].name;
}

static void put_size(struct buf *out, size_t size) {
    buf_add(out, &(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
}

static void put_bytes(struct buf *out, const char *data, size_t len) {
    put_size(out, len);
    buf_add(out, data, len);
    buf_putc(out, '\0');
}

static void put_field(struct buf *out, struct fd_queue *fds, const struct field *field) {
    const char *data = field->bytes.data ? field->bytes.data : "";
    buf_putc(out, field->type);
    if (field->type == 'n') {
        buf_add(out, &field->number, sizeof(field->number));
    } else if (field->type == 'f') {
        int fd = (int)field->number;
        put_size(out, fd >= 0);
        if (fd >= 0 && (fds->fd[fds->len++] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
            fatal("cannot pass a descriptor: %m");
    } else if (field->type == 'l') {
        size_t count = 0;
        while (field->words[count])
            count++;
        put_size(out, count);
        for (size_t i = 0; i < count; i++)
            put_bytes(out, field->words[i], strlen(field->words[i]));
    } else {
        put_bytes(out, data, field->type == 's' ? strlen(data) : field->bytes.len);
    }
}

void frame_encode(
    struct buf *out, struct fd_queue *fds, enum msg_type type, const struct field *fields) {
    size_t start = out->len;
    put_size(out, 0);
    put_size(out, type);
    for (const char *letter = declared[type].fields; *letter || fields->type; letter++) {
        fatal_if(*letter != fields->type, "%s sent with the wrong fields", msg_name(type));
        put_field(out, fds, fields++);
    }
    size_t len = out->len - start - FRAME_HEADER;
    fatal_if(len > FRAME_MAX, "%s is over the limit of %u MiB", msg_name(type), FRAME_MAX >> 20);
    memcpy(out->data + start, &(uint32_t){ (uint32_t)len }, FRAME_HEADER);
}

static const char *take(struct cursor *cursor, size_t len) {
    cursor->broken |= len > cursor->rest.len;
    if (cursor->broken)
        return "\0\0\0\0\0\0\0";
    cursor->rest.data += len;
    cursor->rest.len -= len;
    return cursor->rest.data - len;
}

static uint32_t take_size(struct cursor *cursor) {
    uint32_t size = 0;
    memcpy(&size, take(cursor, sizeof(size)), sizeof(size));
    return size;
}

static struct bytes take_bytes(struct cursor *cursor, bool is_text) {
    size_t len = take_size(cursor);
    const char *data = take(cursor, len);
    bool terminated = *take(cursor, 1) == '\0';
    cursor->broken = cursor->broken || !terminated || (is_text && strlen(data) != len);
    return cursor->broken ? (struct bytes){ "", 0 } : (struct bytes){ data, len };
}

static int take_fd(struct cursor *cursor, struct fd_queue *fds) {
    if (take_size(cursor) == 0 || (cursor->broken |= fds->len == 0))
        return -1;
    int fd = fds->fd[0];
    memmove(fds->fd, fds->fd + 1, --fds->len * sizeof(int));
    return fd;
}

static const char *const *take_list(struct cursor *cursor, struct strv *list) {
    uint32_t count = take_size(cursor);
    cursor->broken |= count > LIST_MAX;
    while (count-- > 0 && !cursor->broken)
        strv_add(list, take_bytes(cursor, true).data);
    return strv_items(list);
}

bool frame_decode(struct bytes frame, struct fd_queue *fds, struct msg *msg) {
    struct cursor cursor = { .rest = frame };
    uint32_t type = take_size(&cursor);
    *msg = (struct msg){ 0 };
    if (type >= NITEMS(declared))
        return false;
    msg->type = type;
    for (size_t i = 0; declared[type].fields[i]; i++) {
        struct field *field = &msg->field[i];
        if (*take(&cursor, 1) != declared[type].fields[i])
            return false;
        field->type = declared[type].fields[i];
        if (field->type == 'n')
            memcpy(&field->number, take(&cursor, sizeof(int64_t)), sizeof(int64_t));
        else if (field->type == 'f')
            field->number = take_fd(&cursor, fds);
        else if (field->type == 'l')
            field->words = take_list(&cursor, &msg->list[i]);
        else
            field->bytes = take_bytes(&cursor, field->type == 's');
    }
    return !cursor.broken && cursor.rest.len == 0;
}

void fd_queue_close(struct fd_queue *fds) {
    while (fds->len > 0)
        close(fds->fd[--fds->len]);
}

static struct field *next_field(struct msg *msg, char type) {
    fatal_if(msg->field[msg->next].type != type, "%s has no such field", msg_name(msg->type));
    return &msg->field[msg->next++];
}

int64_t msg_num(struct msg *msg) {
    return next_field(msg, 'n')->number;
}

const char *msg_text(struct msg *msg) {
    return next_field(msg, 's')->bytes.data;
}

struct bytes msg_bytes(struct msg *msg) {
    return next_field(msg, 'b')->bytes;
}

const struct strv *msg_list(struct msg *msg) {
    return &msg->list[next_field(msg, 'l') - msg->field];
}

int msg_fd(struct msg *msg) {
    struct field *field = next_field(msg, 'f');
    int fd = (int)field->number;
    field->number = -1;
    return fd;
}

void msg_free(struct msg *msg) {
    for (size_t i = 0; i < FRAME_FIELDS; i++) {
        strv_free(&msg->list[i]);
        if (msg->field[i].type == 'f' && msg->field[i].number >= 0)
            close((int)msg->field[i].number);
    }
    *msg = (struct msg){ 0 };
}
