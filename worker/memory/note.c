/* Adding, correcting and removing notes. */
#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"

#define NOTE_LIMIT 4000
#define HEADING_LIMIT 100
#define BLANKS " \t\r\n"

static void end_paragraph(struct buf *text) {
    while (text->len > 0 && text->data[text->len - 1] == '\n')
        buf_truncate(text, text->len - 1);
    buf_puts(text, text->len > 0 ? "\n\n" : "");
}

/* Where the last line that is not empty of that section ends, or 0 if there is no such section. */
static size_t section_end(const char *file, const char *heading) {
    size_t end = 0;
    for (const char *line = file, *stop = NULL; *line; line = stop + (*stop == '\n')) {
        stop = strchrnul(line, '\n');
        if (end && (has_prefix(line, "# ") || has_prefix(line, "## ")))
            break;
        bool opens = has_prefix(line, "## ") && (size_t)(stop - line) == strlen(heading) + 3 &&
            strncasecmp(line + 3, heading, strlen(heading)) == 0;
        if (opens || (end && stop > line))
            end = (size_t)(stop - file);
    }
    return end;
}

/* One bullet: its later lines are indented, so that none can pass for a heading. */
static char *bullet_of(const char *note) {
    AUTO_STRV struct strv lines = { 0 };
    strv_split(&lines, note + (has_prefix(note, "- ") ? 2 : 0), "\r\n");
    AUTO_FREE char *joined = strv_join(&lines, "\n  ");
    return xasprintf("\n- %s\n", joined);
}

static void add(struct buf *out, const char *file, const char *note) {
    const char *heading = task_argument("heading");
    heading += strspn(heading, "# ");
    heading = *heading ? heading : "Notes";
    if (strpbrk(heading, "\r\n") || strlen(heading) > HEADING_LIMIT)
        task_fail("a heading is one line of at most %d bytes", HEADING_LIMIT);
    AUTO_FREE char *bullet = bullet_of(note);
    size_t end = section_end(file, heading);
    if (strstr(file, bullet)) {
        buf_puts(out, file);
    } else if (end) {
        buf_printf(out, "%.*s%s%s", (int)end, file, bullet, file + end + (file[end] == '\n'));
    } else {
        buf_puts(out, file);
        end_paragraph(out);
        buf_printf(out, "## %s\n%s", heading, bullet);
    }
}

static void replace(struct buf *out, const char *file, const char *old, const char *note) {
    const char *start = strstr(file, old);
    if (start == NULL || strstr(start + 1, old))
        task_fail("old_text is %s; read the file with memory_get, and give text that is there once",
            start ? "there more than once" : "not there");
    const char *end = start + strlen(old), *line = start;
    while (line > file && line[-1] != '\n')
        line--;
    /* A bullet with nothing left to say goes too. */
    if (*note == '\0' && line + strspn(line, "-* ") >= start && end[-1] != '\n' &&
        strchr("\n", *end)) {
        start = line;
        end += *end == '\n';
    }
    buf_printf(out, "%.*s%s%s", (int)(start - file), file, note, end);
}

void note_write(void) {
    const char *note = task_argument("text"), *old = task_argument("old_text");
    AUTO_FREE char *name = store_resolve(task_argument("path")), *path = store_path(name);
    AUTO_BUF struct buf file = { 0 }, changed = { 0 };
    if (streq(name, "global") && !streq(task_argument("path"), "global"))
        task_fail("to change the global file, give the path as: global");
    if (note[strspn(note, BLANKS)] == '\0' && *old == '\0')
        task_fail("give text to add, or old_text to remove");
    if (strlen(note) > NOTE_LIMIT)
        task_fail("a note is at most %d bytes; shorten or split it", NOTE_LIMIT);
    if (store_source(name) == SOURCE_ARCHIVE || (store_source(name) == SOURCE_SESSION && !*old))
        task_fail("%s is a record of the past: add notes to workspace", name);
    store_require(name, &file);
    if (*old)
        replace(&changed, buf_text(&file), old, note);
    else
        add(&changed, buf_text(&file), note);
    store_write(name, &changed);
    buf_printf(&task.text, "Memory %s %s", *note ? "saved to" : "removed from", path);
}

/* A session that was resumed has said this before, of fewer messages. */
static void drop_section(struct buf *file, const char *heading) {
    AUTO_FREE char *opening = xasprintf("## %s, ", heading), *old = buf_take(file);
    const char *start = strstr(old, opening);
    if (start == NULL || (start > old && start[-1] != '\n')) {
        buf_puts(file, old);
        return;
    }
    const char *next = strstr(start, "\n#");
    buf_printf(file, "%.*s%s", (int)(start - old), old, next ? next + 1 : "");
}

void note_log(void) {
    const char *now = store_now(), *text = task_argument("text");
    AUTO_FREE char *name =
        xasprintf("sessions/%.10s-%s.md", now, pairs_text(&task.options, "session"));
    AUTO_FREE char *path = store_path(name);
    AUTO_BUF struct buf file = { 0 };
    store_require(name, &file);
    if (*task_argument("replaces"))
        drop_section(&file, task_argument("heading"));
    if (!strstr(buf_text(&file), text)) {
        end_paragraph(&file);
        buf_printf(&file, "## %s, %.10s %.5s UTC\n\n%s%s", task_argument("heading"), now, now + 11,
            text, has_suffix(text, "\n") ? "" : "\n");
        store_write(name, &file);
    }
    buf_printf(&task.text, "Memory saved to %s", path);
}
