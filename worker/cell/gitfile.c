/* A reader for git's configuration syntax that errs towards refusing. */
#include "worker/cell/gitfile.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

#include "lib/file.h"
#include "lib/text.h"
#include "worker/cell/trail.h"

#define CONFIG_LIMIT (4U << 20)

struct reader {
    const char *at, *end;
    bool ended;
};

/* The end of the text reads as a newline, and so does CRLF. */
static int next(struct reader *reader) {
    reader->ended = reader->at == reader->end;
    if (reader->ended)
        return '\n';
    if (reader->at[0] == '\r' && reader->at + 1 < reader->end && reader->at[1] == '\n')
        reader->at++;
    return (unsigned char)*reader->at++;
}

static bool is_blank(int c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static void skip_line(struct reader *reader) {
    while (next(reader) != '\n')
        continue;
}

static bool read_section(struct reader *reader, struct buf *section) {
    buf_truncate(section, 0);
    int c = next(reader);
    for (; isalnum(c) || c == '-' || c == '.'; c = next(reader))
        buf_putc(section, (char)tolower(c));
    if (!is_blank(c))
        return c == ']' && section->len > 0;
    while (is_blank(c))
        c = next(reader);
    if (c != '"')
        return false;
    buf_putc(section, '.');
    while ((c = next(reader)) != '"') {
        if (c == '\\')
            c = next(reader);
        if (c == '\n')
            return false;
        buf_putc(section, (char)c);
    }
    return next(reader) == ']';
}

static bool read_escape(struct reader *reader, struct buf *value) {
    static const char written[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
    int c = next(reader);
    const char *known = strchr(written, c);
    if (known)
        buf_putc(value, meant[known - written]);
    return known || c == '\n';
}

static bool read_value(struct reader *reader, struct buf *value) {
    bool quoted = false;
    size_t kept = 0;
    for (int c; (c = next(reader)) != '\n';) {
        if (!quoted && (c == '#' || c == ';')) {
            skip_line(reader);
            break;
        }
        if (!quoted && is_blank(c)) {
            if (value->len > 0)
                buf_putc(value, (char)c);
            continue;
        }
        if (c == '"')
            quoted = !quoted;
        else if (c != '\\')
            buf_putc(value, (char)c);
        else if (!read_escape(reader, value))
            return false;
        kept = value->len;
    }
    buf_truncate(value, kept);
    return !quoted;
}

static bool read_setting(struct reader *reader, int c, const char *section, struct strv *settings) {
    AUTO_BUF struct buf name = { 0 }, value = { 0 };
    buf_printf(&name, "%s.", section);
    for (; isalnum(c) || c == '-'; c = next(reader))
        buf_putc(&name, (char)tolower(c));
    while (c == ' ' || c == '\t')
        c = next(reader);
    if (c != '\n' && (c != '=' || !read_value(reader, &value)))
        return false;
    pairs_add(settings, buf_text(&name), c == '\n' ? "true" : buf_text(&value));
    return true;
}

bool gitfile_parse_config(struct bytes text, struct strv *settings) {
    const char *nul = memchr(text.data, '\0', text.len);
    struct reader reader = { text.data, nul ? nul : text.data + text.len };
    if (text.len >= strlen(TEXT_BOM) && memcmp(text.data, TEXT_BOM, strlen(TEXT_BOM)) == 0)
        reader.at += strlen(TEXT_BOM);
    AUTO_BUF struct buf section = { 0 };
    for (size_t repeated = 0; !reader.ended;) {
        int c = next(&reader);
        if (c == '#' || c == ';')
            skip_line(&reader);
        else if (c == '['    ? !read_section(&reader, &section)
                : isalpha(c) ? !read_setting(&reader, c, buf_text(&section), settings)
                             : c != '\n' && !is_blank(c))
            return false;
        /* Every setting repeats its section's name, which must not multiply the text. */
        repeated += isalpha(c) ? section.len : 0;
        if (repeated > CONFIG_LIMIT)
            return false;
    }
    return nul == NULL;
}

bool gitfile_read_config(const char *path, struct strv *settings) {
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, CONFIG_LIMIT, &text))
        return errno == ENOENT;
    return gitfile_parse_config((struct bytes){ buf_text(&text), text.len }, settings);
}

static void print_quoted(struct buf *out, const char *text, size_t len) {
    buf_putc(out, '"');
    for (size_t i = 0; i < len; i++) {
        if (strchr("\"\\\n", text[i]))
            buf_putc(out, '\\');
        buf_add(out, text[i] == '\n' ? "n" : text + i, 1);
    }
    buf_putc(out, '"');
}

void gitfile_print_setting(struct buf *out, const char *name, const char *value) {
    const char *first = strchr(name, '.'), *last = strrchr(name, '.');
    if (first == NULL || last == NULL)
        return;
    buf_printf(out, "[%.*s", (int)(first - name), name);
    if (first != last) {
        buf_putc(out, ' ');
        print_quoted(out, first + 1, (size_t)(last - first - 1));
    }
    buf_printf(out, "]\n\t%s = ", last + 1);
    print_quoted(out, value, strlen(value));
    buf_putc(out, '\n');
}

bool gitfile_matches(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

bool gitfile_is_include(const char *name) {
    return gitfile_matches(name, WORDS("include.path", "includeif.*.path"));
}

char *gitfile_path(const char *value, const char *base, const char *home) {
    if (has_prefix(value, "~/"))
        return path_join(home, value + 2);
    return value[0] == '/' ? xstrdup(value) : path_join(base, value);
}

char *gitfile_pointer(const char *directory, const char *name) {
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_BUF struct buf text = { 0 };
    const char *prefix = streq(name, ".git") ? "gitdir: " : "";
    if (!file_read(AT_FDCWD, path, PATH_MAX, &text) || !has_prefix(buf_text(&text), prefix))
        return NULL;
    while (text.len > 0 && (text.data[text.len - 1] == '\n' || text.data[text.len - 1] == '\r'))
        buf_truncate(&text, text.len - 1);
    return text.len > strlen(prefix) ? xstrdup(buf_text(&text) + strlen(prefix)) : NULL;
}
