#include "ui/tui/entry.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/group.h"
#include "ui/tui/settings.h"
#include "ui/tui/text/diff.h"
#include "ui/tui/text/markdown.h"
#include "ui/tui/text/syntax.h"
#include "ui/tui/welcome.h"

#define BLOCKS "pager.scrollback.blocks."
#define INDENT 2
#define PROMPT_ROWS 12
#define COMMAND_ROWS 4
#define DIFF_ROWS 24
#define THOUGHT_TAIL 2000

struct drawing {
    const struct entry *entry;
    enum fold fold;
    struct sheet *sheet;
    int from, width; /* its first row, and the columns after the indent */
};

static void indent(const struct drawing *drawing, struct style style, const char *mark) {
    sheet_indent(drawing->sheet, drawing->from, style, mark, "  ");
}

static void add_fold_mark(struct row *row, int width) {
    if (app.minimal || !setting_flag("pager.scrollback.display.expandable_indicator"))
        return;
    row_clip(row, width - 2);
    row_printf(
        row, MUTED, " %s", setting_text("pager.scrollback.display.expandable_indicator_char"));
}

static void add_omission(struct sheet *sheet, size_t lines) {
    if (lines > 0)
        row_printf(sheet_add(sheet), MUTED, "… %zu more line%s", lines, lines == 1 ? "" : "s");
}

static void limit_rows(const struct drawing *drawing, int usual) {
    int limit = drawing->fold == FOLD_CLOSED ? 1 : usual,
        extra = drawing->sheet->len - drawing->from - limit;
    if (drawing->fold == FOLD_OPEN || extra <= (drawing->fold == FOLD_USUAL))
        return;
    sheet_truncate(drawing->sheet, drawing->from + limit);
    if (drawing->fold == FOLD_CLOSED)
        add_fold_mark(&drawing->sheet->row[drawing->from], drawing->width);
    else
        add_omission(drawing->sheet, (size_t)extra);
}

static void draw_welcome(const struct drawing *drawing) {
    welcome_draw(drawing->sheet, drawing->width + INDENT);
}

static void draw_prompt(const struct drawing *drawing) {
    sheet_text(drawing->sheet, STYLE(INK_TEXT, app.minimal ? BOLD : 0),
        bytes_in(&drawing->entry->text), drawing->width, WRAP_WORDS);
    limit_rows(drawing, PROMPT_ROWS);
    PAIRS_EACH (kind, name, &drawing->entry->facts) {
        struct row *row = sheet_add(drawing->sheet);
        row_printf(row, MUTED, "+ %s", name);
        row_clip(row, drawing->width);
    }
    indent(
        drawing, STYLE(INK_ACCENT, BOLD), setting_flag(BLOCKS "prompt.show_prefix") ? "❯ " : "  ");
    if (!setting_is(BLOCKS "prompt.bg", "none"))
        sheet_paper(drawing->sheet, drawing->from, PAPER_PANEL);
}

static void draw_markdown(const struct drawing *drawing) {
    struct bytes text = bytes_in(&drawing->entry->text);
    if (drawing->entry->raw)
        sheet_text(drawing->sheet, PLAIN, text, drawing->width, WRAP_ANYWHERE);
    else if (drawing->entry->kind == ENTRY_REPORT)
        markdown_render_page(drawing->sheet, text, drawing->width);
    else
        markdown_render(drawing->sheet, text, drawing->width, PLAIN);
    if (drawing->fold == FOLD_CLOSED)
        limit_rows(drawing, 1);
    indent(drawing, PLAIN, "  ");
}

static void draw_thought(const struct drawing *drawing) {
    if (!setting_flag("ui.show_thinking_blocks"))
        return;
    struct bytes text = bytes_in(&drawing->entry->text);
    struct style style = STYLE(INK_MUTED, ITALIC);
    bool running = drawing->entry->state == STATE_RUNNING, open = drawing->fold == FOLD_OPEN;
    bool tail = running && drawing->fold == FOLD_USUAL;
    size_t len = open ? text.len : MIN(text.len, THOUGHT_TAIL);
    AUTO_SHEET struct sheet body = { 0 };
    markdown_render(&body, (struct bytes){ text.data + (tail ? text.len - len : 0), len },
        open || tail ? MIN(drawing->width, setting_number("ui.max_thoughts_width")) : THOUGHT_TAIL,
        style);

    struct row *header = sheet_add(drawing->sheet);
    row_puts(header, MUTED, running ? "Thinking" : "Thought");
    if (open || tail) {
        sheet_copy(drawing->sheet, &body,
            open ? 0 : body.len - setting_number(BLOCKS "thinking.truncated_lines"), body.len);
    } else if (body.len > 0) {
        row_puts(header, FAINT, " · ");
        row_copy(header, &body.row[0], 0, drawing->width);
        row_clip(header, MIN(drawing->width, setting_number("ui.max_thoughts_width")));
        add_fold_mark(header, drawing->width);
    }
    indent(drawing, MUTED, "◇ ");
}

