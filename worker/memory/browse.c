/* Listing, reading and deleting whole files. */
#include <sys/param.h>
#include <unistd.h>

#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"

#define READ_LIMIT 32000
#define PREVIEW_LIMIT 256000
#define LISTED_LIMIT 100

static void add_reversed(struct strv *to, const struct strv *from) {
    for (size_t i = from->len; i-- > 0;)
        strv_add(to, from->item[i]);
}

/* The newest come first. */
static void list_all(struct strv *names) {
    AUTO_STRV struct strv searched = { 0 }, logs = { 0 }, times = { 0 }, archived = { 0 };
    store_list(&searched);
    STRV_EACH (name, &searched)
        strv_add(store_source(name) == SOURCE_SESSION ? &logs : names, name);
    store_entries("archive", "*", &times);
    STRV_EACH (time, &times)
        store_entries(time, "*.md", &archived);
    add_reversed(names, &logs);
    add_reversed(names, &archived);
}

void browse_list(void) {
    AUTO_STRV struct strv names = { 0 };
    list_all(&names);
    buf_puts(&task.text, streq(pairs_get(&task.options, "on"), "true") ? "on\n" : "off\n");
    STRV_EACH (name, &names) {
        AUTO_FREE char *path = store_path(name);
        buf_printf(&task.text, "%s\t%s\t%s\n", source_names[store_source(name)], name, path);
    }
}

static void list_for_model(void) {
    AUTO_STRV struct strv names = { 0 };
    list_all(&names);
    for (size_t i = 0; i < MIN(names.len, LISTED_LIMIT); i++)
        buf_printf(&task.text, "%s\n", names.item[i]);
    if (names.len > LISTED_LIMIT)
        buf_printf(&task.text, "[and %zu older files]\n", names.len - LISTED_LIMIT);
    if (names.len == 0)
        buf_puts(&task.text, "Memory is empty.");
}

static void add_lines(const char *line, size_t room) {
    int64_t first = MAX(pairs_num(&task.arguments, "offset", 1), 1), number = 1;
    int64_t count = pairs_num(&task.arguments, "limit", 0);
    for (size_t len = 0; *line; line += len + (line[len] == '\n'), number++) {
        len = strcspn(line, "\n");
        if (number < first)
            continue;
        if (number > first &&
            ((count > 0 && number - first >= count) || task.text.len + len > room)) {
            buf_printf(&task.text, "[More follows, from offset %jd.]\n", (intmax_t)number);
            return;
        }
        buf_printf(&task.text, "%.*s%s\n", (int)MIN(len, room), line, len > room ? "…" : "");
    }
}

void browse_get(void) {
    if (*task_argument("path") == '\0') {
        list_for_model();
        return;
    }
    AUTO_FREE char *name = store_resolve(task_argument("path"));
    AUTO_BUF struct buf text = { 0 };
    struct stat info;
    if (!store_stat(name, &info))
        task_fail("nothing is stored in %s", name);
    store_require(name, &text);
    add_lines(buf_text(&text), pairs_get(&task.options, "by_person") ? PREVIEW_LIMIT : READ_LIMIT);
}

void browse_delete(void) {
    AUTO_FREE char *name = store_resolve(task_argument("path")), *path = store_path(name);
    if (store_source(name) != SOURCE_SESSION)
        task_fail("only a session's log can be deleted here");
    if (unlink(path) < 0)
        task_fail("cannot delete %s: %m", path);
}
