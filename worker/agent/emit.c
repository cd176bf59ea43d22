#include "worker/agent/emit.h"

/* Adds the template up to its next conversion, and returns where that is. */
static const char *add_literal(struct buf *out, const char *template) {
    size_t len = (size_t)(strchrnul(template, '%') - template);
    char *to = buf_reserve(out, len);
    for (size_t i = 0; i < len; i++)
        to[i] = (char)(template[i] == '\'' ? '"' : template[i]);
    buf_commit(out, len);
    return template + len;
}

void emit(struct buf *out, const char *template, ...) {
    va_list args;
    va_start(args, template);
    if (*template == ',' && out->len > 0 && strchr("[{", out->data[out->len - 1]))
        template ++;
    for (const char *at = add_literal(out, template); *at; at = add_literal(out, at + 1)) {
        if (*++at == 's') {
            const char *text = va_arg(args, const char *);
            json_quote(out, text, strlen(text));
        } else if (*at == 'p') {
            json_print(out, va_arg(args, const cJSON *));
        } else {
            buf_printf(out, "%jd", va_arg(args, intmax_t));
            at++;
        }
    }
    va_end(args);
}

void emit_members(struct buf *out, const cJSON *object) {
    JSON_EACH (member, cJSON_IsObject(object) ? object : NULL)
        emit(out, ",%s:%p", member->string, member);
}
