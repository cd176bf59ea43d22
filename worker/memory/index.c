#include "worker/memory/index.h"

#include <math.h>
#include <sqlite3.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/memory/chunk.h"
#include "worker/memory/embed.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"
#include "worker/memory/terms.h"

#define AUTO_STATEMENT __attribute__((cleanup(finalize)))
/* A new format is a new file. */
#define INDEX_NAME "index/1.sqlite"
#define BUSY_MS 10000
#define BATCH 64
#define LARGE 1000 /* passages */
#define PATIENT_MS 10000
#define HASTY_MS 3000

static const char schema[] =
    "PRAGMA page_size = 16384; PRAGMA mmap_size = 1000000000; PRAGMA temp_store = MEMORY;"
    "PRAGMA secure_delete = ON; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT);"
    "CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER,"
    " line INTEGER, hash TEXT);"
    "CREATE INDEX IF NOT EXISTS by_file ON passages (file, hash, line);"
    "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text,"
    " tokenize = 'porter unicode61 remove_diacritics 2');"
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT, vector BLOB);"
    "CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON passages BEGIN"
    " DELETE FROM words WHERE rowid = old.id; DELETE FROM vectors WHERE id = old.id; END;";

struct file {
    const char *name;
    char *stamp;
    double age_days;
    int64_t id; /* 0 until the index is known to hold it as it is */
};

static sqlite3 *db;
/* SQLite's first complaint. Later steps go on, to no effect, and the attempt is then given up. */
static int trouble;

static bool note(int status) {
    if (trouble == SQLITE_OK && status != SQLITE_OK && status != SQLITE_ROW &&
        status != SQLITE_DONE) {
        log_debug("the index of memory: %s", sqlite3_errmsg(db));
        trouble = status;
    }
    return trouble == SQLITE_OK;
}

static void finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
}

