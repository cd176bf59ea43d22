#include "supervisor/includes.h"

bool matches(const char *pattern, const char *text) {
    return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

struct bytes bytes_of(const char *text) {
    return (struct bytes){ text, strlen(text) };
}

struct bytes buf_bytes(const struct buf *buf) {
    return (struct bytes){ buf_text(buf), buf->len };
}

struct strv *strv_append(struct strv *list, const struct strv *more) {
    strv_add_all(list, strv_items(more));
    return list;
}

struct strv *strv_set(struct strv *list, const struct strv *from) {
    strv_free(list);
    return strv_append(list, from);
}

struct strv *pairs_add_all(struct strv *pairs, const char *const *words) {
    for (; words[0]; words += 2)
        pairs_add(pairs, words[0], words[1]);
    return pairs;
}

struct strv *pairs_add_each(struct strv *pairs, const char *name, const struct strv *values) {
    STRV_EACH (value, values)
        pairs_add(pairs, name, value);
    return pairs;
}

struct strv *pairs_values(const struct strv *pairs, const char *name) {
    struct strv *values = temp_list();
    PAIRS_EACH (each, value, pairs)
        if (streq(each, name))
            strv_add(values, value);
    return values;
}

struct strv *pairs_pick(const struct strv *pairs, const char *names) {
    struct strv *picked = temp_list();
    const char *pattern = temp_text("@(%s)", names);
    PAIRS_EACH (name, value, pairs)
        if (fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            pairs_add(picked, name, value);
    return picked;
}

struct strv *pairs_of_sandbox(const struct sandbox *sandbox) {
    struct strv *pairs = temp_list();
    sandbox_to_pairs(sandbox, pairs);
    return pairs;
}

struct buf *json_line(const cJSON *json) {
    struct buf *line = temp_buf();
    json_print(line, json);
    buf_putc(line, '\n');
    return line;
}
