/* What the person could lose comes first, and a directory that comes or goes whole is one line. */
#include "worker/checkpoint/preview.h"

#define SECTION_LINES 40

struct section {
    const char *heading;
    struct buf text;
    size_t lines;
};

static int compare_path(const void *path, const void *item) {
    return strcmp(path, *(char *const *)item);
}

static const char *verb_for(const struct change *change) {
    return change->to.kind == KIND_ABSENT  ? "delete"
        : change->from.kind == KIND_ABSENT ? "recreate"
                                           : "revert";
}

static void add_line(
    struct section *section, const struct change *change, const char *verb, const char *remark) {
    enum kind kind = change->to.kind == KIND_ABSENT ? change->from.kind : change->to.kind;
    if (section->lines++ >= SECTION_LINES)
        return;
    buf_printf(&section->text, "  %-9s", verb);
    change_add_path(&section->text, "", change->path);
    buf_puts(&section->text, kind == KIND_DIRECTORY ? "/" : "");
    buf_printf(&section->text, remark ? " (%s)\n" : "\n", remark);
}

static size_t count_edits(const struct change *first, size_t len) {
    size_t count = 0;
    for (size_t i = 0; i < len; i++)
        count += !change_excuse(&first[i]) && change_is_edit(&first[i]);
    return count;
}

static void print_section(struct buf *out, struct section *section) {
    if (section->lines > 0)
        buf_printf(out, "\n%s\n%s", section->heading, section->text.data);
    if (section->lines > SECTION_LINES)
        buf_printf(out, "  and %zu more\n", section->lines - SECTION_LINES);
    buf_free(&section->text);
}

void preview_changes(struct buf *out, const struct changes *changes, const struct strv *outside) {
    struct section own = { "Changed outside this session's turns, perhaps by you:" },
                   turns = { "Files:" }, left = { "Left as they are, for want of a copy:" };
    size_t summarised = 0; /* the changes before this one are in a directory's line */
    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &changes->change[i];
        size_t within = change_is_edit(change) || change_is_passage(change) || i < summarised
            ? 0
            : count_edits(change + 1, change->below);
        if (change_excuse(change)) {
            add_line(&left, change, change->from.kind ? "keep" : "gone", change_excuse(change));
        } else if (within > 1) {
            AUTO_FREE char *remark = xasprintf("%zu files", within);
            add_line(&turns, change, verb_for(change), remark);
            summarised = i + 1 + change->below;
        } else if (!change_is_edit(change)) {
            continue;
        } else if (bsearch(change->path, strv_items(outside), outside->len, sizeof(char *),
                       compare_path)) {
            add_line(&own, change, verb_for(change), NULL);
        } else if (i >= summarised) {
            add_line(&turns, change, verb_for(change), NULL);
        }
    }
    if (own.lines + turns.lines == 0)
        buf_puts(out, "No file changes.\n");
    print_section(out, &own);
    print_section(out, &turns);
    print_section(out, &left);
}