static void indent_call(const struct drawing *drawing) {
    static const enum ink inks[] = { INK_GREEN, INK_MUTED, INK_ACCENT, INK_RED, INK_YELLOW,
        INK_YELLOW };
    int bullet = word_index(
        WORDS("none", "dot", "small-circle", "circle", "small-triangle", "triangle", "diamond"),
        setting_text(BLOCKS "tool.bullet"));
    indent(drawing, STYLE(inks[drawing->entry->state]),
        WORDS("  ", "· ", "• ", "● ", "▸ ", "▶ ", "◆ ")[bullet]);
}

/* In words, because a colour alone says nothing on some terminals and to some eyes. */
static void add_outcome(const struct drawing *drawing, struct row *row) {
    enum entry_state state = drawing->entry->state;
    AUTO_ROW struct row outcome = { 0 };
    if (state >= STATE_FAILED)
        row_puts(&outcome, STYLE(state == STATE_FAILED ? INK_RED : INK_YELLOW),
            WORDS(" · failed", " · refused", " · cancelled")[state - STATE_FAILED]);
    row_clip(row, drawing->width - outcome.len);
    row_append(row, &outcome);
}

/* Drops colour sequences, and what a carriage return would have overwritten. */
static void add_output_line(struct sheet *sheet, struct bytes line, int width, enum wrap wrap) {
    AUTO_BUF struct buf clean = { 0 };
    while (line.len > 0 && line.data[line.len - 1] == '\r')
        line.len--;
    const char *restart = memrchr(line.data, '\r', line.len), *end = line.data + line.len;
    for (const char *at = restart ? restart + 1 : line.data;
         at < end && (wrap != WRAP_CLIP || clean.len < (size_t)width * 8); at++) {
        size_t len = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;:") : 0;
        if (len && (at[len] == 'm' || at[len] == 'K'))
            at += len;
        else
            buf_putc(&clean, *at);
    }
    buf_putc(&clean, '\n');
    sheet_text(sheet, MUTED, bytes_in(&clean), width, wrap);
}

/* Without the blank end and, if asked, the notes for the model that were also shown as notices. */
static struct bytes trimmed(struct bytes text, bool without_notes) {
    for (;;) {
        while (text.len > 0 && text.data[text.len - 1] == '\n')
            text.len--;
        const char *last = memrchr(text.data, '\n', text.len);
        if (!without_notes || !last || !has_prefix(last, "\n[kigi: the sandbox blocked "))
            return text;
        text.len = (size_t)(last - text.data);
    }
}

static void add_output(const struct drawing *drawing, size_t first, size_t last) {
    bool open = drawing->fold == FOLD_OPEN;
    struct bytes rest = trimmed(bytes_in(&drawing->entry->text), !open && drawing->entry->time),
                 line;
    size_t count = bytes_count_lines(rest),
           hidden = !open && count > first + last + 1 ? count - first - last : 0;
    int from = drawing->sheet->len;
    for (size_t number = 0; bytes_next_line(&rest, &line); number++) {
        if (number == first)
            add_omission(drawing->sheet, hidden);
        /* kigi's own remarks are in brackets, and are worth reading whole. */
        bool whole = open || ((*line.data == '[' || count == 1) && line.len < 400);
        if (number < first || number >= first + hidden)
            add_output_line(drawing->sheet, line, drawing->width - 2,
                open        ? WRAP_ANYWHERE
                    : whole ? WRAP_WORDS
                            : WRAP_CLIP);
    }
    sheet_indent(drawing->sheet, from, FAINT, "│ ", "│ ");
}

