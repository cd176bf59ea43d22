/* What an administrator adds on a shared server: a shared key, pinned endpoints, logs, expiry. */

/* Returns a connection to the Unix socket at path, or -1 with errno set. */
int site_connect(const char *path, bool datagrams);
/* Whether the requirements allow a model at this base URL, whose origin is given too. */
bool site_allows_endpoint(const char *url, const char *origin);
/* Whether a list of hosts in the requirements, if they have it, covers the entry. */
bool site_allows_host(const char *list, const char *entry);
/* Copies a line of the audit log to syslog if that is required. Failing to is fatal. */
void site_mirror(struct bytes line);
/* Starts removing expired sessions if that is required, and waits until it is done. */
void site_start_pruning(void);
void site_finish_pruning(void);
