#include "worker/tools/library/front.h"

#include <ctype.h>

#include "lib/text.h"
#include "worker/tools/library/yaml.h"

#define FRONT_LIMIT_KIB 32
#define BLANKS " \t\n"

void front_add_clean(struct buf *out, const struct buf *contents) {
    const char *at = buf_text(contents), *end = at + contents->len;
    at += has_prefix(at, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    for (const char *cr; (cr = memchr(at, '\r', (size_t)(end - at))); at = cr + 1) {
        text_add_valid(out, at, (size_t)(cr - at));
        if (cr[1] != '\n')
            buf_putc(out, '\n');
    }
    text_add_valid(out, at, (size_t)(end - at));
}

/* The text of a value that ends its line and can be read in only one way, or NULL. */
static char *plain_value(const char *value) {
    size_t len = strcspn(value, "\t\r\n");
    if (value[len] != '\n' || len == 0 || strchr(" :", value[len - 1]))
        return NULL;
    if (*value == '"' && len > 2 && strcspn(value + 1, "\"\\\n") == len - 2 &&
        value[len - 1] == '"' && value[len - 2] != ' ')
        return xstrndup(value + 1, len - 2);
    bool plain = isalnum((unsigned char)*value) && !memmem(value, len, ": ", 2) &&
        !memmem(value, len, " #", 2);
    return plain ? xstrndup(value, len) : NULL;
}

/* Most front matter is only lines of the form "key: Some words". Those start no parser. */
static bool read_plain(const char *start, const char *end, struct strv *fields) {
    AUTO_STRV struct strv pairs = { 0 };
    for (const char *at = start; at < end; at = strchr(at, '\n') + 1) {
        const char *colon = at + strspn(at, "abcdefghijklmnopqrstuvwxyz-");
        char *value =
            islower((unsigned char)*at) && has_prefix(colon, ": ") ? plain_value(colon + 2) : NULL;
        if (value == NULL)
            return false;
        strv_adopt(&pairs, xstrndup(at, (size_t)(colon - at)));
        strv_adopt(&pairs, value);
    }
    strv_add_all(fields, strv_items(&pairs));
    return true;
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
    if (read_plain(start, end, fields))
        return true;

    /* Other agents take a hint such as [file] for text, and prose with a colon in it as well. */
    AUTO_BUF struct buf strict = { 0 }, lenient = { 0 };
    quote_values(&strict, start, end, WORDS("argument-hint:"));
    if (yaml_read(&strict, fields, cause))
        return true;
    xreplace(cause, NULL);
    quote_values(&lenient, start, end,
        WORDS("argument-hint:", "description:", "when-to-use:", "when_to_use:"));
    return yaml_read(&lenient, fields, cause);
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
