#include "lib/includes.h"

#include <sha2.h>

#define READ_SIZE 16384

int file_open(int dir, const char *path, int flags, mode_t mode, uint64_t resolve) {
    struct open_how how = { (unsigned)flags | O_CLOEXEC, mode, resolve };
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));
}

bool file_read_fd(int fd, size_t limit, struct buf *out) {
    for (size_t start = out->len; out->len - start <= limit;) {
        ssize_t got = read(fd, buf_reserve(out, READ_SIZE), READ_SIZE);
        if (got > 0)
            buf_commit(out, (size_t)got);
        else if (got == 0 || errno != EINTR)
            return got == 0;
    }
    errno = EFBIG;
    return false;
}

bool file_read(int dir, const char *path, size_t limit, struct buf *out) {
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    if (S_ISREG(info.st_mode) && (size_t)info.st_size <= limit)
        return file_read_fd(fd, limit, out);
    errno = S_ISREG(info.st_mode) ? EFBIG : S_ISDIR(info.st_mode) ? EISDIR : EINVAL;
    return false;
}

bool file_write_fd(int fd, const void *data, size_t len) {
    for (size_t done = 0; done < len;) {
        ssize_t wrote = write(fd, (const char *)data + done, len - done);
        if (wrote < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote < 0 ? 0 : (size_t)wrote;
    }
    return true;
}

bool file_sync_name(const char *path) {
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot sync a directory. */
    return directory >= 0 && (fsync(directory) == 0 || errno == EINVAL);
}

bool file_put(const char *path, const void *data, size_t len) {
    AUTO_FREE char *temporary = xasprintf("%s.new-XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    if (file_write_fd(fd, data, len) && fdatasync(fd) == 0 && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

bool file_replace(const char *path, const void *data, size_t len) {
    return file_put(path, data, len) && file_sync_name(path);
}

bool file_make_directories(const char *path) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || slash == NULL || slash == path)
        return false;
    AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
    return file_make_directories(parent) && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

char *hash_text(const void *data, size_t len, char hash[HASH_TEXT_SIZE]) {
    return SHA256Data(data, len, hash);
}