static void draw_command(const struct drawing *drawing) {
    const struct entry *entry = drawing->entry;
    struct syntax syntax = syntax_for("sh");
    struct bytes rest = bytes_of(entry->subject);
    const char *label = !entry->call                         ? "! "
        : setting_is(BLOCKS "execute.header_style", "shell") ? "$ "
                                                             : "Run ";
    AUTO_FREE char *blank = xasprintf("%*s", (int)strlen(label), "");
    for (struct bytes line; bytes_next_line(&rest, &line);) {
        AUTO_ROW struct row row = { 0 };
        syntax_line(&syntax, &row, line);
        sheet_wrap(drawing->sheet, &row, drawing->width - (int)strlen(label), WRAP_WORDS);
    }
    if (drawing->sheet->len == drawing->from)
        sheet_add(drawing->sheet);
    if (drawing->fold == FOLD_CLOSED)
        sheet_truncate(drawing->sheet, drawing->from + 1);
    limit_rows(drawing, COMMAND_ROWS);
    sheet_indent(drawing->sheet, drawing->from, STYLE(INK_TEXT, BOLD), label, blank);
    struct row *last = &drawing->sheet->row[drawing->sheet->len - 1];
    if (entry->title)
        row_printf(last, MUTED, " · %s", entry->title);
    add_outcome(drawing, last);
    if (drawing->fold == FOLD_CLOSED)
        add_fold_mark(last, drawing->width);
    else
        add_output(drawing, (size_t)setting_number(BLOCKS "execute.first_lines"),
            (size_t)setting_number(BLOCKS "execute.last_lines"));
    indent_call(drawing);
}

/* The verb, then what it acts on. */
static struct row *add_title(const struct drawing *drawing) {
    const struct entry *entry = drawing->entry;
    struct row *row = sheet_add(drawing->sheet);
    size_t verb = strcspn(entry->title, " ");
    AUTO_FREE char *rest = app_short_path(entry->title + verb + !!entry->title[verb]);
    row_add(row, STYLE(INK_TEXT, BOLD), entry->title, verb);
    row_printf(row, STYLE(entry->subject ? INK_BLUE : INK_TEXT), " %s", rest);
    add_outcome(drawing, row);
    return row;
}

/* The rest of an edit's result only repeats its diff. */
static void add_diagnostics(const struct drawing *drawing) {
    const char *found = strstr(buf_text(&drawing->entry->text), "\n\nNew diagnostics from ");
    if (found)
        sheet_text(drawing->sheet, STYLE(INK_YELLOW),
            (struct bytes){ found + 2, strlen(found + 2) }, drawing->width, WRAP_WORDS);
}

static void draw_edit(const struct drawing *drawing) {
    const struct entry *entry = drawing->entry;
    const char *expanded = setting_text(BLOCKS "edit.expanded_by_default");
    bool folded = *expanded ? streq(expanded, "false") : setting_flag("ui.collapsed_edit_blocks");
    struct row *header = add_title(drawing);
    size_t added = 0, removed = 0;
    diff_count(bytes_in(&entry->diff), &added, &removed);
    if (entry->state == STATE_DONE && setting_flag(BLOCKS "edit.line_summary")) {
        row_clip(header, drawing->width - 14);
        row_printf(header, STYLE(INK_GREEN), " +%zu", added);
        row_printf(header, STYLE(INK_RED), " -%zu", removed);
    }
    struct diff_look look = { entry->subject ? entry->subject : "",
        setting_text(BLOCKS "edit.hunk_separator"), setting_flag(BLOCKS "edit.dual_line_numbers"),
        drawing->fold == FOLD_OPEN ? 0 : DIFF_ROWS };
    if (drawing->fold == FOLD_CLOSED ||
        (drawing->fold == FOLD_USUAL && folded && entry->state == STATE_DONE))
        add_fold_mark(header, drawing->width);
    else if (entry->state >= STATE_FAILED)
        add_output(drawing, 2, 0);
    else if (entry->state != STATE_WAITING)
        add_omission(drawing->sheet,
            diff_render(drawing->sheet, bytes_in(&entry->diff), drawing->width, &look));
    if (drawing->fold != FOLD_CLOSED)
        add_diagnostics(drawing);
    indent_call(drawing);
}

static void draw_call(const struct drawing *drawing) {
    const struct entry *entry = drawing->entry;
    struct row *header = add_title(drawing);
    size_t lines = bytes_count_lines(bytes_in(&entry->text));
    /* What was merely looked up is long and rarely read. */
    bool quiet = entry->subject && entry->state == STATE_DONE;
    if (drawing->fold == FOLD_OPEN || (drawing->fold == FOLD_USUAL && !quiet)) {
        bool running = entry->state == STATE_RUNNING; /* a subagent, whose last steps matter */
        add_output(drawing, running ? 0 : 3, running ? 3 : 0);
    } else if (lines > 0) {
        row_clip(header, drawing->width - 16);
        row_printf(header, MUTED, " · %zu line%s", lines, lines == 1 ? "" : "s");
        add_fold_mark(header, drawing->width);
    }
    indent_call(drawing);
}

