#include "supervisor/includes.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/mman.h>

#define JOURNAL_NAME "journal.jsonl"
#define HOLDER_NAME "holder"
#define HOLDER_LIMIT 256
#define HEADER_START "{\"version\":1,"
#define ENCODED_LIMIT 200

static const char *const kind_names[] = { "model", "display", "authority", NULL };

static struct {
    char *id, *directory;
    int fd;
    int64_t sequence, turn, last_call;
    bool resumed, spoken, unborn; /* the last is a fork whose launch may yet fail */
} journal = { .fd = -1 };

char *journal_place(void) {
    struct buf name = { 0 };
    char hash[HASH_TEXT_SIZE];
    if (launch_flag("subagent"))
        return xstrdup(launch_flag("subagent"));
    for (const unsigned char *c = (unsigned char *)launch.workspace; *c; c++)
        buf_printf(&name, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
    if (name.len > ENCODED_LIMIT) {
        hash_text(name.data, name.len, hash);
        buf_truncate(&name, ENCODED_LIMIT);
        buf_printf(&name, "-%.32s", hash);
    }
    return buf_take(&name);
}

static char *new_uuid(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    return xasprintf("%08" PRIx64 "-%04" PRIx64 "-7%03x-%04x-%04x%08x", ms >> 16, ms & 0xffff,
        arc4random() & 0xfff, (arc4random() & 0x3fff) | 0x8000, arc4random() & 0xffff,
        arc4random());
}

static char *checked_uuid(const char *text) {
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    char *uuid = xstrdup(text);
    for (size_t i = 0; i < sizeof(shape); i++) {
        if (shape[i] == 'x' ? !isxdigit((unsigned char)uuid[i]) : uuid[i] != shape[i])
            fatal("\"%s\" is not a session id, which is a UUID", text);
        uuid[i] = (char)tolower((unsigned char)uuid[i]);
    }
    return uuid;
}

/* The newest journal that matches, as PLACE/ID/journal.jsonl below sessions, or NULL. */
static char *find_journal(const char *sessions, const char *place, const char *id) {
    AUTO_BUF struct buf pattern = { 0 };
    for (const char *c = sessions; *c; c++)
        buf_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    buf_printf(&pattern, "/%s/%s/" JOURNAL_NAME, place, id);
    glob_t found = { 0 };
    glob(pattern.data, GLOB_NOSORT, NULL, &found);
    char *newest = NULL;
    int64_t latest = -1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat info = { 0 };
        stat(found.gl_pathv[i], &info);
        int64_t written = info.st_mtim.tv_sec * 1000000000 + info.st_mtim.tv_nsec;
        if (written > latest)
            xreplace(&newest, found.gl_pathv[i] + strlen(sessions) + 1);
        latest = written > latest ? written : latest;
    }
    globfree(&found);
    return newest;
}

static inline bool skip(struct bytes *rest, const char *text) {
    size_t len = strlen(text);
    if (rest->len < len || memcmp(rest->data, text, len) != 0)
        return false;
    *rest = (struct bytes){ rest->data + len, rest->len - len };
    return true;
}

/* The line's newline ends any run of digits. */
static inline bool skip_number(struct bytes *rest, const char *before, int64_t *number) {
    if (!skip(rest, before) || !isdigit((unsigned char)*rest->data))
        return false;
    for (*number = 0; isdigit((unsigned char)*rest->data) && *number < INT64_MAX / 10; rest->len--)
        *number = *number * 10 + (*rest->data++ - '0');
    return true;
}

/* Reads only the envelope, whose shape is fixed, so that no body can pose as one. */
static bool read_envelope(struct bytes rest, struct record *record) {
    int64_t turn = 0;
    *record = (struct record){ 0 };
    if (!skip_number(&rest, "{\"seq\":", &record->sequence) ||
        !(skip_number(&rest, ",\"author\":\"agent\",\"turn\":", &turn) ||
            skip_number(&rest, ",\"author\":\"supervisor\",\"turn\":", &turn)) ||
        !skip_number(&rest, ",\"call\":", &record->call) || !skip(&rest, ",\"kind\":\""))
        return false;
    while (kind_names[record->kind] && !skip(&rest, kind_names[record->kind]))
        record->kind++;
    if (record->kind == RECORD_ANY || !skip(&rest, "\",\"body\":") || rest.len == 0 ||
        rest.data[rest.len - 1] != '}')
        return false;
    record->body = (struct bytes){ rest.data, rest.len - 1 };
    journal.sequence = record->sequence;
    journal.turn = MAX(turn, journal.turn);
    journal.last_call = MAX(record->call, journal.last_call);
    return true;
}

