#include "worker/mcp/result.h"

#include "lib/text.h"

/* Providers refuse more than 5 MB of base64, and with it every later request. */
#define IMAGE_LIMIT 3750000

/* They also refuse an image that is not what its type says, so the bytes decide. */
static const char *const signatures[][2] = { { "\x89PNG", "image/png" },
    { "\xff\xd8\xff", "image/jpeg" }, { "GIF8", "image/gif" }, { "RIFF", "image/webp" } };

static void decode_base64(struct buf *out, const char *text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    for (; *text; text++) {
        const char *digit = strchr(digits, *text);
        if (digit == NULL)
            continue;
        bits = (bits & 0xffU) << 6 | (unsigned)(digit - digits);
        if ((count += 6) >= 8)
            buf_putc(out, (char)(bits >> (count -= 8)));
    }
}

static void begin_line(struct buf *text) {
    if (text->len > 0 && text->data[text->len - 1] != '\n')
        buf_putc(text, '\n');
}

static void add_text(struct result *result, const char *text) {
    begin_line(&result->text);
    text_add_valid(&result->text, text, strlen(text));
}

static bool is_text(const struct buf *data) {
    for (size_t at = 0, size = 0; at < data->len; at += size)
        if (data->data[at] == '\0' ||
            !(size = text_decode(data->data + at, data->len - at, &(uint32_t){ 0 })))
            return false;
    return true;
}

static void add_binary(struct result *result, const char *type, const char *base64) {
    AUTO_BUF struct buf data = { 0 };
    const char *image_type = NULL;
    decode_base64(&data, base64);
    for (size_t i = 0; i < NITEMS(signatures) && !has_prefix(type, "audio/"); i++)
        if (has_prefix(buf_text(&data), signatures[i][0]))
            image_type = signatures[i][1];
    if (image_type == NULL && !has_prefix(type, "audio/") && is_text(&data)) {
        add_text(result, buf_text(&data));
        return;
    }
    bool shown = image_type && !result->image_type && data.len <= IMAGE_LIMIT;
    begin_line(&result->text);
    buf_printf(&result->text, "[%.100s, %zu bytes: %s]", *type ? type : "data", data.len,
        shown                                  ? "attached"
            : image_type && result->image_type ? "left out, as a result holds one image"
                                               : "cannot be shown");
    if (shown) {
        result->image_type = image_type;
        buf_add(&result->image, data.data, data.len);
    }
}

static void add_resource(struct result *result, const cJSON *resource) {
    AUTO_FREE char *heading = xasprintf("[resource %s]", json_text(resource, "uri"));
    add_text(result, heading);
    if (json_string(resource, "blob"))
        add_binary(result, json_text(resource, "mimeType"), json_text(resource, "blob"));
    else
        add_text(result, json_text(resource, "text"));
}

static void add_json(struct result *result, const cJSON *json) {
    begin_line(&result->text);
    json_print(&result->text, json);
}

static void add_block(struct result *result, const cJSON *block) {
    const char *type = json_text(block, "type");
    if (streq(type, "text"))
        add_text(result, json_text(block, "text"));
    else if (streq(type, "image") || streq(type, "audio"))
        add_binary(result, json_text(block, "mimeType"), json_text(block, "data"));
    else if (streq(type, "resource"))
        add_resource(result, json_get(block, "resource"));
    else
        add_json(result, block);
}

/* Servers are told to repeat a structured result as text, and once is enough. */
static bool is_repeated(const cJSON *structured, const cJSON *content) {
    AUTO_BUF struct buf printed = { 0 };
    const cJSON *first = json_first(structured);
    const char *only = first && first->next == NULL ? cJSON_GetStringValue(first) : NULL;
    json_print(&printed, structured);
    JSON_EACH (block, content) {
        const char *text = json_text(block, "text");
        AUTO_JSON cJSON *json = *text == '{' ? json_parse(text, strlen(text), NULL) : NULL;
        AUTO_BUF struct buf again = { 0 };
        if (json)
            json_print(&again, json);
        if (streq(only, text) || streq(again.data, printed.data))
            return true;
    }
    return false;
}

void result_read(struct result *result, const cJSON *json) {
    const cJSON *content = json_get(json, "content"),
                *structured = json_get(json, "structuredContent");
    result->failed = cJSON_IsTrue(json_get(json, "isError"));
    JSON_EACH (block, content)
        add_block(result, block);
    if (cJSON_IsObject(structured) && !is_repeated(structured, content))
        add_json(result, structured);
    JSON_EACH (resource, json_get(json, "contents"))
        add_resource(result, resource);
    JSON_EACH (message, json_get(json, "messages")) {
        if (streq(json_string(message, "role"), "assistant"))
            add_text(result, "[as the assistant:]");
        add_block(result, json_get(message, "content"));
    }
    for (const char *const *list = WORDS("resources", "resourceTemplates"); *list; list++)
        JSON_EACH (entry, json_get(json, *list))
            add_json(result, entry);
    if (*json_text(json, "nextCursor")) {
        AUTO_FREE char *more =
            xasprintf("[There are more, from the cursor %s]", json_text(json, "nextCursor"));
        add_text(result, more);
    }
}

void result_free(struct result *result) {
    buf_free(&result->text);
    buf_free(&result->image);
}