void entry_render_plan(const struct strv *plan, struct sheet *sheet, int width, enum wrap wrap) {
    PAIRS_EACH (status, item, plan) {
        bool done = streq(status, "completed"), active = streq(status, "in_progress");
        AUTO_ROW struct row line = { 0 };
        int from = sheet->len;
        row_puts(&line, done ? STYLE(INK_MUTED, STRIKE) : STYLE(INK_TEXT, active ? BOLD : 0), item);
        sheet_wrap(sheet, &line, width - 2, wrap);
        sheet_indent(sheet, from,
            STYLE(done       ? INK_GREEN
                    : active ? INK_ACCENT
                             : INK_MUTED),
            done         ? "✓ "
                : active ? "▸ "
                         : "○ ",
            "  ");
    }
}

static void draw_plan(const struct drawing *drawing) {
    row_puts(sheet_add(drawing->sheet), STYLE(INK_TEXT, BOLD), "To do");
    entry_render_plan(&drawing->entry->facts, drawing->sheet, drawing->width, WRAP_WORDS);
    limit_rows(drawing, PROMPT_ROWS);
    indent_call(drawing);
}

static void draw_notice(const struct drawing *drawing) {
    static const enum ink inks[] = { INK_MUTED, INK_YELLOW, INK_RED };
    enum notice_level level = drawing->entry->level;
    sheet_text(drawing->sheet, STYLE(inks[level]), bytes_in(&drawing->entry->text), drawing->width,
        WRAP_WORDS);
    limit_rows(drawing, 2 * DIFF_ROWS);
    indent(drawing, STYLE(inks[level], BOLD), WORDS("· ", "! ", "✗ ")[level]);
}

/* Names one thing and counts several. With a limit of 0, it counts a single one too. */
static void add_tally(
    struct row *row, const struct strv *facts, const char *const *words, int limit, enum ink ink) {
    size_t count = streq(words[0], "edited") ? (size_t)pairs_num(facts, "unlisted", 0) : 0;
    PAIRS_EACH (kind, what, facts)
        count += streq(kind, words[0]);
    AUTO_FREE char *first = app_short_path(pairs_text(facts, words[0]));
    /* A reason in brackets has had its own notice. */
    if (streq(words[0], "blocked") && strstr(first, " ("))
        *strstr(first, " (") = '\0';
    row_puts(row, FAINT, " · ");
    if (count == 0)
        row_puts(row, MUTED, words[2]);
    else if (count == 1 && (int)strlen(first) <= limit)
        row_printf(row, STYLE(ink), "%s %s", words[0], first);
    else
        row_printf(row, STYLE(ink), "%s %zu%s%s", words[0], count, words[1],
            count > 1 && *words[1] ? "s" : "");
}

static void draw_receipt(const struct drawing *drawing) {
    const struct entry *entry = drawing->entry;
    struct row *row = sheet_add(drawing->sheet);
    for (int limit = 48; limit >= 0 && (row->len == 0 || row->len > drawing->width); limit -= 8) {
        row->len = 0;
        row_puts(row, MUTED, entry->title);
        /* Without a checkpoint, nobody knows what a command has changed. */
        add_tally(row, &entry->facts,
            WORDS("edited", " file",
                pairs_get(&entry->facts, "unchecked") ? "no direct edits" : "no edits"),
            limit, INK_TEXT);
        add_tally(row, &entry->facts, WORDS("contacted", " host", "no hosts"), limit, INK_TEXT);
        add_tally(
            row, &entry->facts, WORDS("blocked", " thing", "nothing blocked"), limit, INK_YELLOW);
    }
    row_clip(row, drawing->width);
    if (drawing->fold == FOLD_OPEN)
        sheet_text(drawing->sheet, MUTED, bytes_in(&entry->text), drawing->width, WRAP_ANYWHERE);
    bool done = entry->state == STATE_DONE;
    indent(drawing,
        STYLE(done                             ? INK_GREEN
                : entry->state == STATE_FAILED ? INK_RED
                                               : INK_YELLOW),
        done ? "✓ " : "■ ");
}

