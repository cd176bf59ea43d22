/*
 * The files of memory. Their names are global, workspace, sessions/NAME.md and
 * archive/TIME/NAME.md. No symbolic link is followed, since one could lead to where a tool can
 * write.
 */
#pragma once

#include <sys/stat.h>

#include "lib/buf.h"
#include "lib/strv.h"

#define STORE_FILE_LIMIT (4U << 20)
#define DAY_SECS 86400

enum source { SOURCE_GLOBAL, SOURCE_WORKSPACE, SOURCE_SESSION, SOURCE_ARCHIVE };
/* What a job may change. Each may read the global file and its own project's. */
enum slice { SLICE_NOTHING, SLICE_INDEX, SLICE_LOGS, SLICE_PROJECT, SLICE_EVERYTHING };

/* Absolute paths. */
struct store {
    char *root, *global, *project;
};

extern struct store store;
extern const char *const source_names[];

void store_locate(void);
/* Irreversible. A slice other than the index's is created if need be, and locked. */
void store_confine(enum slice slice);

enum source store_source(const char *name);
/* The name for a name or path as the model may give it. The job fails if there is no such place. */
char *store_resolve(const char *given);
char *store_path(const char *name);
/* Appends the matching entries of a directory (the project's, unless absolute), sorted, as paths.
 */
void store_entries(const char *directory, const char *pattern, struct strv *names);
/* Appends the files that are searched: global, workspace, and the logs from the oldest. */
void store_list(struct strv *names);
bool store_stat(const char *name, struct stat *info);
/* Appends a file without BOM and CR. Returns false with errno set. */
bool store_read(const char *name, struct buf *text);
/* Why that failed, and the fix. */
const char *store_fault(void);
/* Reads a file that may be missing. Any other fault fails the job. */
void store_require(const char *name, struct buf *text);
void store_write(const char *name, const struct buf *text);
/* A log's age, by the date in its name, or else by when it was changed. */
double store_age_days(const char *name, const struct stat *info);
/* The present time as in 2030-01-31T23:59:00Z. */
const char *store_now(void);
