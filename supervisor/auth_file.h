/*
 * auth.json: one credential per origin, as the pairs of LOGIN_TOKEN and kind (key, oauth, command).
 */

/* Empty if there is none. Fails for a damaged file. */
struct strv *auth_file_read(const char *origin);
/*
 * Stores an entry, or with NULL removes it, or without an origin removes all. Given expected, it
 * does nothing unless that is still the entry. A damaged file is never replaced.
 */
bool auth_file_write(const char *origin, const struct strv *entry, const struct strv *expected);
/*
 * Takes the right to renew an origin's token, until the descriptor is closed. -1 and EAGAIN: busy.
 */
int auth_file_claim(const char *origin);
bool auth_file_same(const struct strv *a, const struct strv *b);