static void (*const painters[])(const struct drawing *drawing) = {
    [ENTRY_WELCOME] = draw_welcome,
    [ENTRY_PROMPT] = draw_prompt,
    [ENTRY_ANSWER] = draw_markdown,
    [ENTRY_THOUGHT] = draw_thought,
    [ENTRY_COMMAND] = draw_command,
    [ENTRY_EDIT] = draw_edit,
    [ENTRY_CALL] = draw_call,
    [ENTRY_PLAN] = draw_plan,
    [ENTRY_NOTICE] = draw_notice,
    [ENTRY_RECEIPT] = draw_receipt,
    [ENTRY_REPORT] = draw_markdown,
};

void entry_render(const struct entry *entry, enum fold fold, struct sheet *sheet, int width) {
    painters[entry->kind](&(struct drawing){ entry, fold, sheet, sheet->len, width - INDENT });
}

/* Returns false if the entry has rows of its own. */
static bool add_group(struct entry *entry, int width) {
    AUTO_ROW struct row summary = { 0 };
    if (group_hides(entry))
        return true;
    if (!group_summarise(entry, &summary))
        return false;
    struct drawing drawing = { entry, entry->fold, &entry->rows, entry->rows.len, width - INDENT };
    row_clip(&summary, drawing.width);
    add_fold_mark(&summary, drawing.width);
    row_append(sheet_add(drawing.sheet), &summary);
    indent_call(&drawing);
    return true;
}

/* The blank row before an entry, which is where its time goes. */
static void add_gap(struct entry *entry, int width) {
    AUTO_ROW struct row stamp = { 0 };
    struct tm local;
    bool spoken = entry->kind == ENTRY_PROMPT || entry->kind == ENTRY_ANSWER;
    if (spoken && entry->time && setting_flag("ui.show_timestamps") &&
        localtime_r(&entry->time, &local))
        row_printf(&stamp, MUTED, "%02d:%02d", local.tm_hour, local.tm_min);
    if (stamp.len > 0 ||
        (!entry->attached && (entry->kind == ENTRY_PROMPT || !setting_flag("ui.compact_mode"))))
        row_justify(sheet_add(&entry->rows), &stamp, width);
}

static void add_blocks(struct entry *entry, size_t len, int width) {
    struct sheet *rows = &entry->rows;
    if (len > 0 && entry->settled_text > 0)
        sheet_add(rows);
    int from = rows->len;
    markdown_render(rows, (struct bytes){ buf_text(&entry->text) + entry->settled_text, len },
        width - INDENT, PLAIN);
    sheet_indent(rows, from, PLAIN, "  ", "  ");
}

/* A streaming answer costs what has been added to it, however long it is. */
static void grow_answer(struct entry *entry, int width) {
    struct bytes rest = { buf_text(&entry->text) + entry->settled_text,
        entry->text.len - entry->settled_text };
    size_t settled = entry->state == STATE_RUNNING ? markdown_settled(rest) : 0;
    if (settled > 0) {
        add_blocks(entry, settled, width);
        entry->settled_text += settled;
        entry->settled_rows = entry->rows.len;
    }
    add_blocks(entry, rest.len - settled, width);
}

const struct sheet *entry_rows(struct entry *entry, int width) {
    if (entry->width == width)
        return &entry->rows;
    if (entry->settled_width != width)
        entry_forget(entry);
    entry->width = entry->settled_width = width;
    sheet_truncate(&entry->rows, entry->settled_rows);
    if (entry->settled_rows == 0)
        add_gap(entry, width);
    int from = entry->rows.len;
    if (entry->kind == ENTRY_ANSWER && !entry->raw && entry->fold != FOLD_CLOSED)
        grow_answer(entry, width);
    else if (!add_group(entry, width))
        entry_render(entry, entry->fold, &entry->rows, width);
    if (entry->rows.len == from)
        sheet_truncate(&entry->rows, entry->settled_rows);
    return &entry->rows;
}

void entry_touch(struct entry *entry) {
    entry->width = 0;
}

void entry_forget(struct entry *entry) {
    sheet_free(&entry->rows);
    entry->width = entry->settled_width = entry->settled_rows = 0;
    entry->settled_text = 0;
}

bool entry_is_finished(const struct entry *entry) {
    return entry->state != STATE_WAITING && entry->state != STATE_RUNNING;
}

const char *entry_content(const struct entry *entry) {
    return buf_text(
        entry->diff.len > 0 && entry->state == STATE_DONE ? &entry->diff : &entry->text);
}

void entry_free(struct entry *entry) {
    entry_forget(entry);
    free(entry->title);
    free(entry->subject);
    buf_free(&entry->text);
    buf_free(&entry->diff);
    strv_free(&entry->facts);
    free(entry);
}
