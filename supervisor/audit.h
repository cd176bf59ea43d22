/* The audit log, which all sessions share: sessions/sandbox-events.jsonl. */

#define AUDIT(event, ...) audit_write(event, WORDS(__VA_ARGS__))

void audit_write(const char *event, const char *const *pairs);
/* The log's path, or NULL if there can be none. */
char *audit_path(void);
