#include "ui/tui/text/menu.h"

#include <ctype.h>
#include <sys/param.h>

/* Candidates for one frame. The first also shows the key that was typed, so it is short. */
#define FIRST_SLICE 2500
#define SLICE 10000
#define PAGE 8
#define FOLDED_LIMIT 2000
#define NO_MATCH INT32_MIN

enum { BONUS_RUN = 24, BONUS_BOUNDARY = 16, BONUS_NAME = 48, BONUS_PREFIX = 64, BONUS_WHOLE = 256 };

static uint32_t store(struct menu *menu, const char *text) {
    uint32_t offset = (uint32_t)menu->strings.len;
    buf_add(&menu->strings, text, strlen(text) + 1);
    return offset;
}

static uint64_t fold(char *text) {
    uint64_t letters = 0;
    for (; *text; text++) {
        *text = (char)tolower((unsigned char)*text);
        letters |= 1ULL << ((unsigned char)*text % 64);
    }
    return letters;
}

void menu_add(struct menu *menu, const char *label, const char *detail, const char *value,
    const char *terms) {
    if (menu->len == menu->capacity) {
        menu->capacity = MAX(32, menu->capacity * 2);
        menu->item = xreallocarray(menu->item, (size_t)menu->capacity, sizeof(*menu->item));
    }
    struct menu_item *item = &menu->item[menu->len++];
    item->label = store(menu, label);
    item->detail = detail ? store(menu, detail) : (uint32_t)menu->strings.len - 1;
    item->value = value ? store(menu, value) : item->label;
    item->folded = (uint32_t)menu->strings.len;
    terms = terms ? terms : label;
    buf_add(&menu->strings, terms, strnlen(terms, FOLDED_LIMIT));
    item->len = (uint32_t)menu->strings.len - item->folded;
    buf_putc(&menu->strings, '\0');
    item->letters = fold(menu->strings.data + item->folded);
}

static bool is_boundary(const char *text, const char *at) {
    return at == text || !isalnum((unsigned char)at[-1]);
}

/* Takes the query's letters in order from start, each at its first chance. */
static int score_from(const char *text, const char *start, const char *end, const char *query) {
    int score = 0;
    for (const char *at = start, *letter = query; *letter; letter++) {
        const char *found = memchr(at, *letter, (size_t)(end - at));
        if (found == NULL)
            return NO_MATCH;
        if (letter > query)
            score += found == at ? BONUS_RUN : -(int)MIN(found - at, 8);
        score += is_boundary(text, found) ? BONUS_BOUNDARY : 0;
        at = found + 1;
    }
    return score;
}

static int score_item(const struct menu *menu, const struct menu_item *item) {
    const char *text = menu->strings.data + item->folded, *end = text + item->len,
               *query = menu->query;
    if (*query == '\0')
        return menu->prefers_short ? -(int)item->len : 0;
    int score = score_from(text, text, end, query);
    if (score == NO_MATCH)
        return score;
    size_t len = strlen(query);
    const char *slash = memrchr(text, '/', item->len - 1), *name = slash ? slash + 1 : text;
    int in_name = name == text ? score : score_from(text, name, end, query);
    score = in_name == NO_MATCH ? score : MAX(score, in_name + BONUS_NAME);
    const char *piece = strstr(name, query) ? strstr(name, query) : strstr(text, query);
    if (piece)
        score = MAX(score, score_from(text, piece, end, query) + (piece >= name ? BONUS_NAME : 0)) +
            (piece == name || piece == text ? BONUS_PREFIX : BONUS_RUN);
    for (; piece; piece = strstr(piece + 1, query))
        if ((piece == name || piece == text || piece[-1] == ' ') &&
            (!piece[len] || piece[len] == ' '))
            return score + BONUS_WHOLE;
    return score - (menu->prefers_short ? (int)item->len / 2 : 0);
}

static void rank(struct menu_ranking *ranking, int item, int score) {
    ranking->total++;
    if (ranking->len == MENU_MATCHES && score <= ranking->match[MENU_MATCHES - 1].score)
        return;
    int at = ranking->len < MENU_MATCHES ? ranking->len++ : MENU_MATCHES - 1;
    for (; at > 0 && ranking->match[at - 1].score < score; at--)
        ranking->match[at] = ranking->match[at - 1];
    ranking->match[at].item = item;
    ranking->match[at].score = score;
}

void menu_search(struct menu *menu, const char *query) {
    if (menu->query && strcasecmp(menu->query, query) == 0)
        return;
    xreplace(&menu->query, query);
    fold(menu->query);
    menu->searched = menu->growing.len = menu->growing.total = menu->selected = menu->top = 0;
}

