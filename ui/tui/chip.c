#include "ui/tui/chip.h"

#include "ui/tui/text/sheet.h"

static struct chip {
    struct chip *next;
    char *label, *image_type;
    struct buf data;
} * chips;

static struct chip *add(struct bytes data) {
    struct chip *chip = xcalloc(1, sizeof(*chip));
    buf_add(&chip->data, data.data, data.len);
    chip->next = chips;
    return chips = chip;
}

const char *chip_add_text(const char *text) {
    static int count;
    size_t lines = bytes_count_lines(bytes_of(text));
    return add(bytes_of(text))->label = xasprintf("[Pasted #%d: %zu %s]", ++count,
               lines > 1 ? lines : strlen(text), lines > 1 ? "lines" : "bytes");
}

const char *chip_add_image(const char *type, struct bytes image) {
    static int count;
    struct chip *chip = add(image);
    chip->image_type = xstrdup(type);
    return chip->label = xasprintf("[Image #%d]", ++count);
}

size_t chip_ending_at(const char *text, size_t offset) {
    for (const struct chip *chip = chips; chip; chip = chip->next)
        if (strlen(chip->label) <= offset &&
            has_prefix(text + offset - strlen(chip->label), chip->label))
            return strlen(chip->label);
    return 0;
}

void chip_expand(struct buf *out, const char *text) {
    while (*text) {
        const struct chip *chip = *text == '[' ? chips : NULL;
        while (chip && (chip->image_type || !has_prefix(text, chip->label)))
            chip = chip->next;
        buf_add(out, chip ? chip->data.data : text, chip ? chip->data.len : 1);
        text += chip ? strlen(chip->label) : 1;
    }
}

void chip_add_blocks(cJSON *blocks, const char *text) {
    for (; (text = strchr(text, '[')); text++)
        for (const struct chip *chip = chips; chip; chip = chip->next)
            if (chip->image_type && has_prefix(text, chip->label))
                chip_add_image_block(blocks, chip->image_type, bytes_in(&chip->data));
}

void chip_add_image_block(cJSON *blocks, const char *type, struct bytes image) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv members = { 0 };
    chip_base64(&text, image);
    strv_add_all(&members, WORDS("type", "image", "mimeType", type, "data", buf_text(&text)));
    cJSON_AddItemToArray(blocks, json_from_pairs(&members));
}

void chip_base64(struct buf *out, struct bytes data) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    int held = 0;
    for (size_t i = 0; i < data.len; i++) {
        bits = bits << 8 | (unsigned char)data.data[i];
        for (held += 8; held >= 6; held -= 6)
            buf_putc(out, digits[bits >> (held - 6) & 63]);
    }
    if (held > 0)
        buf_printf(out, "%c%s", digits[bits << (6 - held) & 63], held == 2 ? "==" : "=");
}
