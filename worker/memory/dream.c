/*
 * Consolidation. The model merges the logs into the project's file between the two jobs, so the
 * second takes only sources that are still as the first found them. It deletes nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/json.h"
#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"

#define LOCK "dream.lock"
#define DATE_LENGTH 11

static bool is_younger(const char *name, double seconds) {
    struct stat info;
    return store_stat(name, &info) && difftime(time(NULL), info.st_mtime) < seconds;
}

/* A session has a log for each day. Counting stops at most. */
static size_t count_sessions(const struct strv *logs, size_t most) {
    AUTO_STRV struct strv ids = { 0 };
    STRV_EACH (log, logs)
        if (ids.len < most)
            strv_add_once(&ids, basename(log) + strnlen(basename(log), DATE_LENGTH));
    return ids.len;
}

static bool is_due(const struct strv *logs) {
    size_t least = (size_t)task_number("dream.min_sessions", 3);
    return count_sessions(logs, least) >= least &&
        !is_younger("archive", task_number("dream.min_hours", 4) * 3600) &&
        !is_younger(LOCK, task_number("dream.stale_lock_secs", 3600));
}

static char *source_line(const char *name, const struct buf *text) {
    char hash[HASH_TEXT_SIZE];
    return xasprintf("%s %s", hash_text(buf_text(text), text->len, hash), name);
}

/* Returns false, having added nothing, if the file would not fit. */
static bool gather_file(const char *name, struct buf *text, struct strv *sources) {
    AUTO_BUF struct buf file = { 0 };
    store_require(name, &file);
    if (text->len + file.len > (size_t)pairs_num(&task.arguments, "room", 0))
        return false;
    const char *tag = streq(name, "workspace") ? "memory_file" : "session_log";
    buf_printf(text, "<%s>\n%s</%s>\n\n", tag, buf_text(&file), tag);
    strv_adopt(sources, source_line(name, &file));
    return true;
}

void dream_gather(void) {
    AUTO_STRV struct strv logs = { 0 }, sources = { 0 };
    AUTO_BUF struct buf text = { 0 };
    struct stat info;
    store_entries("sessions", "*.md", &logs);
    if (*task_argument("if_due") ? !is_due(&logs)
                                 : logs.len == 0 && !store_stat("workspace", &info))
        return;
    /* It keeps other sessions from doing the same, and a failure from recurring at each check. */
    store_write(LOCK, &text);
    if (!gather_file("workspace", &text, &sources))
        task_fail("%s/MEMORY.md is too long for this model to rewrite; shorten it", store.project);
    STRV_EACH (log, &logs)
        gather_file(log, &text, &sources);
    if (logs.len > 0 && sources.len == 1)
        task_fail("no log in %s/sessions fits this model's context window", store.project);
    AUTO_FREE char *lines = strv_join(&sources, "\n");
    AUTO_STRV struct strv pairs = { 0 };
    strv_add_all(&pairs, WORDS("text", text.data, "sources", lines));
    AUTO_JSON cJSON *gathered = json_from_pairs(&pairs);
    json_print(&task.text, gathered);
}

static bool is_unchanged(const char *name, const struct strv *sources) {
    AUTO_BUF struct buf text = { 0 };
    store_require(name, &text);
    AUTO_FREE char *line = source_line(name, &text);
    return strv_has(sources, line);
}

static char *make_archive(void) {
    AUTO_FREE char *parent = store_path("archive");
    file_make_directories(parent);
    for (int attempt = 1;; attempt++) {
        char *path = xasprintf(attempt > 1 ? "%s/%s-%d" : "%s/%s", parent, store_now(), attempt);
        if (mkdir(path, 0700) == 0)
            return path;
        if (errno != EEXIST)
            task_fail("cannot create %s: %m", path);
        free(path);
    }
}

/* Byte for byte, and before it is replaced, so that there is never a moment without it. */
static void archive_file(const char *archive) {
    AUTO_FREE char *from = store_path("workspace"), *to = xasprintf("%s/MEMORY.md", archive);
    AUTO_BUF struct buf bytes = { 0 };
    if (file_read(AT_FDCWD, from, STORE_FILE_LIMIT, &bytes))
        store_write(to, &bytes);
    else if (errno != ENOENT)
        task_fail("cannot read %s: %m", from);
}

/* A log that has grown meanwhile stays for the next time. Returns how many were moved. */
static size_t archive_logs(
    const char *archive, const struct strv *logs, const struct strv *sources) {
    size_t moved = 0;
    STRV_EACH (log, logs) {
        AUTO_FREE char *from = store_path(log), *to = xasprintf("%s/%s", archive, basename(log));
        moved += is_unchanged(log, sources) && rename(from, to) == 0;
    }
    return moved;
}

void dream_merge(void) {
    AUTO_STRV struct strv sources = { 0 }, logs = { 0 };
    AUTO_BUF struct buf merged = { 0 };
    const char *text = task_argument("text");
    text += strspn(text, " \t\r\n");
    strv_split(&sources, task_argument("sources"), "\n");
    store_entries("sessions", "*.md", &logs);
    if (*text == '\0')
        task_fail("the model wrote nothing, so nothing was changed");
    if (!is_unchanged("workspace", &sources))
        task_fail(
            "%s/MEMORY.md was changed meanwhile, and is left as it is; try again", store.project);
    AUTO_FREE char *archive = make_archive(), *lock = store_path(LOCK);
    archive_file(archive);
    buf_printf(&merged, "%s%s", text, has_suffix(text, "\n") ? "" : "\n");
    store_write("workspace", &merged);
    size_t moved = archive_logs(archive, &logs, &sources);
    unlink(lock);
    buf_printf(&task.text, "Merged %zu of %zu logs into %s/MEMORY.md. What it replaced is in %s",
        moved, logs.len, store.project, archive);
}
