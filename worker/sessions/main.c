/*
 * kigi-sessions: finds, replays, lists, searches, exports, renames, forks and deletes stored
 * sessions. It confines itself to what the request needs. A request that parses journals can write
 * nothing but an index, and one that changes a session parses none.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/sessions/choose.h"
#include "worker/sessions/export.h"
#include "worker/sessions/index.h"
#include "worker/sessions/replay.h"
#include "worker/sessions/request.h"
#include "worker/sessions/story.h"

#define DEFAULT_LIMIT 20
#define BATCH_SIZE 8192

struct request request;
static struct buf unsent;

static void flush_queue(void) {
    file_write_fd(ROLE_FD, unsent.data, unsent.len);
    buf_truncate(&unsent, 0);
}

void request_queue(enum msg_type type, const struct field *fields) {
    frame_encode(&unsent, NULL, type, fields);
    if (unsent.len >= BATCH_SIZE)
        flush_queue();
}

static void queue_row(const char *const *row) {
    request_queue(JOB_ROW, (struct field[]){ TEXT("sessions"), LIST_OF(row), { 0 } });
}

void request_confine(const char *const *readable, const char *const *writable) {
    static const char writing_calls[] =
        "open openat stat lstat newfstatat statx access getdents64 pread64 pwrite64 ftruncate "
        "fsync fdatasync fcntl flock rename renameat unlink unlinkat rmdir readlink readlinkat";
    confine(&(struct confinement){
        .readable = readable, .writable = writable, .calls = writable ? writing_calls : NULL });
}

static void add_time(struct strv *row, const char *name, time_t when) {
    char text[32] = "";
    struct tm parts = { 0 };
    if (request.json && gmtime_r(&when, &parts))
        strftime(text, sizeof(text), "%FT%TZ", &parts);
    else if (localtime_r(&when, &parts))
        strftime(text, sizeof(text), "%F %R", &parts);
    pairs_add(row, name, text);
}

static void send_row(const struct stored *session, const char *excerpt) {
    AUTO_STORY struct story story = { 0 };
    AUTO_STRV struct strv row = { 0 };
    AUTO_FREE char *title = story_title(session->directory);
    if (request.json || request.everywhere)
        story_open(&story, session->directory);
    pairs_add(&row, "id", session->id);
    add_time(&row, "updated", session->journal.st_mtime);
    if (request.json) {
        add_time(&row, "created", json_int(story.header, "created", 0));
        pairs_add(&row, "parent", json_string(story.header, "parent"));
    }
    pairs_add(&row, "cwd", json_string(story.header, "cwd"));
    pairs_add(&row, "title", title);
    pairs_add(&row, "match", excerpt);
    queue_row(strv_items(&row));
}

/* The section is there in JSON even when it is empty. */
static void begin_rows(void) {
    queue_row(WORDS(NULL));
}

/* A thousand sessions are three thousand look-ups, which then need not start at the root. */
static void enter_place(void) {
    if (request.places.len == 1 && chdir(request.places.item[0]) == 0)
        xreplace(&request.places.item[0], ".");
}

static void list(void) {
    struct shelf shelf = { 0 };
    enter_place();
    request_confine(strv_items(&request.places), NULL);
    STRV_EACH (place, &request.places)
        shelf_add(&shelf, place);
    shelf_sort(&shelf);
    begin_rows();
    for (size_t i = 0; i < shelf.len && i < request.limit; i++)
        send_row(&shelf.session[i], NULL);
    shelf_free(&shelf);
}

/*
 * For the interface: every session that no kigi is using, and then a row with no id. A client of
 * the leader can attach to live ones too.
 */
