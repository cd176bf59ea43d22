#include "ui/tui/complete.h"

#include <ctype.h>
#include <search.h>

#include "ui/tui/app.h"
#include "ui/tui/command.h"
#include "ui/tui/link.h"
#include "ui/tui/offered.h"
#include "ui/tui/text/menu.h"

#define FILES_PER_FRAME 2500
#define FRESH_MS 30000

enum subject { NOTHING, COMMAND, ARGUMENT, FILE_NAME };

/* The names arrive at once, and go into the menu a slice at a time. */
static struct listing {
    struct menu menu;
    struct buf names;
    size_t taken;
    void *directories;
    char *error;
    bool awaited;
    int64_t asked_at; /* or 0 */
} listings[2];

static struct {
    enum subject subject;
    struct listing *listing;
    struct menu words;
    size_t start;    /* of what an answer replaces */
    bool in_command; /* a command is being typed, whether or not any matches yet */
    bool moved;      /* the person has chosen with the arrows */
} open;

static struct menu *current_menu(void) {
    return open.subject == FILE_NAME ? &open.listing->menu : &open.words;
}

static void on_names(void *context, const struct reply *reply) {
    struct listing *listing = context;
    listing->awaited = false;
    if (reply->state == SERVICE_DONE)
        buf_add(&listing->names, reply->data.data, reply->data.len);
    else
        xreplace(&listing->error, reply->data.data);
}

static void clear(struct listing *listing) {
    menu_free(&listing->menu);
    buf_free(&listing->names);
    tdestroy(listing->directories, free);
    free(listing->error);
    memset(listing, 0, sizeof(*listing));
}

static void refresh(struct listing *listing) {
    if (listing->awaited || (listing->asked_at && monotonic_ms() - listing->asked_at < FRESH_MS))
        return;
    clear(listing);
    listing->menu.prefers_short = listing->awaited = true;
    listing->asked_at = monotonic_ms();
    link_request(WORDS("job", "files", "hidden", listing == listings ? "false" : "true"), NO_BYTES,
        on_names, listing);
}

void complete_forget_files(void) {
    for (struct listing *listing = listings; listing < listings + NITEMS(listings); listing++)
        if (!listing->awaited && (open.subject != FILE_NAME || listing != open.listing))
            clear(listing);
}

static int compare(const void *one, const void *other) {
    return strcmp(one, other);
}

static void add_directories(struct listing *listing, const char *name) {
    for (const char *slash = strrchr(name, '/'); slash;
         slash = memrchr(name, '/', (size_t)(slash - name))) {
        char *directory = xstrndup(name, (size_t)(slash - name) + 1),
             **kept = tsearch(directory, &listing->directories, compare);
        if (kept == NULL || *kept != directory) {
            free(directory);
            return;
        }
        menu_add(&listing->menu, directory, NULL, NULL, NULL);
    }
}

/* Returns whether it took any. */
static bool take_names(struct listing *listing) {
    size_t before = listing->taken;
    for (int count = 0; count < FILES_PER_FRAME && listing->taken < listing->names.len; count++) {
        const char *name = listing->names.data + listing->taken;
        add_directories(listing, name);
        menu_add(&listing->menu, name, NULL, NULL, NULL);
        listing->taken += strlen(name) + 1;
    }
    return listing->taken > before;
}

static void offer_words(enum subject subject, const char *text, size_t start, size_t cursor) {
    AUTO_FREE char *name = xstrndup(text + 1, strcspn(text + 1, " ")),
                   *query = xstrndup(text + start, cursor - start);
    menu_free(&open.words);
    if (streq(text, "/"))
        offered_refresh();
    if (subject == COMMAND)
        command_list(&open.words, false);
    else
        command_list_arguments(&open.words, name);
    menu_search(&open.words, query);
    open.subject = menu_value(&open.words) ? subject : NOTHING;
    open.in_command = subject == COMMAND;
    open.start = start;
}

