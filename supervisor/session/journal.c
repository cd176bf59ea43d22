#include "supervisor/includes.h"

#include <sys/mman.h>

#define JOURNAL_NAME "journal.jsonl"
#define ENCODED_LIMIT 200

static const char *const kind_names[] = { "model", "display", "authority" };

char *journal_id = "";
bool journal_is_resumed;
int64_t journal_turn;
static char *directory;
static int journal_fd = -1;
static int64_t sequence;
static bool spoken, unborn; /* the latter is a fork whose launch may yet fail */

const char *journal_place(void) {
    struct buf *name = temp_buf();
    for (const unsigned char *c = (unsigned char *)launch.workspace; *c; c++)
        buf_printf(name, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
    if (launch_flag("subagent") || name->len <= ENCODED_LIMIT)
        return either(launch_flag("subagent"), name->data);
    return temp_text("%.*s-%.32s", ENCODED_LIMIT, name->data, temp_hash(buf_bytes(name)));
}

static char *new_uuid(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    return xasprintf("%08" PRIx64 "-%04" PRIx64 "-7%03x-%04x-%04x%08x", ms >> 16, ms & 0xffff,
        arc4random() & 0xfff, (arc4random() & 0x3fff) | 0x8000, arc4random() & 0xffff,
        arc4random());
}

struct strv *journal_read(enum archive_verb verb) {
    AUTO_CLOSE int fd = open(temp_text("/proc/self/fd/%d", journal_fd), O_RDONLY | O_CLOEXEC);
    fatal_if(fd < 0, "cannot read session %s: %m", journal_id);
    return archive_ask(verb, either(journal_path(JOURNAL_NAME), journal_id), fd);
}

struct strv *journal_recall(void) {
    struct strv *facts = journal_read(ARCHIVE_FACTS);
    struct buf *torn = temp_buf();
    sequence = pairs_num(facts, "sequence", 0);
    journal_turn = pairs_num(facts, "turn", 0);
    /* Only what follows the last newline may go: a record torn by a crash, and never acted on. */
    off_t whole = lseek(journal_fd, pairs_num(facts, "whole", -1), SEEK_SET);
    if (whole < 0 || !file_read_fd(journal_fd, FILE_LARGEST, torn) ||
        memchr(buf_text(torn), '\n', torn->len) || (torn->len && ftruncate(journal_fd, whole) < 0))
        fatal("cannot mend session %s: %m", journal_id);
    return facts;
}

static void stop_saving(void) {
    ui_warn("this session is not being saved: cannot write in %s/sessions: %m", launch.kigi_home);
    xreplace(&directory, NULL);
}

/* The holder of the lock leaves its name, since it may be on another host that shares the home. */
static void open_journal(int flags) {
    const char *path = journal_path(JOURNAL_NAME), *note = journal_path("holder");
    struct utsname host;
    journal_fd = home_open(path, flags | O_RDWR | O_APPEND);
    /* The last test notices a session that has expired and been removed just now. */
    if (journal_fd < 0 || flock(journal_fd, LOCK_EX | LOCK_NB) < 0 || access(path, F_OK) < 0)
        fatal("cannot open session %s: %s", journal_id,
            errno == EWOULDBLOCK || errno == EEXIST ? "another kigi is using it" : strerror(errno));
    AUTO_CLOSE int fd = home_open(note, O_WRONLY | O_CREAT | O_TRUNC);
    uname(&host);
    dprintf(fd, "process %d on %s", getpid(), host.nodename);
}

void journal_choose(void) {
    const struct strv *chosen = NULL;
    journal_id = new_uuid();
    journal_is_resumed = launch_flag("resume") || launch_flag("continue");
    /* Set here, since the flag also keeps a fork from starting wider than its parent. */
    if (journal_is_resumed && launch_flag("worktree"))
        pairs_add(&launch.flags, "fork-session", "true");
    if (journal_is_resumed || launch_flag("session-id") || launch_flag("fork-session")) {
        chosen = archive_ask(ARCHIVE_CHOOSE, journal_id, -1);
        xreplace(&journal_id, pairs_text(chosen, "id"));
    }
    if (!matches("+([0-9a-f-])", journal_id))
        fatal("\"%s\" is not a session id, which is a UUID", journal_id);
    /* A helper that could write the fork must not go on to read it. */
    if ((unborn = pairs_get(chosen, "forked")))
        archive_stop();
    const char *sessions = home_state_directory("sessions");
    if (sessions)
        directory = xasprintf("%s/%s/%s", sessions, journal_place(), journal_id);
    else
        stop_saving();
    if (sessions && journal_is_resumed)
        open_journal(0);
}

bool journal_has_conversation(void) {
    return journal_is_resumed || spoken;
}

char *journal_path(const char *name) {
    return directory ? temp_text("%s/%s", directory, name) : NULL;
}

void journal_make_directory(void) {
    if (directory && !file_make_directories(directory))
        stop_saving();
}

void journal_move(void) {
    const char *old = temp(directory), *sessions = home_path("sessions");
    directory = old ? xasprintf("%s/%s/%s", sessions, journal_place(), journal_id) : NULL;
    journal_make_directory();
    if (old && directory && rename(old, directory) < 0 && errno != ENOENT)
        fatal("cannot move session %s: %m", journal_id);
}

static void write_line(const struct buf *line) {
    if (file_write_fd(journal_fd, line->data, line->len))
        return;
    /* What is recorded on the way out would be joined to the torn line. The lock stays. */
    journal_fd = -1;
    fatal("cannot save session %s: %m", journal_id);
}

void journal_begin(void) {
    /* An unsaved session still needs a journal, to restart its agent from. */
    if (directory == NULL)
        journal_fd = memfd_create("journal", MFD_CLOEXEC);
    else if (!journal_is_resumed)
        open_journal(O_CREAT | O_EXCL);
    unborn = false;
    if (lseek(journal_fd, 0, SEEK_END) > 0)
        return;
    struct buf *header = temp_buf();
    buf_printf(header, "{\"version\":1,\"id\":\"%s\",\"created\":%lld,\"cwd\":", journal_id,
        (long long)time(NULL));
    json_quote(header, launch.workspace, strlen(launch.workspace));
    buf_puts(header, "}\n");
    write_line(header);
}

void journal_close(void) {
    bool used = journal_has_conversation() || journal_turn > 0 || launch_flag("session-id");
    if (journal_fd < 0 || !directory || (used && !unborn))
        return;
    STRV_EACH (name, temp_split(JOURNAL_NAME " holder sandbox.json plan.md title.json", " "))
        unlink(journal_path(name));
    rmdir(directory);
}

void journal_sync(void) {
    static bool named;
    fdatasync(journal_fd);
    /* The names of the journal, of its directory and of its place may all be new. */
    char *path = named ? NULL : journal_path(JOURNAL_NAME);
    for (int level = 0; path && level < 3; level++, *strrchr(path, '/') = '\0')
        file_sync_name(path);
    named = true;
}

/* Whether body ends exactly where its first brace closes, and so cannot add to the envelope. */
static bool is_one_object(struct bytes body) {
    size_t depth = 0;
    bool quoted = false, escaped = false;
    for (size_t i = 0; i < body.len && body.data[0] == '{'; i++) {
        char c = body.data[i];
        if ((unsigned char)c < ' ')
            return false;
        quoted ^= c == '"' && !escaped;
        escaped = quoted && !escaped && c == '\\';
        depth += !quoted && c == '{';
        if (!quoted && c == '}' && --depth == 0)
            return i == body.len - 1;
    }
    return false;
}

bool journal_append(enum record_kind kind, int64_t call, struct bytes body) {
    if (call < 0 || call > JOURNAL_CALL_LIMIT || !is_one_object(body))
        return false;
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line,
        "{\"seq\":%jd,\"author\":\"%s\",\"turn\":%jd,\"call\":%jd,\"kind\":\"%s\",\"body\":",
        ++sequence, kind == RECORD_AUTHORITY ? "supervisor" : "agent", journal_turn, call,
        kind_names[kind]);
    buf_add(&line, body.data, body.len);
    buf_puts(&line, "}\n");
    write_line(&line);
    spoken |= kind == RECORD_MODEL;
    return true;
}

void journal_event(int64_t call, const struct strv *pairs) {
    const struct buf *line = json_line(temp_json(json_from_pairs(pairs)));
    if (journal_fd >= 0)
        journal_append(RECORD_AUTHORITY, call, (struct bytes){ line->data, line->len - 1 });
}
