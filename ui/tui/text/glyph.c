#include "ui/tui/text/glyph.h"

#include <utf8proc.h>

#include "lib/text.h"

#define FIRST_COMPOUND 0x110000U
#define COMPOUND_SLOTS 16384U
#define PROBE_LIMIT 32
#define CLUSTER_LIMIT 40
#define LOOK_BACK 256
#define EMOJI_SELECTOR 0xfe0f

static char *compounds[COMPOUND_SLOTS];

static bool is_flag_half(uint32_t c) {
    return c >= 0x1f1e6 && c <= 0x1f1ff;
}

static bool is_format(uint32_t c) {
    return utf8proc_category((int32_t)c) == UTF8PROC_CATEGORY_CF;
}

/* Characters that are drawn as nothing, or as a space that is none. */
static bool is_hidden(uint32_t c) {
    return c < ' ' || text_is_deceptive(c) || is_format(c) || c == 0x115f || c == 0x1160 ||
        c == 0x3164 || c == 0xffa0;
}

/* Joiners and selectors belong in emoji and in scripts that need them, never after ASCII. */
static bool may_join(uint32_t base, uint32_t next) {
    bool keycap =
        next == EMOJI_SELECTOR && (base == '#' || base == '*' || (base >= '0' && base <= '9'));
    bool invisible =
        is_format(next) || next == 0x34f || (next >= 0xfe00 && next <= 0xfe0f) || next >= 0xe0000;
    return next >= 0x80 && !text_is_deceptive(next) && (base >= 0x80 || !invisible || keycap);
}

struct glyph glyph_scan(const char *text, size_t len) {
    uint32_t first = (unsigned char)*text;
    if (first >= ' ' && first < 0x7f && (len == 1 || (unsigned char)text[1] < 0x80))
        return (struct glyph){ 1, first, 1, true };
    struct glyph glyph = { text_decode(text, len, &first), 0, 0, true };
    if (glyph.len == 0)
        return (struct glyph){ 1, 0xfffd, 1, true };
    glyph.first = first;
    glyph.width = is_hidden(first) ? 0 : utf8proc_charwidth((int32_t)first);

    int32_t state = 0;
    for (uint32_t last = first, next = 0; glyph.width > 0 && glyph.len < CLUSTER_LIMIT;
         last = next) {
        size_t size = text_decode(text + glyph.len, len - glyph.len, &next);
        if (size == 0 || !may_join(first, next) ||
            utf8proc_grapheme_break_stateful((int32_t)last, (int32_t)next, &state))
            break;
        bool spacing = utf8proc_category((int32_t)next) == UTF8PROC_CATEGORY_MC;
        if (next == EMOJI_SELECTOR || is_flag_half(next) || spacing)
            glyph.width = 2;
        glyph.len += size;
        glyph.single = false;
    }
    return glyph;
}

size_t glyph_before(const char *text, size_t offset) {
    /* An ASCII byte always begins a cluster, so scanning can start from the last one. */
    size_t at = offset ? offset - 1 : 0;
    while (at > 0 && (text[at] & 0x80) && (offset - at < LOOK_BACK || (text[at] & 0xc0) == 0x80))
        at--;
    for (size_t len; at < offset && at + (len = glyph_scan(text + at, offset - at).len) < offset;)
        at += len;
    return at;
}

uint32_t glyph_code(const char *text, const struct glyph *glyph) {
    if (glyph->single)
        return glyph->first;
    uint32_t hash = 0;
    for (size_t i = 0; i < glyph->len; i++)
        hash = hash * 131 + (unsigned char)text[i];
    for (uint32_t probe = 0; probe < PROBE_LIMIT; probe++) {
        uint32_t slot = (hash + probe * probe) % COMPOUND_SLOTS;
        if (compounds[slot] == NULL)
            compounds[slot] = xstrndup(text, glyph->len);
        if (strncmp(compounds[slot], text, glyph->len) == 0 && !compounds[slot][glyph->len])
            return FIRST_COMPOUND + slot;
    }
    return 0xfffd;
}

bool glyph_is_compound(uint32_t code) {
    return code >= FIRST_COMPOUND;
}

void glyph_write(struct buf *out, uint32_t code) {
    if (glyph_is_compound(code))
        buf_puts(out, compounds[code - FIRST_COMPOUND]);
    else
        buf_commit(
            out, (size_t)utf8proc_encode_char((int32_t)code, (uint8_t *)buf_reserve(out, 4)));
}
