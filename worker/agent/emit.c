#include "worker/agent/emit.h"

void emit(struct buf *out, const char *template, ...) {
    va_list args;
    va_start(args, template);
    if (*template == ',' && out->len > 0 && strchr("[{", out->data[out->len - 1]))
        template ++;
    for (const char *at = template; *at; at++) {
        if (*at != '%') {
            buf_putc(out, (char)(*at == '\'' ? '"' : *at));
        } else if (*++at == 's') {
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