bool menu_work(struct menu *menu) {
    if (menu->query == NULL)
        menu_search(menu, "");
    if (menu->searched == menu->len)
        return false;
    uint64_t letters = fold(menu->query);
    for (int budget = menu->searched ? SLICE : FIRST_SLICE; menu->searched < menu->len;
         menu->searched++) {
        const struct menu_item *item = &menu->item[menu->searched];
        if ((item->letters & letters) != letters)
            continue;
        if (budget-- == 0)
            return true;
        int score = score_item(menu, item);
        if (score != NO_MATCH)
            rank(&menu->growing, menu->searched, score);
    }
    menu->shown = menu->growing;
    menu->selected = MAX(MIN(menu->selected, menu->shown.len - 1), 0);
    return false;
}

static const struct menu_item *shown_item(const struct menu *menu, int position) {
    return &menu->item[menu->shown.match[position].item];
}

const char *menu_value(struct menu *menu) {
    while (menu_work(menu))
        continue;
    return menu->shown.len ? menu->strings.data + shown_item(menu, menu->selected)->value : NULL;
}

void menu_select(struct menu *menu, const char *value) {
    menu_value(menu);
    for (int i = 0; i < menu->shown.len; i++)
        if (streq(menu->strings.data + shown_item(menu, i)->value, value))
            menu->selected = i;
}

bool menu_key(struct menu *menu, const struct key *key) {
    int step = key_is(key, "Up Ctrl+P Shift+Tab WheelUp") ? -1
        : key_is(key, "Down Ctrl+N WheelDown")            ? 1
        : key_is(key, "PageUp")                           ? -PAGE
        : key_is(key, "PageDown")                         ? PAGE
                                                          : 0;
    if (step == 0 || menu_value(menu) == NULL)
        return step != 0;
    int len = menu->shown.len, to = menu->selected + step;
    menu->selected = abs(step) == 1 ? (to + len) % len : MAX(0, MIN(to, len - 1));
    return true;
}

static void add_label(
    struct row *row, const char *label, const char *query, struct style style, int width) {
    size_t len = strnlen(label, (size_t)MAX(width, 1) * 8);
    const char *end = label + len, *piece = *query ? strcasestr(label, query) : NULL;
    for (const char *at = label, *next = NULL; at < end; at = next) {
        for (next = at + 1; next < end && (*next & 0x80);)
            next++;
        bool hit = at >= (piece ? piece : label) && *query &&
            strncasecmp(at, query, (size_t)(next - at)) == 0;
        query += hit ? next - at : 0;
        if (*at == '\n')
            row_puts(row, FAINT, " ↵ ");
        row_add(row, hit ? STYLE(INK_ACCENT, BOLD) : style, at + (*at == '\n'),
            (size_t)(next - at) - (*at == '\n'));
    }
}

void menu_draw(struct menu *menu, struct sheet *sheet, int width, int height) {
    int from = sheet->len, column = 0, widest_detail = 0;
    menu->top = MAX(MIN(menu->top, menu->selected), menu->selected - height + 1);
    int count = MIN(height, menu->shown.len - menu->top);
    for (int i = menu->top; i < menu->top + count; i++) {
        struct row *row = sheet_add(sheet);
        bool selected = i == menu->selected;
        *row = (struct row){
            .paper = selected ? PAPER_CHOSEN : PAPER_BASE, .target = TARGET_CHOICE, .index = i
        };
        row_puts(row, STYLE(INK_ACCENT, BOLD), selected ? "❯ " : "  ");
        add_label(row, menu->strings.data + shown_item(menu, i)->label, menu->query,
            STYLE(INK_TEXT, selected ? BOLD : 0), width);
        column = MAX(column, row->len);
        widest_detail =
            MAX(widest_detail, (int)strlen(menu->strings.data + shown_item(menu, i)->detail));
    }
    /* The details keep their column as a short list scrolls. */
    for (int i = 0; i < menu->shown.len && widest_detail; i++)
        column = MAX(column,
            2 + (int)strnlen(menu->strings.data + shown_item(menu, i)->label, (size_t)width / 3));
    column = MIN(column, width - MIN(widest_detail ? widest_detail + 2 : 0, width * 3 / 5));
    for (int i = 0; i < count; i++) {
        struct row *row = &sheet->row[from + i];
        const char *detail = menu->strings.data + shown_item(menu, menu->top + i)->detail;
        if (*detail) {
            row_clip(row, column);
            row_pad(row, column + 2);
            row_puts(row, MUTED, detail);
        }
        row_clip(row, width);
    }
}

void menu_free(struct menu *menu) {
    buf_free(&menu->strings);
    free(menu->item);
    free(menu->query);
    memset(menu, 0, sizeof(*menu));
}
