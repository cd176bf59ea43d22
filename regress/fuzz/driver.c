/* libFuzzer's entry points, and lib/log.h in a form that does not hide a fatal error from it. */
#include "regress/fuzz/driver.h"

#include <fcntl.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/text.h"
#include "regress/standin/spell.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static size_t parser_count;
static struct strv texts;
static struct buf rest;
static uint32_t pieces;
static jmp_buf *rescue;

void fuzz_fail(const char *file, int line, const char *property) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

void fatal(const char *format, ...) {
    if (rescue)
        longjmp(*rescue, 1);
    va_list args;
    va_start(args, format);
    fprintf(stderr, "fatal: %s\n", xvasprintf(format, args));
    va_end(args);
    abort();
}

/* What a process held when it ended is no leak. */
bool fuzz_survives(void (*run)(void *context), void *context) {
    jmp_buf here;
    volatile bool survived = false;
    __lsan_disable();
    rescue = &here;
    if (setjmp(here) == 0) {
        run(context);
        survived = true;
    }
    rescue = NULL;
    __lsan_enable();
    return survived;
}

void fuzz_write(const char *path, struct bytes contents) {
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = xasprintf("./%.*s", slash ? (int)(slash - path) : 0, path);
    REQUIRE(file_make_directories(parent));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file_write_fd(fd, contents.data, contents.len));
}

size_t fuzz_piece(size_t left) {
    pieces = pieces * 1664525 + 1013904223;
    size_t size = 1 + (pieces >> 16) % (pieces >> 31 ? 3 : 64);
    return MIN(size, left);
}

unsigned take_byte(struct bytes *input) {
    if (input->len == 0)
        return 0;
    input->len--;
    return (unsigned char)*input->data++;
}

/* The loops over every byte would drown the parsers' own comparisons, and take most of the time. */
#define UNTRACED __attribute__((no_sanitize("coverage")))

UNTRACED char *take_text(struct bytes *input, char separator) {
    size_t len = 0;
    while (len < input->len && input->data[len] && input->data[len] != separator)
        len++;
    char *text = xstrndup(input->data, len);
    strv_adopt(&texts, text);
    *input = (struct bytes){ input->data + len, input->len - len };
    take_byte(input);
    return text;
}

struct buf *take_rest(struct bytes *input) {
    buf_free(&rest);
    rest = (struct buf){ xcalloc(input->len + 1, 1), input->len, input->len + 1 };
    memcpy(rest.data, input->data, input->len);
    input->len = 0;
    return &rest;
}

bool take_frame(struct bytes *input, struct buf *frame) {
    return spell_frame(take_text(input, '\n'), "\t", frame, NULL);
}

bool is_same(const struct buf *a, const struct buf *b) {
    return a->len == b->len && memcmp(buf_text(a), buf_text(b), a->len) == 0;
}

bool is_same_list(const struct strv *a, const struct strv *b) {
    for (size_t i = 0; a->len == b->len && i < a->len; i++)
        if (!streq(a->item[i], b->item[i]))
            return false;
    return a->len == b->len;
}

static UNTRACED bool is_text(const char *data, size_t len, bool any) {
    for (size_t at = 0, size = 1; at < len; at += size, size = 1) {
        uint32_t c = (unsigned char)data[at];
        if ((c < ' ' || c > '~') &&
            (!(size = text_decode(data + at, len - at, &c)) || (!any && text_is_deceptive(c))))
            return false;
    }
    return true;
}

bool is_utf8(const char *data, size_t len) {
    return is_text(data, len, true);
}

bool is_harmless(const char *data, size_t len) {
    return is_text(data, len, false);
}

bool is_json_line(const struct buf *text) {
    AUTO_JSON cJSON *json = json_parse(buf_text(text), text->len, NULL);
    return cJSON_IsObject(json) && !strchr(text->data, '\n') && is_utf8(text->data, text->len);
}

/* The seeds become the first files of the directory corpus. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    for (const struct parser *parser = parsers; parser->run; parser++, parser_count++) {
        for (size_t i = 0; i < NITEMS(parser->seeds) && parser->seeds[i].len; i++) {
            AUTO_FREE char *path = xasprintf("corpus/seed.%zu.%zu", parser_count, i);
            AUTO_BUF struct buf seed = { 0 };
            buf_putc(&seed, (char)parser_count);
            buf_add(&seed, parser->seeds[i].data, parser->seeds[i].len);
            fuzz_write(path, (struct bytes){ seed.data, seed.len });
        }
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    struct bytes input = { (const char *)data, len };
    unsigned chosen = take_byte(&input);
    pieces = (uint32_t)len;
    if (chosen < parser_count)
        parsers[chosen].run(input);
    strv_free(&texts);
    return 0;
}
