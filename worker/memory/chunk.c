#include "worker/memory/chunk.h"

#include <sys/param.h>

#define LONGEST_CHARACTER 4

static bool is_heading(const char *line) {
    return *line == '#' && line[strspn(line, "#")] == ' ';
}

static void advance(struct chunker *chunker, size_t len) {
    for (size_t i = 0; i < len; i++)
        chunker->lines_passed += chunker->rest[i] == '\n';
    chunker->rest += len;
}

/* For a line that is too long: at a space if there is one near, and never within a character. */
static size_t cut_line(const char *text, size_t limit) {
    for (size_t len = limit; len > limit / 2; len--)
        if (text[len - 1] == ' ')
            return len;
    for (int i = 0; i < LONGEST_CHARACTER - 1 && (text[limit] & 0xc0) == 0x80; i++)
        limit--;
    return limit;
}

static size_t measure(const char *text, size_t limit) {
    size_t len = 0, most = strnlen(text, limit + 1);
    bool has_body = false;
    while (text[len] && !(has_body && is_heading(text + len))) {
        const char *newline = memchr(text + len, '\n', most - len);
        size_t end = newline ? (size_t)(newline - text) + 1 : most;
        if (end > limit)
            return has_body ? len : cut_line(text, limit);
        has_body |= text[len] != '\n' && !is_heading(text + len);
        len = end;
    }
    return len;
}

bool chunk_next(struct chunker *chunker) {
    advance(chunker, strspn(chunker->rest, "\n"));
    const char *text = chunker->rest;
    size_t len = measure(text, chunker->limit), step = len;
    chunker->passage = (struct bytes){ text, len };
    chunker->line = chunker->lines_passed + 1;
    if (text[len] && !is_heading(text + len))
        for (size_t at = len; at >= len - MIN(chunker->overlap, len / 2); at--)
            step = text[at - 1] == '\n' ? at : step;
    advance(chunker, step);
    return len > 0;
}
