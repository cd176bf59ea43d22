/* The token command and the browser, which run unconfined, and the files that signing in trusts. */

/* Exports the variables without keys and what tools can write; strict, even from a writable home.
 */
void auth_shell_export(bool strict);
/*
 * Runs sh -c in a session of its own, with these pairs as further variables. streams become
 * descriptors 1 to 3; -1 is /dev/null.
 */
pid_t auth_shell_run(const char *script, const struct strv *variables, const int streams[3]);
/* Seals what those commands name and the certificates, and hides the files that hold keys. */
void auth_shell_seal(struct sandbox *sandbox);
