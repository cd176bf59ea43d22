/* `kigi sandbox log`: the audit log, one JSON object a line. */
#include "ui/ctl/events.h"

#include <stdio.h>

#include "lib/json.h"
#include "lib/log.h"
#include "ui/ctl/print.h"

#define EVENT_WIDTH 10

/* Adds a value bare if it is one plain word, and otherwise as JSON. */
static void add_value(struct buf *out, enum style style, const cJSON *value) {
    AUTO_BUF struct buf text = { 0 };
    const char *word = cJSON_GetStringValue(value);
    if (!is_empty(word) && !strpbrk(word, " \t\n\"\\"))
        buf_puts(&text, word);
    else if (value)
        json_print(&text, value);
    print_add(out, style, buf_text(&text));
}

/* Adds a heading whenever the log passes from one session to another. */
static void add_origin(struct buf *out, const cJSON *event, char **last) {
    AUTO_BUF struct buf origin = { 0 };
    if (*json_text(event, "session"))
        buf_puts(&origin, "Session ");
    else
        buf_puts(&origin, "No session");
    if (*json_text(event, "session"))
        add_value(&origin, STYLE_PLAIN, json_get(event, "session"));
    if (*json_text(event, "device")) {
        buf_puts(&origin, " on device ");
        add_value(&origin, STYLE_PLAIN, json_get(event, "device"));
    }
    if (streq(*last, origin.data))
        return;
    buf_puts(out, *last ? "\n" : "");
    print_add(out, STYLE_HEADING, origin.data);
    buf_putc(out, '\n');
    xreplace(last, origin.data);
}

static void add_event(struct buf *out, const cJSON *event) {
    buf_puts(out, "  ");
    add_value(out, STYLE_FAINT, json_get(event, "time"));
    buf_puts(out, "  ");
    add_value(out, STYLE_PLAIN, json_get(event, "event"));
    size_t width = strlen(json_text(event, "event"));
    int padding = width < EVENT_WIDTH ? (int)(EVENT_WIDTH - width) : 0;
    JSON_EACH (field, event) {
        if (word_index(WORDS("version", "time", "device", "session", "event"), field->string) >= 0)
            continue;
        buf_printf(out, "%*s", padding + 1, "");
        padding = 0;
        print_add(out, STYLE_FAINT, field->string);
        print_add(out, STYLE_FAINT, "=");
        add_value(out, STYLE_PLAIN, field);
    }
    buf_putc(out, '\n');
}

static void print_line(const char *line, size_t len, char **last_origin) {
    AUTO_JSON cJSON *event = json_parse(line, len, NULL);
    struct buf out = { 0 };
    if (json_string(event, "event")) {
        add_origin(&out, event, last_origin);
        add_event(&out, event);
    } else {
        print_add(&out, STYLE_BAD, "  unreadable: ");
        print_add(&out, STYLE_PLAIN, line);
        buf_puts(&out, has_suffix(line, "\n") ? "" : "\n");
    }
    print_flush(&out);
}

void events_print(int fd, bool raw) {
    FILE *log = fdopen(fd, "r");
    AUTO_FREE char *line = NULL;
    AUTO_FREE char *last_origin = NULL;
    size_t capacity = 0;
    for (ssize_t len; log && (len = getline(&line, &capacity, log)) > 0;) {
        if (raw)
            print_raw(line, (size_t)len);
        else
            print_line(line, (size_t)len, &last_origin);
    }
    if (log == NULL || ferror(log))
        fatal("cannot read the sandbox log: %m");
    fclose(log);
}
