#include "ui/tui/group.h"

#include "ui/tui/app.h"
#include "ui/tui/settings.h"

/* Bounds the work of each change. */
#define CHAIN_LIMIT 50

static const struct verb {
    const char *title, *done, *one, *several;
} verbs[] = {
    { "Read ", "Read", "file", "files" },
    { "Search for ", "Searched for", "pattern", "patterns" },
    { "List ", "Listed", "directory", "directories" },
};

/* NULL unless the entry may share a row. Minimal mode has printed the earlier rows already. */
static const struct verb *verb_of(const struct entry *entry) {
    if (entry == NULL || entry->state != STATE_DONE || entry->fold != FOLD_USUAL ||
        !entry->subject || !entry->title || app.minimal || !setting_flag("ui.group_tool_verbs"))
        return NULL;
    for (const struct verb *verb = verbs; verb < verbs + NITEMS(verbs); verb++)
        if (has_prefix(entry->title, verb->title))
            return verb;
    return NULL;
}

void group_join(struct entry *entry, struct entry *before) {
    int length = 1;
    for (const struct entry *link = before->before; link; link = link->before)
        length++;
    if (length < CHAIN_LIMIT) {
        entry->before = before;
        before->after = entry;
    }
}

bool group_hides(const struct entry *entry) {
    return verb_of(entry->before) && verb_of(entry);
}

static bool leads(const struct entry *entry) {
    return entry->after && group_hides(entry->after);
}

bool group_summarise(const struct entry *entry, struct row *row) {
    int counts[NITEMS(verbs)] = { 0 };
    if (!leads(entry))
        return false;
    for (const struct verb *verb; (verb = verb_of(entry)); entry = entry->after)
        counts[verb - verbs]++;
    for (size_t i = 0; i < NITEMS(verbs); i++) {
        if (counts[i] == 0)
            continue;
        row_puts(row, FAINT, row->len ? " · " : "");
        row_puts(row, STYLE(INK_TEXT, BOLD), verbs[i].done);
        row_printf(
            row, PLAIN, " %d %s", counts[i], counts[i] > 1 ? verbs[i].several : verbs[i].one);
    }
    return true;
}

void group_touch(struct entry *entry) {
    while (entry->before)
        entry = entry->before;
    for (; entry; entry = entry->after)
        entry_touch(entry);
}

bool group_split(struct entry *entry) {
    while (entry->before && group_hides(entry))
        entry = entry->before;
    if (!leads(entry))
        return false;
    for (struct entry *member = entry; verb_of(member); member = member->after)
        member->fold = FOLD_CLOSED;
    group_touch(entry);
    return true;
}
