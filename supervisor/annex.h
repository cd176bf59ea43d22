/* The cells beside the shell's: the session's sandbox, with one principal's own grants added. */

/*
 * The principal's cell, built on demand and again once the sandbox has changed. Of the pairs in
 * grants, read_only, read_write and allowed_hosts count, and own_cache, which names package caches
 * of its own.
 */
struct cell *annex_cell(const char *principal, const struct strv *grants, unsigned flags);
/* Ends a principal's cells. */
void annex_drop(const char *principal);
