/* read_file: numbered lines, or an image. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/text.h"
#include "worker/tools/output.h"
#include "worker/tools/rules.h"
#include "worker/tools/target.h"

#define DEFAULT_LINES 2000
#define PAGE_LIMIT (64U << 10)
#define LINE_LIMIT 4000U
#define SCAN_LIMIT_MIB 256U
/* The most whose base64 form is within the 5 MiB that providers take. */
#define IMAGE_LIMIT (15U << 18)

static const struct {
    const char *type, *magic;
    size_t offset;
} images[] = {
    { "image/png", "\x89PNG\r\n\x1a\n", 0 },
    { "image/jpeg", "\xff\xd8\xff", 0 },
    { "image/gif", "GIF87a", 0 },
    { "image/gif", "GIF89a", 0 },
    { "image/webp", "WEBPVP8", 8 },
};

struct page {
    struct buf *text;
    int64_t first, count;
    int64_t number; /* of the line being read */
    struct buf line;
    size_t line_len; /* which may be more than line keeps */
    bool full;
};

static const char *image_type(const struct buf *content) {
    for (size_t i = 0; i < NITEMS(images); i++)
        if (content->len > images[i].offset &&
            has_prefix(content->data + images[i].offset, images[i].magic) &&
            memchr(content->data, '\0', content->len))
            return images[i].type;
    return NULL;
}

static void end_line(struct page *page) {
    if (page->number >= page->first) {
        const char *line = buf_text(&page->line);
        size_t len = page->line.len;
        bool cut = page->line_len > len;
        len -= !cut && len > 0 && line[len - 1] == '\r';
        size_t skipped = page->number == 1 && has_prefix(line, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
        buf_printf(page->text, "%" PRId64 "\t", page->number);
        output_add_text(page->text, line + skipped, len - skipped);
        if (cut)
            buf_printf(page->text, " [line cut at %u of %zu bytes]", LINE_LIMIT, page->line_len);
        buf_putc(page->text, '\n');
        buf_truncate(&page->line, 0);
        page->full = page->number - page->first + 1 >= page->count || page->text->len >= PAGE_LIMIT;
    }
    page->number++;
    page->line_len = 0;
}

/* Returns how much of data was left over when the page filled. */
static size_t feed(struct page *page, const char *data, size_t len) {
    const char *end = data + len;
    while (data < end && !page->full) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        size_t size = (size_t)((newline ? newline : end) - data);
        if (page->number >= page->first)
            buf_add(&page->line, data, MIN(size, LINE_LIMIT - page->line.len));
        page->line_len += size;
        data += size + (newline != NULL);
        if (newline)
            end_line(page);
    }
    return (size_t)(end - data);
}

/* Goes on past what was loaded. Returns whether more follows the page. */
static bool feed_rest(struct call *call, const struct target *target, struct page *page) {
    static char data[65536];
    for (size_t scanned = 0; scanned < SCAN_LIMIT_MIB << 20;) {
        ssize_t got = read(target->fd, data, sizeof(data));
        if (got < 0)
            target_fail(call, target, false, errno);
        if (got == 0 || feed(page, data, (size_t)got) > 0)
            return got > 0;
        scanned += (size_t)got;
    }
    if (page->number < page->first)
        call_fail(call, "Line %" PRId64 " is not within the first %u MiB of %s. Use tail or sed.",
            page->first, SCAN_LIMIT_MIB, target->shown);
    return true;
}

static int64_t count_lines(const struct buf *content) {
    int64_t count = content->data[content->len - 1] != '\n';
    for (size_t at = 0; at < content->len; at++)
        count += content->data[at] == '\n';
    return count;
}

static void show_lines(struct call *call, const struct target *target, struct page *page) {
    bool more = feed(page, buf_text(&target->content), target->content.len) > 0 ||
        (!target->whole && feed_rest(call, target, page));
    if (page->line_len > 0)
        end_line(page);
    if (page->number == 1)
        call_remark(call, "The file is empty");
    else if (page->number <= page->first)
        call_fail(call, "%s ends at line %" PRId64 ", before offset %" PRId64 ".", target->shown,
            page->number - 1, page->first);
    else if (more && target->whole)
        call_remark(call, "The file has %" PRId64 " lines. Go on with offset %" PRId64,
            count_lines(&target->content), page->number);
    else if (more)
        call_remark(call, "The file has %jd bytes. Go on with offset %" PRId64,
            (intmax_t)target->info.st_size, page->number);
}

static void show_image(struct call *call, const struct target *target, const char *type) {
    intmax_t size = target->info.st_size;
    if (size > IMAGE_LIMIT || !target->whole)
        call_fail(call, "%s is an image of %jd bytes, and the limit is %u. Scale a copy down.",
            target->shown, size, IMAGE_LIMIT);
    call->image_type = type;
    call->image = (struct bytes){ target->content.data, target->content.len };
    buf_printf(&call->text, "%s (%s, %jd bytes)", target->shown, type, size);
}

void read_run(struct call *call) {
    static struct target target; /* an image is sent from here */
    int64_t offset = call_number(call, "offset", 1), limit = call_number(call, "limit", 0);
    target_require(call, call_text(call, "target_file"), &target);
    target_load(call, &target);
    call_await_commit(call, target.path, NULL);
    /* A log may well have grown meanwhile: it is still the file that was approved. */
    if (target_reopen(call, &target) || !target.whole)
        target_load(call, &target);

    const char *type = image_type(&target.content), *unreadable = target_unreadable(&target);
    struct page page = { &call->text, MAX(offset, 1), limit ? limit : DEFAULT_LINES, 1 };
    if (type)
        show_image(call, &target, type);
    else if (unreadable)
        call_fail(call, "%s is %s of %jd bytes. Use a command such as file, iconv or od.",
            target.shown, unreadable, (intmax_t)target.info.st_size);
    else
        show_lines(call, &target, &page);
    buf_free(&page.line);
    rules_send_deeper(call, target.path);
}
