#include "ui/tui/term/theme.h"

#include <sys/param.h>

#include "lib/strv.h"

/*
 * Text, muted, faint, accent, blue, cyan, green, yellow, red; base, panel, chosen, added, removed.
 */
const struct theme themes[] = {
    { "kiginight", "kigi-night dark", "Neutral dark with magenta", false, false,
        { 0xe2e2e4, 0x96969c, 0x505056, 0xdc8ce6, 0x80b0f8, 0x74d0d0, 0x8cd08c, 0xe8c070,
            0xf47c7c },
        { 0x141415, 0x222225, 0x333036, 0x16301e, 0x3c1c20 } },
    { "kigiday", "kigi-day light day", "For bright rooms", true, false,
        { 0x222226, 0x66666e, 0xb8b8be, 0x9c2cac, 0x1c5cc8, 0x08727c, 0x1c7832, 0x8e5e00,
            0xc42a30 },
        { 0xfcfcfb, 0xefefee, 0xe6e0ea, 0xdcf4e0, 0xfce2e2 } },
    { "tokyonight", "tokyo-night tokyo", "Dark with a blue tint", false, true,
        { 0xc0caf5, 0x8890b8, 0x414868, 0xbb9af7, 0x7aa2f7, 0x7dcfff, 0x9ece6a, 0xe0af68,
            0xf7768e },
        { 0x1a1b26, 0x24283b, 0x2f3550, 0x1e3432, 0x3c2434 } },
    { "rosepine", "rose-pine rosepine-moon rose-pine-moon rosepinemoon", "Muted dark with mauve",
        false, true,
        { 0xe0def4, 0x9894b2, 0x56526e, 0xc4a7e7, 0x64b0d0, 0xea9a97, 0x9ccfd8, 0xf6c177,
            0xeb6f92 },
        { 0x232136, 0x2e2b45, 0x393552, 0x263c4c, 0x482a44 } },
    { "oscura", "oscura-midnight oscuramidnight", "Near black with purple", false, true,
        { 0xe6e6ec, 0x8c8c9c, 0x40404e, 0xa890ff, 0x88a8f0, 0x70c8d8, 0x58c8a0, 0xe8c888,
            0xf06878 },
        { 0x08080c, 0x16161e, 0x262238, 0x0c2820, 0x32141c } },
    { 0 },
};

const struct theme *theme_find(const char *name) {
    for (const struct theme *theme = themes; theme->name; theme++) {
        AUTO_STRV struct strv names = { 0 };
        strv_add(&names, theme->name);
        strv_split(&names, theme->aliases, " ");
        STRV_EACH (known, &names)
            if (strcasecmp(known, name) == 0)
                return theme;
    }
    return NULL;
}

/* The nearer of the closest grey and the closest colour in the 6x6x6 cube. */
static int nearest_of_256(uint32_t colour) {
    int part[] = { (int)(colour >> 16), (int)(colour >> 8 & 255), (int)(colour & 255) };
    int grey = MAX(0, MIN(((part[0] + part[1] + part[2]) / 3 - 3) / 10, 23));
    int cube = 0, cube_error = 0, grey_error = 0;
    for (size_t i = 0; i < NITEMS(part); i++) {
        int step = part[i] < 48 ? 0 : part[i] < 115 ? 1 : (part[i] - 35) / 40;
        int off_cube = part[i] - (step ? 55 + 40 * step : 0), off_grey = part[i] - 8 - 10 * grey;
        cube = cube * 6 + step;
        cube_error += off_cube * off_cube;
        grey_error += off_grey * off_grey;
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

static void add_colour(struct buf *out, int layer, uint32_t colour, enum depth depth) {
    if (depth == DEPTH_TRUE)
        buf_printf(out, ";%d;2;%u;%u;%u", layer, colour >> 16, colour >> 8 & 255, colour & 255);
    else
        buf_printf(out, ";%d;5;%d", layer, nearest_of_256(colour));
}

void theme_select(
    struct buf *out, const struct theme *theme, enum depth depth, struct style style) {
    static const char *const attributes[] = { ";1", ";3", ";4", ";7", ";9" };
    static const char *const ansi[INKS] = { "", ";2", ";2", ";35", ";34", ";36", ";32", ";33",
        ";31" };
    bool added = style.paper == PAPER_ADDED, changed = added || style.paper == PAPER_REMOVED;
    buf_puts(out, "\033[0");
    for (size_t i = 0; i < NITEMS(attributes); i++)
        buf_puts(out, style.attributes & 1U << i ? attributes[i] : "");
    if (depth == DEPTH_16)
        buf_puts(out, ansi[!changed ? style.ink : added ? INK_GREEN : INK_RED]);
    if (depth >= DEPTH_256)
        add_colour(out, 38, theme->ink[style.ink], depth);
    /* Tints this slight would come out grey. */
    if (depth == DEPTH_256 && changed)
        buf_printf(out, ";48;5;%d", theme->light ? (added ? 194 : 224) : (added ? 22 : 52));
    else if (depth >= DEPTH_256)
        add_colour(out, 48, theme->paper[style.paper], depth);
    buf_putc(out, 'm');
}
