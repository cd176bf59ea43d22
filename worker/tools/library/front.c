#include "worker/tools/library/front.h"

#include <ctype.h>
#include <yaml.h>

#include "lib/buf.h"

#define FRONT_LIMIT_KIB 32
#define DEPTH_LIMIT 12
#define KEY_LIMIT 100
#define VALUE_LIMIT 1000
#define BLANKS " \t\n"

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct strv fields;
    char **cause;
};

static bool complain(struct reader *reader, yaml_mark_t at, const char *problem) {
    /* The first line is the opening mark. */
    return fail(reader->cause, "line %zu of its front matter: %s", at.line + 2, problem);
}

static bool advance(struct reader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ||
        complain(reader, reader->parser.problem_mark, reader->parser.problem);
}

static char *key_below(const char *parent, const char *written) {
    struct buf key = { 0 };
    buf_printf(&key, "%s%s", parent, *parent ? "." : "");
    for (const char *at = written; *at && key.len < KEY_LIMIT; at++) {
        if (at > written && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
            buf_putc(&key, '-');
        buf_putc(&key, (char)(*at == '_' ? '-' : tolower((unsigned char)*at)));
    }
    return buf_take(&key);
}

static void add_scalar(struct reader *reader, const char *key) {
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t len = strlen(text);
    while (len > 0 && strchr(BLANKS, text[len - 1]))
        len--;
    strv_add(&reader->fields, key);
    strv_adopt(&reader->fields, xstrndup(text, len));
}

/* Reads the value that begins with the present event. */
static bool read_value(struct reader *reader, const char *key, int depth) {
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return complain(reader, reader->event.start_mark, "write the value out in place of *alias");
    if (depth > DEPTH_LIMIT || reader->fields.len / 2 > VALUE_LIMIT)
        return complain(reader, reader->event.start_mark, "it is too long, or nested too deeply");
    if (type == YAML_SCALAR_EVENT) {
        add_scalar(reader, key);
        return true;
    }
    while (advance(reader)) {
        const yaml_event_t *event = &reader->event;
        if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT)
            return true;
        bool member = type == YAML_MAPPING_START_EVENT;
        if (member && event->type != YAML_SCALAR_EVENT)
            return complain(reader, event->start_mark, "a key must be a word");
        AUTO_FREE char *inner =
            member ? key_below(key, (const char *)event->data.scalar.value) : xstrdup(key);
        if ((member && !advance(reader)) || !read_value(reader, inner, depth + 1))
            break;
    }
    return false;
}

static bool read_document(struct reader *reader) {
    do {
        if (!advance(reader))
            return false;
    } while (reader->event.type == YAML_STREAM_START_EVENT ||
        reader->event.type == YAML_DOCUMENT_START_EVENT);
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return true;
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return complain(reader, reader->event.start_mark, "expected lines of the form key: value");
    return read_value(reader, "", 0);
}

static bool read_yaml(const struct buf *yaml, struct strv *fields, char **cause) {
    struct reader reader = { .cause = cause };
    if (!yaml_parser_initialize(&reader.parser))
        return fail(cause, "there is not enough memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)buf_text(yaml), yaml->len);
    bool read = read_document(&reader);
    if (read)
        strv_add_all(fields, strv_items(&reader.fields));
    strv_free(&reader.fields);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return read;
}

/* Where the bare value starts, on a line that has one of the keys; or NULL. */
static const char *bare_value(const char *line, const char *const *keys) {
    for (; *keys; keys++) {
        if (!has_prefix(line, *keys))
            continue;
        const char *value = line + strlen(*keys) + strspn(line + strlen(*keys), " \t");
        return strchr("\"'|>\n", *value) ? NULL : value;
    }
    return NULL;
}

/* Copies the lines, with the bare values of those keys in quotation marks. */
static void quote_values(
    struct buf *out, const char *at, const char *end, const char *const *keys) {
    for (const char *next; at < end; at = next) {
        const char *value = bare_value(at, keys);
        next = strchr(at, '\n') + 1;
        buf_add(out, at, (size_t)((value ? value : next) - at));
        if (value == NULL)
            continue;
        while (next < end && *next == ' ')
            next = strchr(next, '\n') + 1;
        buf_putc(out, '\'');
        for (; value < next - 1; value++)
            buf_add(out, *value == '\'' ? "''" : value, *value == '\'' ? 2 : 1);
        buf_puts(out, "'\n");
    }
}

/* If the line is a mark, what follows it; or NULL. */
static const char *after_mark(const char *line) {
    if (!has_prefix(line, "---"))
        return NULL;
    line += 3 + strspn(line + 3, " \t");
    return *line == '\n' ? line + 1 : *line ? NULL : line;
}

bool front_parse(const char *text, struct strv *fields, const char **body, char **cause) {
    const char *start = after_mark(text + strspn(text, BLANKS)), *end = start;
    *body = text;
    if (start == NULL)
        return true;
    while (!(*body = after_mark(end))) {
        if (!(end = strchr(end, '\n')))
            return fail(cause, "its front matter has no closing line of ---");
        end++;
    }
    if (end - start > FRONT_LIMIT_KIB << 10)
        return fail(cause, "its front matter is over %d KiB", FRONT_LIMIT_KIB);

    /* Other agents take a hint such as [file] for text, and prose with a colon in it as well. */
    AUTO_BUF struct buf strict = { 0 }, lenient = { 0 };
    quote_values(&strict, start, end, WORDS("argument-hint:"));
    if (read_yaml(&strict, fields, cause))
        return true;
    quote_values(&lenient, start, end,
        WORDS("argument-hint:", "description:", "when-to-use:", "when_to_use:"));
    return read_yaml(&lenient, fields, cause);
}

bool front_flag(const struct strv *fields, const char *name, bool fallback) {
    const char *value = pairs_text(fields, name);
    for (const char *const *word = fallback ? WORDS("false", "no", "off", "0")
                                            : WORDS("true", "yes", "on", "1");
         *word; word++)
        if (strcasecmp(value, *word) == 0)
            return !fallback;
    return fallback;
}
