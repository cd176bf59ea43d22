#include "lib/includes.h"

#define EXACT_INTEGER_LIMIT 9007199254740992.0

/* The value of a \uXXXX escape at the start of NUL-terminated text, or -1. */
static long escape_value(const char *text) {
    char digits[5] = "";
    if (has_prefix(text, "\\u"))
        memcpy(digits, text + 2, strnlen(text + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Rewrites in place the escapes that cJSON mishandles. Returns a malformed one, or NULL. */
static char *mend_escapes(char *text) {
    char *from = text, *to = text;
    for (char *escape; (escape = strchr(from, '\\')) && escape[1];) {
        long value = escape_value(escape);
        if (value < 0 && escape[1] == 'u')
            return escape;
        bool pair = (value & ~0x3ffL) == 0xd800 && (escape_value(escape + 6) & ~0x3ffL) == 0xdc00;
        bool lone = !pair && (value & ~0x7ffL) == 0xd800;
        bool replaced = value == 0 || lone;
        size_t size = pair ? 12 : value < 0 ? 2 : 6;
        size_t kept = (size_t)(escape - from) + (replaced ? 0 : size);
        to = (char *)memmove(to, from, kept) + kept;
        if (replaced)
            to = stpcpy(to, lone ? TEXT_REPLACEMENT : JSON_NUL);
        from = escape + size;
    }
    memmove(to, from, strlen(from) + 1);
    return NULL;
}

cJSON *json_parse(const char *data, size_t len, size_t *fault) {
    AUTO_BUF struct buf text = { 0 };
    buf_reserve(&text, len);
    text_add_valid(&text, data, len);
    const char *end = memchr(text.data, '\0', text.len);
    if (end == NULL && strstr(text.data, "\\u"))
        end = mend_escapes(text.data);
    cJSON *json = end ? NULL : cJSON_ParseWithOpts(text.data, &end, true);
    if (json == NULL && fault)
        *fault = end && (size_t)(end - text.data) < len ? (size_t)(end - text.data) : len;
    return json;
}

void json_cleanup(cJSON **json) {
    cJSON_Delete(*json);
}

cJSON *json_get(const cJSON *object, const char *name) {
    JSON_EACH (member, object)
        if (member->string && *member->string == *name && strcmp(member->string, name) == 0)
            return member;
    return NULL;
}

cJSON *json_first(const cJSON *parent) {
    return parent ? parent->child : NULL;
}

const char *json_string(const cJSON *object, const char *name) {
    return cJSON_GetStringValue(json_get(object, name));
}

const char *json_text(const cJSON *object, const char *name) {
    return either(json_string(object, name), "");
}

static bool fits_integer(const cJSON *json) {
    return cJSON_IsNumber(json) && json->valuedouble >= -EXACT_INTEGER_LIMIT &&
        json->valuedouble <= EXACT_INTEGER_LIMIT;
}

int64_t json_int(const cJSON *object, const char *name, int64_t fallback) {
    const cJSON *member = json_get(object, name);
    return fits_integer(member) ? (int64_t)member->valuedouble : fallback;
}

void json_strings(const cJSON *object, const char *name, struct strv *out) {
    JSON_EACH (item, json_get(object, name))
        if (cJSON_IsString(item))
            strv_add(out, item->valuestring);
}

void json_add_strings(cJSON *object, const char *name, const struct strv *list) {
    cJSON_AddItemToObject(object, name, cJSON_CreateStringArray(strv_items(list), (int)list->len));
}

cJSON *json_from_pairs(const struct strv *pairs) {
    cJSON *object = cJSON_CreateObject();
    PAIRS_EACH (name, value, pairs)
        cJSON_AddStringToObject(object, name, value);
    return object;
}

void json_quote(struct buf *out, const char *data, size_t len) {
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    size_t copied = 0;
    buf_putc(out, '"');
    for (size_t at = 0, size = 1; at < len; at += size, size = 1) {
        uint32_t c = (unsigned char)data[at];
        if (c >= ' ' && c < 0x7f && c != '"' && c != '\\')
            continue;
        if (len - at >= 2 && memcmp(data + at, JSON_NUL, 2) == 0) {
            c = 0;
            size = 2;
        } else if ((size = text_decode(data + at, len - at, &c)) == 0) {
            c = 0xfffd;
            size = 1;
        } else if (c > 0x7f && !text_is_deceptive(c)) {
            continue;
        }
        buf_add(out, data + copied, at - copied);
        copied = at + size;
        const char *known = c > 0 && c < 0x7f ? strchr(plain, (int)c) : NULL;
        if (known)
            buf_add(out, (char[]){ '\\', escaped[known - plain] }, 2);
        else
            buf_printf(out, c == 0xfffd ? TEXT_REPLACEMENT : "\\u%04x", c);
    }
    if (copied < len)
        buf_add(out, data + copied, len - copied);
    buf_putc(out, '"');
}

void json_print(struct buf *out, const cJSON *json) {
    bool object = cJSON_IsObject(json);
    if (cJSON_IsString(json)) {
        json_quote(out, json->valuestring, strlen(json->valuestring));
    } else if (object || cJSON_IsArray(json)) {
        buf_putc(out, object ? '{' : '[');
        JSON_EACH (item, json) {
            if (object) {
                json_quote(out, item->string, strlen(item->string));
                buf_putc(out, ':');
            }
            json_print(out, item);
            buf_puts(out, item->next ? "," : "");
        }
        buf_putc(out, object ? '}' : ']');
    } else if (fits_integer(json) && json->valuedouble == (double)(int64_t)json->valuedouble) {
        buf_printf(out, "%.0f", json->valuedouble);
    } else {
        AUTO_FREE char *text = cJSON_PrintUnformatted(json);
        buf_puts(out, text ? text : "null");
    }
}
