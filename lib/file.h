/* Whole-file input and output. Each function returns false or -1 with errno set. */
#pragma once

#include <sys/types.h>

#include "lib/buf.h"

#define HASH_TEXT_SIZE 65
/* The largest file that any part of kigi reads whole, which is a journal. */
#define FILE_LARGEST (INT64_C(4) << 30)

/* openat2(2), always close-on-exec. */
int file_open(int dir, const char *path, int flags, mode_t mode, uint64_t resolve);
/* Appends the rest of fd. More than limit bytes fails with EFBIG. */
bool file_read_fd(int fd, size_t limit, struct buf *out);
/* The same by path, for regular files only. */
bool file_read(int dir, const char *path, size_t limit, struct buf *out);
bool file_write_fd(int fd, const void *data, size_t len);
/* Replaces path atomically with a file of mode 0600. A power cut may yet bring back the old one. */
bool file_put(const char *path, const void *data, size_t len);
/* Syncs the directory that holds path. */
bool file_sync_name(const char *path);
/* Both, in that order. */
bool file_replace(const char *path, const void *data, size_t len);
/* Creates path and its missing parents with mode 0700. */
bool file_make_directories(const char *path);
/* SHA-256 in lower-case hexadecimal. Returns hash. */
char *hash_text(const void *data, size_t len, char hash[HASH_TEXT_SIZE]);
