/*
 * The undo record is on disk before the file is touched. It is a line, "1 OLD-LENGTH NEW-LENGTH",
 * and the two texts. The shorter text is padded with newlines, which mean nothing to git, so that
 * the only step that can leave a mixture is one write over blocks that the file already has.
 */
#include "worker/cell/work/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/file.h"

#define RECORD_LIMIT (4U << 20)
/* No kill divides a write within one page, so that goes ahead even where no record can be kept. */
#define PAGE 4096

static bool write_at(int fd, off_t offset, const char *data, size_t len) {
    return lseek(fd, offset, SEEK_SET) == offset && file_write_fd(fd, data, len);
}

/* Makes a file of that size hold the text. */
static bool put_text(int fd, size_t size, struct bytes text) {
    AUTO_BUF struct buf padded = { 0 };
    while (padded.len < MAX(size, text.len))
        buf_putc(&padded, '\n');
    /* A full disk stops this write, and so not the next. */
    if (!write_at(fd, (off_t)size, buf_text(&padded), padded.len - size))
        return false;
    if (text.len > 0)
        memcpy(padded.data, text.data, text.len);
    return write_at(fd, 0, buf_text(&padded), padded.len) && ftruncate(fd, (off_t)text.len) == 0 &&
        fdatasync(fd) == 0;
}

static bool write_record(int records, const char *name, struct bytes old, struct bytes new) {
    AUTO_BUF struct buf record = { 0 };
    buf_printf(&record, "1 %zu %zu\n", old.len, new.len);
    buf_add(&record, old.data, old.len);
    buf_add(&record, new.data, new.len);
    AUTO_CLOSE int fd =
        openat(records, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd >= 0 && file_write_fd(fd, record.data, record.len) && fdatasync(fd) == 0 &&
        fsync(records) == 0;
}

/* Fails for a record that was itself cut off, in which case the file was not touched. */
static bool parse_record(const struct buf *record, struct bytes *old, struct bytes *new) {
    char *at = NULL;
    if (!has_prefix(buf_text(record), "1 "))
        return false;
    old->len = strtoul(record->data + 2, &at, 10);
    new->len = strtoul(at, &at, 10);
    if (*at++ != '\n')
        return false;
    size_t rest = record->len - (size_t)(at - record->data);
    if (old->len > rest || new->len != rest - old->len)
        return false;
    old->data = at;
    new->data = at + old->len;
    return true;
}

static bool fits(const struct buf *found, size_t at, struct bytes text) {
    return found->data[at] == (at < text.len ? text.data[at] : '\n');
}

/* Anything else is the work of the person, who may have mended the file meanwhile. */
static bool is_halfway(const struct buf *found, struct bytes old, struct bytes new) {
    bool is_old = found->len == old.len, is_new = found->len == new.len;
    if (found->len < old.len || found->len > MAX(old.len, new.len))
        return false;
    for (size_t at = 0; at < found->len; at++) {
        if (!fits(found, at, old) && !fits(found, at, new))
            return false;
        is_old &= fits(found, at, old);
        is_new &= fits(found, at, new);
    }
    return !is_old && !is_new;
}

bool rewrite_mend(int fd, int records, const char *name) {
    AUTO_BUF struct buf record = { 0 }, found = { 0 };
    struct bytes old = { 0 }, new = { 0 };
    if (!file_read(records, name, RECORD_LIMIT, &record) || lseek(fd, 0, SEEK_SET) < 0 ||
        !file_read_fd(fd, RECORD_LIMIT, &found))
        return false;
    bool halfway = parse_record(&record, &old, &new) && is_halfway(&found, old, new);
    if (halfway && !put_text(fd, found.len, old))
        return false;
    unlinkat(records, name, 0);
    return halfway;
}

bool rewrite_file(int fd, int records, const char *name, struct bytes old, struct bytes new) {
    bool safe = write_record(records, name, old, new) || MAX(old.len, new.len) <= PAGE;
    if (safe && put_text(fd, old.len, new)) {
        unlinkat(records, name, 0);
        return true;
    }
    int cause = errno;
    rewrite_mend(fd, records, name);
    errno = cause;
    return false;
}
