/* The cells beside the shell's: the session's sandbox, with one principal's own grants added. */

/*
 * The principal's cell, built on demand and again once the sandbox has changed. Of the pairs in
 * grants, read_only, read_write and allowed_hosts count, and own_cache, which names package caches
 * of its own.
 */
struct cell *annex_cell(
    const char *principal, const struct strv *grants, unsigned flags, char **cause);
/* Has them expand their globs again. */
void annex_scan(void);
/* Ends a principal's cells, or with NULL all, and appends what still ran in them. */
void annex_drop(const char *principal, struct strv *stopped);
