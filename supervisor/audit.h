/* The audit log, which all sessions share: sessions/sandbox-events.jsonl. */

#define AUDIT(event, ...) audit_write(event, PAIRS(__VA_ARGS__))

void audit_write(const char *event, const struct strv *pairs);
/* The log's path, or "" if there can be none. */
const char *audit_path(void);
