/* The supervisor's own small files: a versioned JSON object, held in memory as pairs. */

enum store_status { STORE_READ, STORE_MISSING, STORE_DAMAGED };

/* A name that repeats is an array. A file from a later kigi counts as damaged. */
enum store_status store_read(const char *path, struct strv *pairs);
/* The same where a guess would be unsafe: a damaged file is fatal. */
void store_require(const char *path, struct strv *pairs);
/* Atomic, but leaves file_sync_name() to the caller. Returns false with errno set. */
bool store_write(const char *path, const struct strv *pairs);
/*
 * Changes what is remembered about a directory, or all of them for NULL. Under a lock, removes the
 * pairs of remove (a value of "" stands for any) and adds those of add that are not there. Tells
 * the person if it fails.
 */
bool store_amend(const char *directory, const char *const *remove, const char *const *add);
/* Appends all of that, as store_require() does. Returns whether it has a file. */
bool store_load(const char *directory, struct strv *pairs);
/* Appends, sorted, what is remembered of a directory under name. Returns whether it has a file. */
bool store_recall(const char *directory, const char *name, struct strv *values);
/* The file that holds what is remembered about a directory, or about all of them for NULL. */
char *store_project_path(const char *directory);
