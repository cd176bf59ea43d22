/* Entries, complaints, and the guessing of misspelt words. */
#include "worker/parse/reading.h"

#include <ctype.h>
#include <sys/param.h>

#include "lib/frame.h"
#include "lib/text.h"
#include "worker/parse/effect.h"

#define FILE_LIMIT (1U << 20)
/* Each dot of a key is a level of recursion in toml++. */
#define DOTS_PER_LINE_LIMIT 2000
#define WARNING_LIMIT 20
#define WORD_LIMIT 64

/* A frame at a time would wake the supervisor for each setting. */
#define QUEUE(reading, type, ...) queue(reading, type, (const struct field[]){ __VA_ARGS__, { 0 } })

static void queue(struct reading *reading, enum msg_type type, const struct field *fields) {
    if (reading->frames)
        frame_encode(reading->frames, NULL, type, fields);
}

static bool within_limits(struct reading *reading, struct bytes contents, bool toml) {
    struct node at = { .begin.line = 1 };
    if (contents.len > FILE_LIMIT)
        return reading_complain(reading, &at, true, "the file is larger than 1 MiB");
    for (size_t i = 0, dots = 0; i < contents.len; i++) {
        if (contents.data[i] == '\0')
            return reading_complain(
                reading, &at, true, "the file is in UTF-16 or holds a NUL byte; save it as UTF-8");
        at.begin.line += contents.data[i] == '\n';
        dots = contents.data[i] == '\n' ? 0 : dots + (contents.data[i] == '.');
        if (toml && dots > DOTS_PER_LINE_LIMIT)
            return reading_complain(reading, &at, true, "the line is too long; split it");
    }
    return true;
}

struct node *reading_parse(struct reading *reading, struct bytes contents) {
    struct syntax_fault fault = { 0 };
    bool toml = reading->format == FORMAT_MCP ? has_suffix(reading->file, ".toml")
                                              : !(reading->format & (FORMAT_CLAUDE | FORMAT_HOOKS));
    if (!within_limits(reading, contents, toml))
        return NULL;
    struct node *root =
        (toml ? node_from_toml : node_from_json)(contents.data, contents.len, &fault);
    if (root == NULL)
        reading_complain(reading, &(struct node){ .begin.line = fault.line },
            reading->format != FORMAT_PAGER, "%s", fault.description);
    return root;
}

void reading_emit(struct reading *reading, const struct node *at, const char *const *key,
    const char *value, const struct strv *detail) {
    if (reading->error || reading->entries++ > SETTING_LIMIT)
        return;
    unsigned effect = effect_of(key, value);
    QUEUE(reading, PARSE_ENTRY, LIST_OF(key), TEXT(value), LIST(detail), NUM(at->begin.line),
        NUM(!(effect & EFFECT_LOOSENS)), NUM(!!(effect & EFFECT_TIGHTENS)));
}

bool reading_complain(
    struct reading *reading, const struct node *at, bool stops, const char *format, ...) {
    stops &= reading->format != FORMAT_MCP; /* leaving a server out loosens nothing */
    if (reading->error || (!stops && ++reading->warnings > WARNING_LIMIT))
        return false;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *what = xvasprintf(format, args);
    va_end(args);
    AUTO_BUF struct buf message = { 0 };
    buf_printf(&message, "%s:%u: ", reading->file, MAX(at->begin.line, 1));
    text_add_visible(&message, what, MIN(strlen(what), 400));
    if (stops)
        reading->error = buf_take(&message);
    else if (reading->warnings == WARNING_LIMIT)
        buf_puts(&message, "; further warnings about this file are not shown");
    if (!stops)
        QUEUE(reading, PARSE_WARNING, TEXT(message.data));
    return false;
}

static size_t fold(const char *word, char folded[WORD_LIMIT]) {
    size_t len = 0;
    for (; *word && len < WORD_LIMIT; word++)
        if (!strchr("-_ ", *word))
            folded[len++] = (char)tolower((unsigned char)*word);
    return len;
}

size_t word_distance(const char *a, const char *b) {
    char x[WORD_LIMIT], y[WORD_LIMIT];
    size_t x_len = fold(a, x), y_len = fold(b, y);
    unsigned char cost[WORD_LIMIT + 1][WORD_LIMIT + 1];
    for (size_t i = 0; i <= x_len; i++) {
        for (size_t j = 0; j <= y_len; j++) {
            int best = (int)MAX(i, j);
            if (i && j)
                best = MIN(cost[i - 1][j - 1] + (x[i - 1] != y[j - 1]),
                    MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[x_len][y_len];
}

bool word_is_near(const char *written, const char *meant) {
    size_t len = strlen(meant);
    return word_distance(written, meant) <= (size_t)(len > 2) + (len > 5) + (len > 14);
}

char *word_choose(const char *choices, const char *written, char **near) {
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, choices, " ");
    const char *best = NULL;
    for (size_t i = 0; i < words.len; i++) {
        char *meaning = words.item[i], *word = strsep(&meaning, "=");
        size_t distance = word_distance(written, word);
        if (distance == 0)
            return xstrdup(meaning ? meaning : word);
        if (word_is_near(written, word) && (!best || distance < word_distance(written, best)))
            best = word;
    }
    if (near)
        xreplace(near, best);
    return NULL;
}
