/* A session's directory and journal. The supervisor writes each envelope; bodies are opaque. */

#define JOURNAL_EVENT(call, ...) journal_event(call, PAIRS("event", __VA_ARGS__))
/* Exact as a JSON number, and small enough to be read back. */
#define JOURNAL_CALL_LIMIT (INT64_C(1) << 53)

enum record_kind { RECORD_MODEL, RECORD_DISPLAY, RECORD_AUTHORITY };

/*
 * Settles the session's id from the flags. An earlier one, or a fork of it, is opened and locked.
 */
void journal_choose(void);
extern bool journal_is_resumed;
bool journal_has_conversation(void);
/* "" outside a session. */
extern char *journal_id;
/* The name of the workspace's directory in sessions/. */
const char *journal_place(void);
/* A file in the session's directory, or NULL if the session is not being saved. */
char *journal_path(const char *name);
/* Makes a new session's directory; then journal_begin() makes the session exist. */
void journal_make_directory(void);
void journal_begin(void);
/* The workspace has changed before that: files the session under the new one. */
void journal_move(void);
/* Removes a new session in which nothing happened. */
void journal_close(void);

extern int64_t journal_turn;
void journal_sync(void);
/* Returns false unless body is one JSON object on one line. A failed write is fatal. */
bool journal_append(enum record_kind kind, int64_t call, struct bytes body);
/* An authority record. */
void journal_event(int64_t call, const struct strv *pairs);
/* Hands kigi-sessions the journal, read-only, for one of its verbs, and returns its facts. */
struct strv *journal_read(enum archive_verb verb);
/* The same for ARCHIVE_FACTS. It also gets ready to go on after the last whole record. */
struct strv *journal_recall(void);
