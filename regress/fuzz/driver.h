/* What the fuzz targets share. An input's first byte chooses a row of parsers[], which gets the
 * rest. */
#pragma once

#include "lib/chan.h"

#define SEED(text) \
    { text, sizeof(text) - 1 }
#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

struct parser {
    void (*run)(struct bytes input);
    struct bytes seeds[6];
};

/* Each target's. Ends with a NULL function. */
extern const struct parser parsers[];

_Noreturn void fuzz_fail(const char *file, int line, const char *property);
/* Runs what may end its process with fatal(), and returns false if it did. Elsewhere that fails. */
bool fuzz_survives(void (*run)(void *context), void *context);
/* Replaces a file below the working directory, making its parents. */
void fuzz_write(const char *path, struct bytes contents);
/* The size of the next piece of a stream, from 1 to left. The sizes follow from the input. */
size_t fuzz_piece(size_t left);

/* Each takes from the front of the input. A text lasts until the next input. */
unsigned take_byte(struct bytes *input);
/* Up to a NUL or the separator, which is dropped. */
char *take_text(struct bytes *input, char separator);
/* The rest, NULs included, with one more after it. */
struct buf *take_rest(struct bytes *input);
/* Appends the frame that a line spells, with tabs between its fields: see spell_frame(). */
bool take_frame(struct bytes *input, struct buf *frame);

bool is_same(const struct buf *a, const struct buf *b);
bool is_same_list(const struct strv *a, const struct strv *b);
bool is_utf8(const char *data, size_t len);
/* Whether it is UTF-8 without a character that could drive a terminal, newline and tab aside. */
bool is_harmless(const char *data, size_t len);
/* Whether it is one JSON object on one line. */
bool is_json_line(const struct buf *text);
