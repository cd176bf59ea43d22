/* The index is an array of records in the order of the walk, and in this machine's byte order. */
#include "worker/checkpoint/stamp.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define INDEX_NAME "stamps"
#define SECOND_NS INT64_C(1000000000)
/* A second write this soon could leave the times as they are: a clock tick, or FAT's two seconds.
 */
#define TICK_NS (SECOND_NS / 50)
#define COARSE_TICK_NS (2 * SECOND_NS)

struct record {
    struct stamp stamp;
    struct digest digest;
};

static struct buf old, new;
static uint32_t *slots; /* a record's number, from 1, by its inode */
static size_t capacity;
static int64_t began_ns;

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec);
}

struct stamp stamp_of(const struct stat *info) {
    return (struct stamp){ (int64_t)info->st_ino, info->st_size, nanoseconds(info->st_mtim),
        nanoseconds(info->st_ctim) };
}

static const struct record *record_at(size_t number) {
    return (const struct record *)(const void *)old.data + number - 1;
}

static uint32_t *slot_for(const struct stamp *stamp) {
    for (uint64_t at = (uint64_t)stamp->inode * UINT64_C(0x9e3779b97f4a7c15) >> 32;; at++) {
        uint32_t *slot = &slots[at % capacity];
        if (*slot == 0 || memcmp(&record_at(*slot)->stamp, stamp, sizeof(*stamp)) == 0)
            return slot;
    }
}

void stamp_begin(void) {
    struct timespec now;
    struct stat info = { 0 };
    clock_gettime(CLOCK_REALTIME, &now);
    began_ns = nanoseconds(now);
    fstatat(store_directory(), INDEX_NAME, &info, 0);
    buf_reserve(&old, (size_t)info.st_size + UINT16_MAX);
    buf_reserve(&new, (size_t)info.st_size + UINT16_MAX);
    file_read(store_directory(), INDEX_NAME, INT_MAX, &old);
    size_t count = old.len / sizeof(struct record);
    slots = xcalloc(capacity = count * 2 + 1, sizeof(*slots));
    for (size_t number = 1; number <= count; number++)
        *slot_for(&record_at(number)->stamp) = (uint32_t)number;
}

bool stamp_find(const struct stamp *stamp, struct digest *digest) {
    uint32_t number = *slot_for(stamp);
    if (number == 0 || !store_has(&record_at(number)->digest))
        return false;
    *digest = record_at(number)->digest;
    return true;
}

void stamp_note(const struct stamp *stamp, const struct digest *digest) {
    if (stamp->changed_ns < began_ns - (stamp->changed_ns % SECOND_NS ? TICK_NS : COARSE_TICK_NS))
        buf_add(&new, &(struct record){ *stamp, *digest }, sizeof(struct record));
}

void stamp_end(void) {
    int directory = store_directory();
    if (new.len != old.len || memcmp(new.data, old.data, new.len) != 0) {
        AUTO_CLOSE int fd =
            openat(directory, INDEX_NAME ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        /* Removed first, since ext4 takes a rename over a file for a request to flush it. */
        unlinkat(directory, INDEX_NAME, 0);
        if (file_write_fd(fd, new.data, new.len))
            renameat(directory, INDEX_NAME ".new", directory, INDEX_NAME);
    }
    buf_free(&old);
    buf_free(&new);
    free(slots);
}