/* From the end, a rewind passes over the records since its target, earlier rewinds included. */
static void visit_live(struct record *records, size_t count, enum record_kind kind,
    void (*visit)(const struct record *record)) {
    int64_t below = INT64_MAX, target = 0;
    for (size_t i = count; i-- > 0;) {
        struct bytes body = records[i].body;
        if (records[i].sequence >= below)
            records[i].body.data = NULL;
        else if (records[i].kind == RECORD_AUTHORITY &&
            skip_number(&body, "{\"event\":\"rewound\",\"to\":\"", &target) && target > 0)
            below = target;
    }
    for (size_t i = 0; i < count; i++)
        if (records[i].body.data && (records[i].kind == kind || kind == RECORD_ANY))
            visit(&records[i]);
}

void journal_each(enum record_kind kind, void (*visit)(const struct record *record)) {
    off_t size = lseek(journal.fd, 0, SEEK_END), at = 0;
    if (size > FILE_LARGEST)
        fatal("%s/" JOURNAL_NAME " is over the limit of 4 GiB; start a new session",
            journal.directory);
    char *text = size > 0
        ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, journal.fd, 0)
        : NULL;
    AUTO_FREE struct record *records = NULL;
    size_t count = 0;
    if (text == MAP_FAILED)
        fatal("cannot read session %s: %m", journal.id);
    for (const char *end; text && (end = memchr(text + at, '\n', (size_t)(size - at)));
         at = end - text + 1) {
        struct bytes line = { text + at, (size_t)(end - text - at) };
        if ((count & (count - 1)) == 0)
            records = xreallocarray(records, count * 2 + 1, sizeof(*records));
        if (at == 0 ? !skip(&line, HEADER_START) : !read_envelope(line, &records[count++]))
            fatal("%s/" JOURNAL_NAME ":%zu is damaged or from a later kigi", journal.directory,
                count + 1);
    }
    visit_live(records, count, kind, visit);
    if (text)
        munmap(text, (size_t)size);
    /* What follows the last newline is a record torn by a crash, which nothing acted on. */
    if (at < size && ftruncate(journal.fd, at) < 0)
        fatal("cannot mend session %s: %m", journal.id);
}

static void stop_saving(void) {
    ui_notice(NOTICE_WARNING, "this session is not being saved: cannot write in %s/sessions: %m",
        launch.kigi_home);
    xreplace(&journal.directory, NULL);
}