static void list_resumable(void) {
    struct shelf shelf = { 0 };
    enter_place();
    confine(&(struct confinement){ .readable = strv_items(&request.places), .calls = "flock" });
    STRV_EACH (place, &request.places)
        shelf_add(&shelf, place);
    shelf_sort(&shelf);
    for (const struct stored *session = shelf.session; session < shelf.session + shelf.len;
         session++) {
        AUTO_FREE char *journal = xasprintf("%s/" JOURNAL_NAME, session->directory),
                       *title = story_title(session->directory);
        AUTO_CLOSE int fd = open(journal, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        AUTO_STRV struct strv row = { 0 };
        pairs_add(&row, "id", session->id);
        pairs_add(&row, "title", title);
        pairs_add_num(&row, "time", session->journal.st_mtime);
        if (pairs_get(&request.setup, "leader") || flock(fd, LOCK_SH | LOCK_NB) == 0)
            queue_row(strv_items(&row));
    }
    queue_row(WORDS("time", "0"));
    shelf_free(&shelf);
}

static int best_first(const void *one, const void *other) {
    double a = ((const struct hit *)one)->rank, b = ((const struct hit *)other)->rank;
    return (a > b) - (a < b);
}

static void search(void) {
    AUTO_STRV struct strv indexes = { 0 };
    AUTO_FREE struct shelf *shelves = xcalloc(request.places.len + 1, sizeof(*shelves));
    struct hits hits = { 0 };
    STRV_EACH (place, &request.places) {
        strv_adopt(&indexes, xasprintf("%s/" INDEX_DIRECTORY, place));
        mkdir(indexes.item[indexes.len - 1], 0700);
    }
    request_confine(strv_items(&request.places), strv_items(&indexes));
    for (size_t i = 0; i < request.places.len; i++) {
        shelf_add(&shelves[i], request.places.item[i]);
        index_search(request.places.item[i], &shelves[i], request.operands, &hits);
    }
    if (hits.len > 1)
        qsort(hits.hit, hits.len, sizeof(*hits.hit), best_first);
    begin_rows();
    for (size_t i = 0; i < hits.len; i++) {
        if (i < request.limit)
            send_row(&hits.hit[i].session, hits.hit[i].excerpt);
        free(hits.hit[i].excerpt);
    }
    free(hits.hit);
    for (size_t i = 0; i < request.places.len; i++)
        shelf_free(&shelves[i]);
}

/* A subagent is stored inside its parent's directory. */
static void export(void) {
    AUTO_STRV struct strv parents = { 0 };
    STRV_EACH (place, &request.places)
        shelf_entries(place, &parents);
    STRV_EACH (parent, &parents)
        strv_adopt(&request.places, xasprintf("%s/subagents", parent));
    AUTO_FREE char *directory = shelf_find(&request.places, request.operands[0]);
    request_confine(WORDS(directory), NULL);
    export_session(directory);
}

static void give_title(void) {
    AUTO_FREE char *directory = shelf_find(&request.places, request.operands[0]);
    request_confine(NULL, WORDS(directory));
    AUTO_FREE char *words =
        strv_join(&(struct strv){ request.words.item + 2, request.words.len - 2 }, " ");
    AUTO_FREE char *title = story_headline(words);
    AUTO_FREE char *path = xasprintf("%s/" TITLE_NAME, directory);
    AUTO_BUF struct buf text = { 0 };
    buf_puts(&text, "{\"version\":1,\"title\":");
    json_quote(&text, title, strlen(title));
    buf_puts(&text, "}\n");
    if (*title == '\0')
        fatal("the title is empty");
    if (!file_replace(path, text.data, text.len))
        fatal("cannot write %s: %m", path);
}

static void delete_session(void) {
    AUTO_FREE char *directory = shelf_find(&request.places, request.operands[0]);
    AUTO_FREE char *place = xstrndup(directory, (size_t)(strrchr(directory, '/') - directory));
    request_confine(NULL, WORDS(place));
    shelf_delete(directory);
}

static const struct verb {
    const char *name, *usage;
    size_t least, most;
    void (*run)(void);
} verbs[] = {
    { "list", "[--limit N] [--all]", 0, 0, list },
    { "resumable", "", 0, 0, list_resumable },
    { "search", "WORDS...", 1, SIZE_MAX, search },
    { "export", "ID", 1, 1, export },
    { "rename", "ID TITLE", 2, SIZE_MAX, give_title },
    { "delete", "ID", 1, 1, delete_session },
};

static void run_command(void) {
    const struct verb *verb = verbs;
    size_t count = request.words.len - 1;
    while (!streq(verb->name, request.words.item[0]))
        if (++verb == verbs + NITEMS(verbs))
            fatal("\"%s\" is not one of list, search, export, diff, rewind, rename and delete",
                request.words.item[0]);
    if (count < verb->least || count > verb->most)
        fatal("usage: kigi sessions %s %s", verb->name, verb->usage);
    verb->run();
}

static void take_setup(const struct strv *setup, bool everywhere) {
    strv_add_all(&request.setup, strv_items(setup));
    request.everywhere = everywhere;
    if (everywhere)
        shelf_entries(pairs_text(setup, "sessions"), &request.places);
    else
        strv_adopt(&request.places,
            xasprintf("%s/%s", pairs_text(setup, "sessions"), pairs_text(setup, "place")));
}

static bool on_job(void *context, struct msg *msg) {
    const struct strv *arguments = msg_list(msg), *setup = msg_list(msg);
    if (pairs_get(setup, "fault"))
        fatal("cannot use %s/sessions: %s", pairs_text(setup, "kigi-home"),
            pairs_text(setup, "fault"));
    take_setup(setup, pairs_get(setup, "all") != NULL);
    PAIRS_EACH (name, word, arguments)
        if (streq(name, "arg"))
            strv_add(&request.words, word);
    if (request.words.len == 0)
        strv_add(&request.words, "list");
    request.operands = strv_items(&request.words) + 1;
    request.limit = (size_t)pairs_num(setup, "limit", DEFAULT_LIMIT);
    request.json = pairs_get(setup, "json") != NULL;
    if (pairs_get(setup, "zone"))
        setenv("TZ", pairs_text(setup, "zone"), 1);
    tzset();
    run_command();
    flush_queue();
    chan_send(
        request.supervisor, JOB_RESULT, NUM(0), BYTES("", 0), TEXT(""), TEXT(""), BYTES("", 0));
    _exit(0);
}

static bool on_request(void *context, struct msg *msg) {
    int64_t verb = msg_num(msg);
    take_setup(msg_list(msg), false);
    strv_add(&request.words, msg_text(msg));
    request.journal = msg_fd(msg);
    if (verb == ARCHIVE_CHOOSE)
        choose_session();
    else if (verb == ARCHIVE_FACTS)
        replay_facts();
    else if (verb == ARCHIVE_REPLAY)
        replay_conversation();
    else
        replay_story();
    request_queue(SESSIONS_DONE, (struct field[]){ LIST(&request.facts), { 0 } });
    flush_queue();
    cleanup_fd(&request.journal);
    strv_free(&request.setup);
    strv_free(&request.words);
    strv_free(&request.places);
    strv_free(&request.facts);
    return true;
}

int main(void) {
    static const struct route routes[] = { { SUP_JOB, ANY_STATE, on_job },
        { SUP_SESSIONS, ANY_STATE, on_request }, { 0 } };
    static const struct peer supervisor = { "the supervisor", routes, NULL };
    role_start("kigi-sessions", SIGKILL);
    umask(077);
    request.supervisor = chan_new(ROLE_FD, &supervisor, NULL, NULL);
    while (chan_wait(request.supervisor, -1))
        continue;
    return 0;
}
