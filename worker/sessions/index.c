#include "worker/sessions/index.h"

#include <sqlite3.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/sessions/request.h"
#include "worker/sessions/story.h"

#define AUTO_STATEMENT __attribute__((cleanup(finalize)))
#define BUSY_MS 20000
/* A new format is a new file. */
#define FORMAT "1"

static const char schema[] =
    "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = DELETE; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS known (number INTEGER PRIMARY KEY, stamp TEXT UNIQUE);"
    "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (title, text,"
    " tokenize = 'unicode61 remove_diacritics 2');"
    "CREATE TEMP TABLE present (place INTEGER PRIMARY KEY, stamp TEXT UNIQUE);";
static const char forget_stale[] =
    "DELETE FROM words WHERE rowid IN"
    " (SELECT number FROM known WHERE stamp NOT IN (SELECT stamp FROM present));"
    "DELETE FROM known WHERE stamp NOT IN (SELECT stamp FROM present);";
static const char find[] =
    "SELECT place, snippet(words, -1, '', '', '…', 12), bm25(words, 10, 1) AS score FROM words"
    " JOIN known ON number = words.rowid JOIN present USING (stamp)"
    " WHERE words MATCH ? ORDER BY score LIMIT ?";

static void finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
}

static bool run(sqlite3 *db, const char *sql) {
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement) {
    return sqlite3_prepare_v2(db, sql, -1, statement, NULL) == SQLITE_OK;
}

/* Runs a statement with texts for its parameters. */
static bool run_with(sqlite3_stmt *statement, const char *const *texts) {
    for (int i = 0; texts[i]; i++)
        sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
    return sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
}

/* It changes whenever the journal or the title does. */
static char *stamp_of(const struct stored *session) {
    AUTO_FREE char *path = xasprintf("%s/" TITLE_NAME, session->directory);
    const struct stat *journal = &session->journal;
    struct stat title = { 0 };
    stat(path, &title);
    return xasprintf("%s %jd %jd.%ld %ju %jd.%ld", session->id, (intmax_t)journal->st_size,
        (intmax_t)journal->st_mtime, journal->st_mtim.tv_nsec, (uintmax_t)title.st_ino,
        (intmax_t)title.st_mtime, title.st_mtim.tv_nsec);
}

static bool add_words(sqlite3_stmt *insert, const struct stored *session) {
    AUTO_STORY struct story story = { 0 };
    AUTO_BUF struct buf text = { 0 };
    AUTO_FREE char *title = story_title(session->directory);
    const char *const *kinds = WORDS("user_message_chunk", "agent_message_chunk");
    bool readable = story_open(&story, session->directory);
    for (const cJSON *update; readable && (update = story_next(&story, kinds));)
        buf_printf(&text, "%s\n", story_text(update));
    return run_with(insert, WORDS(readable ? title : "", buf_text(&text)));
}

static bool refresh(sqlite3 *db, const struct shelf *shelf) {
    AUTO_STATEMENT sqlite3_stmt *present = NULL, *known = NULL, *words = NULL;
    if (!run(db, schema) || !prepare(db, "INSERT INTO present VALUES (?, ?)", &present) ||
        !prepare(db, "INSERT OR IGNORE INTO known (stamp) VALUES (?)", &known) ||
        !prepare(db, "INSERT INTO words (rowid, title, text) VALUES (last_insert_rowid(), ?, ?)",
            &words))
        return false;
    for (size_t i = 0; i < shelf->len; i++) {
        AUTO_FREE char *stamp = stamp_of(&shelf->session[i]), *place = xasprintf("%zu", i);
        if (!run_with(present, WORDS(place, stamp)) || !run_with(known, WORDS(stamp)) ||
            (sqlite3_changes(db) > 0 && !add_words(words, &shelf->session[i])))
            return false;
    }
    return run(db, forget_stale) && run(db, "COMMIT");
}

/* Each word is quoted, so that none is taken for an operator. */
static char *query_for(const char *const *operands) {
    AUTO_STRV struct strv words = { 0 };
    struct buf query = { 0 };
    for (; *operands; operands++)
        strv_split(&words, *operands, " \t\r\n\"");
    STRV_EACH (word, &words)
        buf_printf(&query, "\"%s\"* ", word);
    if (words.len == 0)
        fatal("say what to search for, as in kigi sessions search rate limit");
    return buf_take(&query);
}

static bool collect(sqlite3 *db, const struct shelf *shelf, const char *query, struct hits *hits) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    size_t before = hits->len;
    int status = SQLITE_ERROR;
    if (!prepare(db, find, &select))
        return false;
    sqlite3_bind_text(select, 1, query, -1, SQLITE_STATIC);
    sqlite3_bind_int64(select, 2, (int64_t)request.limit);
    while ((status = sqlite3_step(select)) == SQLITE_ROW) {
        AUTO_STRV struct strv pieces = { 0 };
        const char *excerpt = (const char *)sqlite3_column_text(select, 1);
        size_t place = (size_t)sqlite3_column_int64(select, 0);
        strv_split(&pieces, excerpt ? excerpt : "", " \t\r\n");
        AUTO_FREE char *line = strv_join(&pieces, " ");
        hits->hit = xreallocarray(hits->hit, hits->len + 1, sizeof(*hits->hit));
        hits->hit[hits->len++] = (struct hit){ shelf->session[place % shelf->len],
            story_headline(line), sqlite3_column_double(select, 2) };
    }
    while (status != SQLITE_DONE && hits->len > before)
        free(hits->hit[--hits->len].excerpt);
    return status == SQLITE_DONE;
}

/* Returns SQLite's verdict. */
static int attempt(
    const char *path, const struct shelf *shelf, const char *query, struct hits *hits) {
    sqlite3 *db = NULL;
    bool done = sqlite3_open(path, &db) == SQLITE_OK &&
        sqlite3_busy_timeout(db, BUSY_MS) == SQLITE_OK && refresh(db, shelf) &&
        collect(db, shelf, query, hits);
    int status = done ? SQLITE_OK : sqlite3_errcode(db) ? sqlite3_errcode(db) : SQLITE_ERROR;
    if (!done)
        log_debug("%s: %s", path, sqlite3_errmsg(db));
    sqlite3_close(db);
    return status;
}

void index_search(
    const char *place, const struct shelf *shelf, const char *const *words, struct hits *hits) {
    AUTO_FREE char *query = query_for(words);
    AUTO_FREE char *path = xasprintf(
        "%s/" INDEX_DIRECTORY "/%s." FORMAT ".sqlite", place, pairs_text(&request.setup, "host"));
    int status = shelf->len ? attempt(path, shelf, query, hits) : SQLITE_OK;
    if (status != SQLITE_OK && status != SQLITE_BUSY && unlink(path) == 0)
        status = attempt(path, shelf, query, hits);
    /* With a full disk or a read-only home, the answer is only slower. */
    if (status != SQLITE_OK && (status = attempt(":memory:", shelf, query, hits)) != SQLITE_OK)
        fatal("cannot search the sessions: %s", sqlite3_errstr(status));
}
