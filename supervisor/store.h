/* The supervisor's own small files: a versioned JSON object, held in memory as pairs. */

/* A name that repeats is an array. Empty for a missing file; NULL if damaged or from a later kigi.
 */
struct strv *store_read(const char *path);
/* The same where a guess would be unsafe: a damaged file is fatal. */
struct strv *store_require(const char *path);
/* Atomic, but leaves file_sync_name() to the caller. Returns false with errno set. */
bool store_write(const char *path, const struct strv *pairs);
/* The file that holds what is remembered about a directory, or about all of them for NULL. */
const char *store_project_path(const char *directory);
/* The values of that name there, sorted. */
struct strv *store_recall(const char *directory, const char *name);
/*
 * Under a lock, removes the pairs of remove (a value of "" stands for any) and adds those of add
 * that are not there. Tells the person if it fails.
 */
bool store_amend(const char *directory, const struct strv *remove, const struct strv *add);