void complete_update(const struct editor *editor) {
    const char *text = buf_text(&editor->text);
    size_t cursor = editor->cursor, start = cursor;
    struct listing *before = open.subject == FILE_NAME ? open.listing : NULL;
    while (start > 0 && !isspace((unsigned char)text[start - 1]))
        start--;
    open.subject = NOTHING;
    open.moved = open.in_command = false;
    if (text[start] == '@' && cursor > start && text[start + 1] != '"' &&
        !memchr(text + start, ':', cursor - start)) {
        bool hidden = text[start + 1] == '!' && cursor > start + 1;
        AUTO_FREE char *query = xstrndup(text + start + 1 + hidden, cursor - start - 1 - hidden);
        open.subject = FILE_NAME;
        open.listing = &listings[hidden];
        open.start = start + 1;
        if (open.listing != before)
            refresh(open.listing);
        menu_search(&open.listing->menu, query);
    } else if (*text == '/' && cursor == editor->text.len && cursor > 0 && !strchr(text + 1, '/')) {
        if (start == 0 || start == strcspn(text, " ") + 1)
            offer_words(start ? ARGUMENT : COMMAND, text, start ? start : 1, cursor);
    }
}

void complete_renew_commands(void) {
    AUTO_FREE char *query = open.in_command ? xstrdup(open.words.query) : NULL;
    if (query == NULL)
        return;
    menu_free(&open.words);
    command_list(&open.words, false);
    menu_search(&open.words, query);
    open.subject = menu_value(&open.words) ? COMMAND : NOTHING;
}

void complete_dismiss(void) {
    open.in_command = false;
    open.subject = NOTHING;
}

bool complete_is_open(void) {
    return open.subject != NOTHING;
}

static enum completion accept(struct editor *editor, const char *value, bool by_enter) {
    const char *typed = editor->text.data + open.start;
    bool descends =
        open.subject == FILE_NAME && has_suffix(value, "/") && !has_prefix(typed, value);
    bool quoted = open.subject == FILE_NAME && strpbrk(value, " \t\n:");
    bool submits = by_enter &&
        (open.subject == ARGUMENT || (open.subject == COMMAND && !command_needs_argument(value)));
    AUTO_FREE char *text =
        xasprintf(quoted ? "\"%s\"%s" : "%s%s", value, descends || submits ? "" : " ");
    editor_replace(editor, open.start + (descends && *typed == '!'), editor->cursor, text);
    complete_update(editor);
    return submits ? COMPLETION_SUBMITS : COMPLETION_TOOK_KEY;
}

enum completion complete_key(struct editor *editor, const struct key *key) {
    bool enter = key_is(key, "Enter");
    if (open.subject == NOTHING)
        return COMPLETION_IGNORED;
    if (key_is(key, "Esc")) {
        complete_dismiss();
        return COMPLETION_TOOK_KEY;
    }
    if (menu_key(current_menu(), key)) {
        open.moved = true;
        return COMPLETION_TOOK_KEY;
    }
    /* An argument may be a name of the person's own, which no near miss must replace. */
    if (!key_is(key, "Tab Enter") || (enter && open.subject == ARGUMENT && !open.moved))
        return COMPLETION_IGNORED;
    while (open.subject == FILE_NAME && take_names(open.listing))
        continue;
    const char *value = menu_value(current_menu());
    if (value == NULL)
        return enter ? COMPLETION_IGNORED : COMPLETION_TOOK_KEY;
    return accept(editor, value, enter);
}

void complete_select(int index) {
    if (index < current_menu()->shown.len)
        current_menu()->selected = index;
    open.moved = true;
}

void complete_draw(struct sheet *sheet, int width, int height) {
    struct menu *menu = current_menu();
    int from = sheet->len;
    if (open.subject == NOTHING)
        return;
    bool working = menu_work(menu) || (open.subject == FILE_NAME && take_names(open.listing));
    app.urgent |= working;
    menu_draw(menu, sheet, width - 4, height);
    if (sheet->len == from && open.subject == FILE_NAME)
        row_printf(sheet_add(sheet), MUTED, "  %s",
            open.listing->error                    ? open.listing->error
                : open.listing->awaited || working ? "Looking…"
                : open.listing == listings
                ? "No file matches; @! also searches hidden and ignored ones"
                : "No file matches");
    for (int i = from; i < sheet->len; i++)
        row_paint(&sheet->row[i], 0, width - 4);
    sheet_indent(sheet, from, PLAIN, "  ", "  ");
}