/* The holder of the lock leaves its name, since it may be on another host that shares the home. */
static void open_journal(int flags) {
    AUTO_FREE char *path = journal_path(JOURNAL_NAME), *note = journal_path(HOLDER_NAME);
    AUTO_BUF struct buf holder = { 0 };
    AUTO_CLOSE int fd = open(note, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    journal.fd = open(path, flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    /* The last test notices a session that has expired and been removed just now. */
    if (journal.fd < 0 || flock(journal.fd, LOCK_EX | LOCK_NB) < 0 || access(path, F_OK) < 0) {
        if (errno != EWOULDBLOCK && errno != EEXIST)
            fatal("cannot open session %s: %m", journal.id);
        fatal("cannot open session %s: another kigi is using it (%s)", journal.id,
            file_read_fd(fd, HOLDER_LIMIT, &holder) ? buf_text(&holder) : "unknown");
    }
    struct utsname host;
    uname(&host);
    if (ftruncate(fd, 0) == 0)
        dprintf(fd, "process %d on %s", getpid(), host.nodename);
}

static void fork_session(const char *fresh) {
    AUTO_FREE char *parent = journal.id, *cause = NULL;
    journal.id = fresh ? checked_uuid(fresh) : new_uuid();
    struct strv words = { (char **)WORDS("fork", parent, journal.id), 3 };
    if (!(journal.unborn = archive_command(&words, &cause)))
        fatal("%s", cause);
}

void journal_choose(void) {
    if (launch_flag("worktree") && (launch_flag("resume") || launch_flag("continue")))
        pairs_add(&launch.flags, "fork-session", "true");
    const char *resume = launch_flag("resume"), *fresh = launch_flag("session-id"),
               *forks = launch_flag("fork-session");
    journal.resumed = resume || launch_flag("continue");
    if (forks && !journal.resumed)
        fatal("--fork-session needs --continue or --resume");
    if (!!resume + (fresh && !forks) + !!launch_flag("continue") > 1)
        fatal("choose one of --continue, --resume and --session-id");
    journal.id = resume || fresh ? checked_uuid(resume ? resume : fresh) : new_uuid();

    AUTO_FREE char *sessions = home_state_directory("sessions"), *place = journal_place();
    if (sessions == NULL && !journal.resumed) {
        stop_saving();
        return;
    }
    AUTO_FREE char *found =
        sessions ? find_journal(sessions, place, launch_flag("continue") ? "*" : journal.id) : NULL;
    AUTO_FREE char *elsewhere =
        sessions && resume && !found ? find_journal(sessions, "*", journal.id) : NULL;
    if (elsewhere)
        fatal("session %s belongs to another directory (%s): resume it from there", journal.id,
            strtok(elsewhere, "/"));
    if (journal.resumed && !found)
        fatal(
            "there is no session %s in %s", resume ? journal.id : "to continue", launch.workspace);
    if (found && !journal.resumed)
        fatal("session %s already exists: resume it with -r", journal.id);
    if (found)
        xreplace(&journal.id, strtok(found + strlen(place), "/"));
    if (forks)
        fork_session(fresh);
    journal.directory = xasprintf("%s/%s/%s", sessions, place, journal.id);
    if (journal.resumed)
        open_journal(0);
}

bool journal_is_resumed(void) {
    return journal.resumed;
}

const char *journal_id(void) {
    return journal.id ? journal.id : "";
}

char *journal_path(const char *name) {
    return journal.directory ? xasprintf("%s/%s", journal.directory, name) : NULL;
}

void journal_make_directory(void) {
    if (journal.directory && !file_make_directories(journal.directory))
        stop_saving();
}

void journal_move(void) {
    AUTO_FREE char *place = journal_place(), *old = journal.directory;
    journal.directory =
        old ? xasprintf("%s/sessions/%s/%s", launch.kigi_home, place, journal.id) : NULL;
    journal_make_directory();
    if (old && journal.directory && rename(old, journal.directory) < 0 && errno != ENOENT)
        fatal("cannot move session %s: %m", journal.id);
}

static void write_line(const struct buf *line) {
    if (file_write_fd(journal.fd, line->data, line->len))
        return;
    /* What is recorded on the way out would be joined to the torn line. The lock stays. */
    journal.fd = -1;
    fatal("cannot save session %s: %m", journal.id);
}

void journal_begin(void) {
    /* An unsaved session still needs a journal, to restart its agent from. */
    if (journal.directory == NULL)
        journal.fd = memfd_create("journal", MFD_CLOEXEC);
    else if (!journal.resumed)
        open_journal(O_CREAT | O_EXCL);
    journal.unborn = false;
    if (lseek(journal.fd, 0, SEEK_END) > 0)
        return;
    AUTO_BUF struct buf header = { 0 };
    buf_printf(&header, HEADER_START "\"id\":\"%s\",\"created\":%lld,\"cwd\":", journal.id,
        (long long)time(NULL));
    json_quote(&header, launch.workspace, strlen(launch.workspace));
    buf_puts(&header, "}\n");
    write_line(&header);
}

void journal_close(void) {
    if (journal.fd < 0 || !journal.directory ||
        (!journal.unborn &&
            (journal.resumed || journal.turn > 0 || journal.spoken || launch_flag("session-id"))))
        return;
    for (const char *const *name =
             WORDS(JOURNAL_NAME, HOLDER_NAME, "sandbox.json", "plan.md", "title.json");
         *name; name++) {
        AUTO_FREE char *path = journal_path(*name);
        unlink(path);
    }
    rmdir(journal.directory);
}

void journal_next_turn(void) {
    journal.turn++;
}

int64_t journal_last_call(void) {
    return journal.last_call;
}

void journal_sync(void) {
    static bool named;
    fdatasync(journal.fd);
    /* The names of the journal, of its directory and of its place may all be new. */
    AUTO_FREE char *path = named ? NULL : journal_path(JOURNAL_NAME);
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
        "{\"seq\":%" PRId64 ",\"author\":\"%s\",\"turn\":%" PRId64 ",\"call\":%" PRId64
        ",\"kind\":\"%s\",\"body\":",
        ++journal.sequence, kind == RECORD_AUTHORITY ? "supervisor" : "agent", journal.turn, call,
        kind_names[kind]);
    buf_add(&line, body.data, body.len);
    buf_puts(&line, "}\n");
    write_line(&line);
    journal.spoken |= kind == RECORD_MODEL;
    return true;
}

void journal_event(int64_t call, const char *const *pairs) {
    if (journal.fd < 0)
        return;
    AUTO_STRV struct strv fields = { 0 };
    strv_add_all(&fields, pairs);
    AUTO_JSON cJSON *json = json_from_pairs(&fields);
    AUTO_BUF struct buf body = { 0 };
    json_print(&body, json);
    journal_append(RECORD_AUTHORITY, call, (struct bytes){ body.data, body.len });
}
