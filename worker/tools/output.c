/* Keeps memory and disk bounded, whatever a command prints. */
#include "worker/tools/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/text.h"
#include "worker/tools/path.h"

#define DEFAULT_LIMIT 20000
#define LARGEST_LIMIT (8 << 20)
#define FILE_LIMIT (16U << 20)
#define DIRECTORY_LIMIT (256U << 20)
/* A cut moves this far, at most, to fall between lines. */
#define LINE_SLACK 200

void output_init(struct output *output, struct call *call) {
    int64_t limit = pairs_num(&call->options, "output_limit", DEFAULT_LIMIT);
    *output = (struct output){
        .call = call, .limit = (size_t)MIN(MAX(limit, 2), LARGEST_LIMIT), .fd = -1
    };
}

/* The directory may be held in memory, so the oldest outputs make way. Names sort by age. */
static void make_room(const char *directory) {
    AUTO_STRV struct strv paths = { 0 };
    path_list(directory, ".log", &paths);
    uint64_t used = FILE_LIMIT;
    for (size_t i = paths.len; i-- > 0;) {
        struct stat info;
        if (lstat(paths.item[i], &info) == 0 && (used += (uint64_t)info.st_size) > DIRECTORY_LIMIT)
            unlink(paths.item[i]);
    }
}

static void drop_oldest(struct output *output) {
    const size_t kept = FILE_LIMIT / 4;
    AUTO_BUF struct buf latest = { 0 };
    output->cannot_save = lseek(output->fd, -(off_t)MIN(kept, output->saved), SEEK_CUR) < 0 ||
        !file_read_fd(output->fd, FILE_LIMIT, &latest) || ftruncate(output->fd, 0) < 0 ||
        lseek(output->fd, 0, SEEK_SET) < 0 || !file_write_fd(output->fd, latest.data, latest.len);
    output->saved = latest.len;
}

static void save(struct output *output, const char *data, size_t len) {
    if (output->rolls && !output->cannot_save && output->saved + len > FILE_LIMIT)
        drop_oldest(output);
    len = MIN(len, FILE_LIMIT - output->saved);
    if (output->path == NULL || output->cannot_save)
        return;
    output->cannot_save = !file_write_fd(output->fd, data, len);
    output->saved += output->cannot_save ? 0 : len;
}

const char *output_save(struct output *output) {
    if (output->path || output->cannot_save)
        return output->path;
    const char *directory = output->call->cell->output_directory;
    make_room(directory);
    char *path = xasprintf("%s/%09" PRIx64 "-XXXXXX.log", directory, (uint64_t)monotonic_ms());
    output->fd = mkostemps(path, strlen(".log"), O_CLOEXEC);
    output->cannot_save = output->fd < 0;
    if (output->cannot_save)
        free(path);
    else
        output->path = path;
    save(output, buf_text(&output->head), output->head.len);
    return output->path;
}

void output_add(struct output *output, const char *data, size_t len) {
    if (output->total + len > output->limit)
        output_save(output);
    save(output, data, len);
    output->total += len;
    buf_add(&output->head, data, MIN(len, output->limit - output->head.len));
    size_t kept = MIN(len, output->limit / 2);
    buf_add(&output->tail, data + len - kept, kept);
    if (output->tail.len > output->limit)
        buf_consume(&output->tail, output->tail.len - output->limit / 2);
}

void output_add_latest(const struct output *output, struct buf *out) {
    const struct buf *latest = output->total <= output->limit ? &output->head : &output->tail;
    buf_add(out, buf_text(latest), latest->len);
}

void output_add_text(struct buf *out, const char *data, size_t len) {
    for (const char *nul; (nul = memchr(data, '\0', len)); data = nul + 1) {
        buf_add(out, data, (size_t)(nul - data));
        buf_puts(out, "\u2400");
        len -= (size_t)(nul - data) + 1;
    }
    buf_add(out, data, len);
}

/* NUL-separated names and text in a legacy encoding have odd bytes too, but few, or no NUL. */
static bool is_binary(const struct buf *sample) {
    size_t odd = 0;
    for (size_t at = 0, size = 0; at < sample->len; at += MAX(size, 1)) {
        uint32_t c = 0;
        size = text_decode(sample->data + at, sample->len - at, &c);
        odd += size == 0 || c < '\a' || (c > '\r' && c < ' ' && c != '\033');
    }
    return sample->len >= 64 && odd > sample->len / 4 && memchr(sample->data, '\0', sample->len);
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static struct bytes cut_head(const struct output *output) {
    const char *data = output->head.data;
    size_t len = output->limit / 2, slack = MIN(len, LINE_SLACK);
    const char *newline = memrchr(data + len - slack, '\n', slack);
    for (int i = 0; i < 3 && len > 0 && continues_character(data[len]); i++)
        len--;
    return (struct bytes){ data, newline ? (size_t)(newline + 1 - data) : len };
}

static struct bytes cut_tail(const struct output *output) {
    const char *end = output->tail.data + output->tail.len, *start = end - output->limit / 2;
    const char *newline = memchr(start, '\n', MIN(output->limit / 4, LINE_SLACK));
    for (int i = 0; i < 3 && continues_character(*start); i++)
        start++;
    start = newline ? newline + 1 : start;
    return (struct bytes){ start, (size_t)(end - start) };
}

static char *whereabouts(struct output *output) {
    if (output_save(output) == NULL)
        return xstrdup("It could not be saved.");
    if (output->saved == output->total)
        return xasprintf("The whole output is in %s", output->path);
    return xasprintf("The %s %" PRIu64 " bytes are in %s", output->rolls ? "last" : "first",
        output->saved, output->path);
}

void output_render(struct output *output) {
    struct call *call = output->call;
    bool binary = is_binary(&output->head);
    if (!binary && output->total <= output->limit) {
        output_add_text(&call->text, buf_text(&output->head), output->head.len);
        return;
    }
    AUTO_FREE char *where = whereabouts(output);
    if (binary) {
        call_remark(call, "%" PRIu64 " bytes of binary output. %s", output->total, where);
        return;
    }
    struct bytes head = cut_head(output), tail = cut_tail(output);
    output_add_text(&call->text, head.data, head.len);
    call_remark(call, "%" PRIu64 " bytes left out. %s", output->total - head.len - tail.len, where);
    buf_putc(&call->text, '\n');
    output_add_text(&call->text, tail.data, tail.len);
}
