#include "worker/agent/content.h"

#include "worker/agent/conversation.h"
#include "worker/agent/display.h"

#define PROMPT_LIMIT_MIB 32

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void content_add_image(cJSON *record, const char *mime, struct bytes image) {
    AUTO_BUF struct buf text = { 0 };
    for (size_t at = 0; at < image.len; at += 3) {
        size_t left = image.len - at;
        uint32_t group = 0;
        char digits[] = "====";
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? (unsigned char)image.data[at + i] : 0U);
        for (size_t i = 0; i < 4 && i <= left; i++)
            digits[i] = alphabet[group >> (18 - 6 * i) & 63];
        buf_puts(&text, digits);
    }
    item_add_image(record, mime, buf_text(&text));
}

static bool is_base64(const char *text) {
    size_t digits = strspn(text, alphabet);
    return digits > 0 && strlen(text) % 4 == 0 &&
        word_index(WORDS("", "=", "=="), text + digits) >= 0;
}

static bool add_image(cJSON *record, const char *mime, const char *data, char **cause) {
    if (word_index(WORDS("image/png", "image/jpeg", "image/gif", "image/webp"), mime) < 0)
        return fail(cause,
            "the prompt holds data of type \"%s\"; attach text, PNG, JPEG, GIF or WebP", mime);
    if (!is_base64(data))
        return fail(cause, "an image in the prompt is not in base64");
    item_add_image(record, mime, data);
    return true;
}

static bool add_resource(cJSON *record, const cJSON *resource, char **cause) {
    const char *contents = json_string(resource, "text");
    if (contents == NULL)
        return add_image(
            record, json_text(resource, "mimeType"), json_text(resource, "blob"), cause);
    AUTO_FREE char *text = xasprintf(
        "<attachment uri=\"%s\">\n%s\n</attachment>", json_text(resource, "uri"), contents);
    item_add_text(record, "text", text);
    return true;
}

static bool add_block(cJSON *record, const cJSON *block, char **cause) {
    if (item_is(block, "image"))
        return add_image(record, json_text(block, "mimeType"), json_text(block, "data"), cause);
    if (item_is(block, "resource"))
        return add_resource(record, json_get(block, "resource"), cause);
    if (item_is(block, "resource_link") && json_string(block, "uri")) {
        AUTO_FREE char *text =
            xasprintf("[%s](%s)", json_text(block, "name"), json_text(block, "uri"));
        item_add_text(record, "text", text);
        return true;
    }
    if (!item_is(block, "text") || json_string(block, "text") == NULL)
        return fail(cause,
            "the prompt holds an incomplete or unknown block of type \"%s\"; use text, "
            "image, resource or resource_link",
            json_text(block, "type"));
    if (!text_is_blank(json_text(block, "text")))
        item_add_text(record, "text", json_text(block, "text"));
    return true;
}

bool content_submit(const struct buf *prompt, char **cause) {
    if (prompt->len > (size_t)PROMPT_LIMIT_MIB << 20)
        return fail(cause, "the prompt is over %d MiB; name the file instead of attaching it",
            PROMPT_LIMIT_MIB);
    AUTO_JSON cJSON *blocks = json_parse(prompt->data, prompt->len, NULL);
    AUTO_JSON cJSON *record = item_new("user");
    if (!cJSON_IsArray(blocks))
        return fail(cause, "the prompt is not a JSON array of content blocks");
    JSON_EACH (block, blocks)
        if (!add_block(record, block, cause))
            return false;
    if (json_first(item_parts(record)) == NULL)
        return fail(cause, "the prompt is empty");
    conversation_add(record);
    record = NULL;
    JSON_EACH (block, blocks)
        display_user(block);
    return true;
}