/* kinds has a letter for each parameter: i for an int64_t, s for a string, b for a struct buf. */
static sqlite3_stmt *prepare_with(const char *sql, const char *kinds, va_list args) {
    sqlite3_stmt *statement = NULL;
    note(sqlite3_prepare_v2(db, sql, -1, &statement, NULL));
    for (int i = 0; statement && kinds[i]; i++) {
        const struct buf *bytes = kinds[i] == 'b' ? va_arg(args, const struct buf *) : NULL;
        if (bytes)
            sqlite3_bind_blob64(statement, i + 1, buf_text(bytes), bytes->len, SQLITE_STATIC);
        else if (kinds[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(args, int64_t));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
    }
    return statement;
}

static sqlite3_stmt *select_rows(const char *sql, const char *kinds, ...) {
    va_list args;
    va_start(args, kinds);
    sqlite3_stmt *statement = prepare_with(sql, kinds, args);
    va_end(args);
    return statement;
}

static bool next_row(sqlite3_stmt *statement) {
    int status = trouble ? trouble : sqlite3_step(statement);
    return note(status) && status == SQLITE_ROW;
}

/* Returns whether any row was changed. */
static bool change(const char *sql, const char *kinds, ...) {
    va_list args;
    va_start(args, kinds);
    AUTO_STATEMENT sqlite3_stmt *statement = prepare_with(sql, kinds, args);
    va_end(args);
    next_row(statement);
    return sqlite3_changes(db) > 0;
}

static const char *column_text(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

static struct chunker chunker_for(const char *text) {
    return (struct chunker){ text, (size_t)task_number("index.max_chunk_chars", 1600),
        (size_t)task_number("index.chunk_overlap_chars", 320) };
}

/* A passage that the file had before keeps its row, and so its vector. */
static void add_passage(int64_t file, const struct chunker *chunker) {
    char hash[HASH_TEXT_SIZE];
    AUTO_FREE char *text = xstrndup(chunker->passage.data, chunker->passage.len);
    hash_text(text, chunker->passage.len, hash)[16] = '\0';
    if (change("UPDATE passages SET line = ? WHERE id ="
               " (SELECT id FROM passages WHERE file = ? AND hash = ? AND line = 0)",
            "iis", chunker->line, file, hash))
        return;
    change("INSERT INTO passages (file, line, hash) VALUES (?, ?, ?)", "iis", file, chunker->line,
        hash);
    change("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", "s", text);
}

static void add_file(struct file *file) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_FREE char *path = store_path(file->name);
    if (!store_read(file->name, &text))
        task_warn("%s is left out of memory: %s", path, store_fault());
    AUTO_STATEMENT sqlite3_stmt *row =
        select_rows("INSERT INTO files (name, stamp) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET "
                    "stamp = ?2 RETURNING id",
            "ss", file->name, file->stamp);
    while (next_row(row))
        file->id = sqlite3_column_int64(row, 0);
    change("UPDATE passages SET line = 0 WHERE file = ?", "i", file->id);
    for (struct chunker chunker = chunker_for(buf_text(&text)); chunk_next(&chunker);)
        add_passage(file->id, &chunker);
    change("DELETE FROM passages WHERE file = ? AND line = 0", "i", file->id);
}

static int by_name(const void *one, const void *other) {
    return strcmp(((const struct file *)one)->name, ((const struct file *)other)->name);
}

static int by_id(const void *one, const void *other) {
    int64_t a = ((const struct file *)one)->id, b = ((const struct file *)other)->id;
    return (a > b) - (a < b);
}

static struct file *survey(const struct strv *names) {
    struct file *files = xcalloc(names->len, sizeof(*files));
    struct chunker sizes = chunker_for("");
    for (size_t i = 0; i < names->len; i++) {
        struct stat info = { 0 };
        store_stat(names->item[i], &info);
        files[i] = (struct file){ names->item[i],
            xasprintf("%ju %jd %jd.%ld %zu %zu", (uintmax_t)info.st_ino, (intmax_t)info.st_size,
                (intmax_t)info.st_ctime, info.st_ctim.tv_nsec, sizes.limit, sizes.overlap),
            store_source(names->item[i]) == SOURCE_SESSION ? store_age_days(names->item[i], &info)
                                                           : 0 };
    }
    return files;
}

/* Leaves the files sorted by id. */
static void refresh(struct file *files, size_t count) {
    AUTO_STRV struct strv gone = { 0 };
    AUTO_STATEMENT sqlite3_stmt *known = select_rows("SELECT id, name, stamp FROM files", "");
    qsort(files, count, sizeof(*files), by_name);
    for (size_t i = 0; i < count; i++)
        files[i].id = 0;
    while (next_row(known)) {
        struct file *file =
            bsearch(&(struct file){ column_text(known, 1) }, files, count, sizeof(*files), by_name);
        if (file == NULL)
            strv_add(&gone, column_text(known, 1));
        else if (streq(file->stamp, column_text(known, 2)))
            file->id = sqlite3_column_int64(known, 0);
    }
    STRV_EACH (name, &gone) {
        change(
            "DELETE FROM passages WHERE file = (SELECT id FROM files WHERE name = ?)", "s", name);
        change("DELETE FROM files WHERE name = ?", "s", name);
    }
    for (size_t i = 0; i < count && !trouble; i++)
        if (files[i].id == 0)
            add_file(&files[i]);
    qsort(files, count, sizeof(*files), by_id);
}

/* In the order of their ids. */
static void list_passages(struct passages *all, const struct file *files, size_t count) {
    AUTO_STATEMENT sqlite3_stmt *rows =
        select_rows("SELECT id, file, line FROM passages ORDER BY id", "");
    for (size_t capacity = all->len = 0; next_row(rows);) {
        const struct file *file = bsearch(&(struct file){ .id = sqlite3_column_int64(rows, 1) },
            files, count, sizeof(*files), by_id);
        if (all->len == capacity)
            all->item =
                xreallocarray(all->item, capacity = capacity * 2 + BATCH, sizeof(*all->item));
        if (file)
            all->item[all->len++] = (struct passage){ sqlite3_column_int64(rows, 0),
                sqlite3_column_int64(rows, 2), file->name, file->age_days, .meaning = NAN };
    }
}

/* The passage that a row is about, for rows in the order of their ids. *at remembers the place. */
static struct passage *passage_of(const struct passages *all, sqlite3_stmt *row, size_t *at) {
    int64_t id = sqlite3_column_int64(row, 0);
    while (*at < all->len && all->item[*at].id < id)
        ++*at;
    return *at < all->len && all->item[*at].id == id ? &all->item[*at] : NULL;
}

/*
 * BM25 gives no weight to a word that half the passages have, yet ranking them all takes most of a
 * search's time. So in a large memory such words count only if there are no others.
 */
static char *choose_terms(const char *query, size_t passages) {
    AUTO_STRV struct strv terms = { 0 }, telling = { 0 };
    terms_of_query(query, &terms);
    for (size_t i = 0; i < terms.len && passages > LARGE; i++) {
        AUTO_STATEMENT sqlite3_stmt *row =
            select_rows("SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)",
                "si", terms.item[i], (int64_t)passages / 2 + 1);
        size_t count = next_row(row) ? (size_t)sqlite3_column_int64(row, 0) : 0;
        if (count > 0 && count <= passages / 2)
            strv_add(&telling, terms.item[i]);
    }
    return strv_join(telling.len > 0 ? &telling : &terms, " OR ");
}

static void compare_words(const struct passages *all, const char *query) {
    AUTO_FREE char *terms = choose_terms(query, all->len);
    AUTO_STATEMENT sqlite3_stmt *rows = select_rows(
        "SELECT rowid, -bm25(words) FROM words WHERE words MATCH ? ORDER BY rowid", "s", terms);
    double best = 0;
    for (size_t at = 0; *terms && next_row(rows);) {
        struct passage *passage = passage_of(all, rows, &at);
        if (passage)
            best = fmax(best, passage->words = sqlite3_column_double(rows, 1));
    }
    for (size_t i = 0; i < all->len && best > 0; i++)
        all->item[i].words /= best;
}

static struct bytes bytes_of(const struct buf *buf) {
    return (struct bytes){ buf->data, buf->len };
}

/* Gives a vector to the newest passages below *end that have none. Returns false on failure. */
static bool embed_batch(const struct passages *all, size_t *end, const struct buf *query,
    const char *model, int timeout_ms, char **cause) {
    struct passage *batch[BATCH];
    size_t count = 0;
    struct buf vectors[BATCH] = { 0 };
    AUTO_STRV struct strv texts = { 0 };
    while (*end > 0 && count < BATCH) {
        struct passage *passage = &all->item[--*end];
        if (!isnan(passage->meaning))
            continue;
        index_load(batch[count++] = passage);
        strv_add(&texts, passage->text);
    }
    if (count == 0)
        return true;
    bool done = embed_texts(&texts, vectors, timeout_ms, cause);
    change("BEGIN IMMEDIATE", "");
    for (size_t i = 0; i < count; i++) {
        if (done) {
            batch[i]->meaning = embed_similarity(bytes_of(query), bytes_of(&vectors[i]));
            change("REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?", "sbi", model,
                &vectors[i], batch[i]->id);
        }
        buf_free(&vectors[i]);
    }
    change("COMMIT", "");
    return done;
}

static void compare_stored(const struct passages *all, const struct buf *query, const char *model) {
    AUTO_STATEMENT sqlite3_stmt *rows =
        select_rows("SELECT id, vector FROM vectors WHERE model = ? ORDER BY id", "s", model);
    for (size_t at = 0; next_row(rows);) {
        struct passage *passage = passage_of(all, rows, &at);
        const char *vector = sqlite3_column_blob(rows, 1);
        if (passage)
            passage->meaning = embed_similarity(
                bytes_of(query), (struct bytes){ vector, (size_t)sqlite3_column_bytes(rows, 1) });
    }
}

static void compare_meanings(const struct passages *all, const char *query, bool patient) {
    AUTO_FREE char *cause = NULL;
    AUTO_BUF struct buf vector = { 0 };
    AUTO_STRV struct strv texts = { 0 };
    int timeout_ms = patient ? PATIENT_MS : HASTY_MS;
    int64_t deadline = monotonic_ms() + (patient ? HASTY_MS : 0);
    strv_add(&texts, query);
    if (embed_texts(&texts, &vector, timeout_ms, &cause)) {
        compare_stored(all, &vector, task.embedding_model);
        size_t end = all->len;
        while (embed_batch(all, &end, &vector, task.embedding_model, timeout_ms, &cause) &&
            end > 0 && monotonic_ms() < deadline)
            continue;
    }
    if (cause)
        task_warn("memory is searched by words alone where it has no vectors: %s: %s",
            task.embedding_model, cause);
}

static bool attempt(
    const char *path, struct file *files, size_t count, struct passages *all, const char *query) {
    sqlite3_close(db);
    trouble = SQLITE_OK;
    if (!note(sqlite3_open_v2(
            path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL)) ||
        !note(sqlite3_busy_timeout(db, BUSY_MS)) ||
        !note(sqlite3_exec(db, schema, NULL, NULL, NULL)))
        return false;
    refresh(files, count);
    list_passages(all, files, count);
    compare_words(all, query);
    change("COMMIT", "");
    return trouble == SQLITE_OK;
}

struct passages index_compare(const struct strv *names, const char *query, bool patient) {
    struct passages all = { 0 };
    if (names->len == 0)
        return all;
    AUTO_FREE char *path = store_path(INDEX_NAME);
    AUTO_FREE struct file *files = survey(names);
    bool done = attempt(path, files, names->len, &all, query);
    if (!done && trouble != SQLITE_BUSY && unlink(path) == 0)
        done = attempt(path, files, names->len, &all, query);
    /* With a full disk or a read-only home, the answer is only slower. */
    if (!done && !attempt(":memory:", files, names->len, &all, query))
        task_fail("cannot search memory: %s", sqlite3_errstr(trouble));
    if (task.embedding_model && all.len > 0 && query[strspn(query, " \t\r\n")])
        compare_meanings(&all, query, patient);
    trouble = SQLITE_OK; /* vectors that could not be kept are no reason to lose the answer */
    for (size_t i = 0; i < names->len; i++)
        free(files[i].stamp);
    return all;
}

void index_load(struct passage *passage) {
    AUTO_STATEMENT sqlite3_stmt *row =
        select_rows("SELECT text FROM words WHERE rowid = ?", "i", passage->id);
    xreplace(&passage->text, next_row(row) ? column_text(row, 0) : "");
}
