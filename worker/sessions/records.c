#include "worker/sessions/records.h"

#include <ctype.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"

#define HEADER_START "{\"version\":1,"

static const char *const kind_names[] = { "model", "display", "authority", NULL };

static inline bool skip(struct bytes *rest, const char *text) {
    size_t len = strlen(text);
    if (rest->len < len || memcmp(rest->data, text, len) != 0)
        return false;
    *rest = (struct bytes){ rest->data + len, rest->len - len };
    return true;
}

/* The line's newline ends any run of digits. */
static inline bool skip_number(struct bytes *rest, const char *before, int64_t *number) {
    if (!skip(rest, before) || !isdigit((unsigned char)*rest->data))
        return false;
    for (*number = 0; isdigit((unsigned char)*rest->data) && *number < INT64_MAX / 10; rest->len--)
        *number = *number * 10 + (*rest->data++ - '0');
    return true;
}

/* Reads only the envelope, whose shape is fixed, so that no body can pose as one. */
static bool read_envelope(struct bytes rest, struct entry *record, struct totals *totals) {
    int64_t turn = 0;
    *record = (struct entry){ 0 };
    if (!skip_number(&rest, "{\"seq\":", &record->sequence) ||
        !(skip_number(&rest, ",\"author\":\"agent\",\"turn\":", &turn) ||
            skip_number(&rest, ",\"author\":\"supervisor\",\"turn\":", &turn)) ||
        !skip_number(&rest, ",\"call\":", &record->call) || !skip(&rest, ",\"kind\":\""))
        return false;
    while (kind_names[record->kind] && !skip(&rest, kind_names[record->kind]))
        record->kind++;
    if (!kind_names[record->kind] || !skip(&rest, "\",\"body\":") || rest.len == 0 ||
        rest.data[rest.len - 1] != '}')
        return false;
    record->body = (struct bytes){ rest.data, rest.len - 1 };
    totals->sequence = record->sequence;
    totals->turn = MAX(turn, totals->turn);
    totals->last_call = MAX(record->call, totals->last_call);
    return true;
}

/* From the end, a rewind passes over the records since its target, earlier rewinds included. */
static void visit_live(
    struct entry *records, size_t count, void (*visit)(const struct entry *record)) {
    int64_t below = INT64_MAX, target = 0;
    for (size_t i = count; i-- > 0;) {
        struct bytes body = records[i].body;
        if (records[i].sequence >= below)
            records[i].body.data = NULL;
        else if (records[i].kind == ENTRY_AUTHORITY &&
            skip_number(&body, "{\"event\":\"rewound\",\"to\":\"", &target) && target > 0)
            below = target;
    }
    for (size_t i = 0; i < count; i++)
        if (records[i].body.data)
            visit(&records[i]);
}

struct totals records_each(int fd, const char *name, void (*visit)(const struct entry *entry)) {
    struct totals totals = { 0 };
    off_t size = lseek(fd, 0, SEEK_END), at = 0;
    if (size > FILE_LARGEST)
        fatal("%s is over the limit of 4 GiB; start a new session", name);
    char *text =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0) : NULL;
    AUTO_FREE struct entry *records = NULL;
    size_t count = 0;
    if (size < 0 || text == MAP_FAILED)
        fatal("cannot read %s: %m", name);
    for (const char *end; text && (end = memchr(text + at, '\n', (size_t)(size - at)));
         at = end - text + 1) {
        struct bytes line = { text + at, (size_t)(end - text - at) };
        if ((count & (count - 1)) == 0)
            records = xreallocarray(records, count * 2 + 1, sizeof(*records));
        if (at == 0 ? !skip(&line, HEADER_START) : !read_envelope(line, &records[count++], &totals))
            fatal("%s:%zu is damaged or from a later kigi", name, count + 1);
    }
    visit_live(records, count, visit);
    if (text)
        munmap(text, (size_t)size);
    totals.whole = at;
    return totals;
}
