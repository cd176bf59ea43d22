#include "ui/tui/text/markdown.h"

#include <ctype.h>
#include <md4c.h>
#include <sys/param.h>

#include "ui/tui/text/diff.h"
#include "ui/tui/text/glyph.h"
#include "ui/tui/text/syntax.h"
#include "ui/tui/text/table.h"

#define DEPTH_LIMIT 32
#define NARROWEST 12

/* A list, one of its items, or a quotation. */
struct container {
    int from, indent;
    char *marker;
    unsigned number; /* of a list's next item */
    bool ordered, tight;
};

struct renderer {
    struct sheet *sheet;
    int width;
    bool gap; /* the next block needs a blank row before it */
    struct row line;
    struct style style[DEPTH_LIMIT];
    struct container container[DEPTH_LIMIT];
    int styles, containers, lists; /* these count on past the limit */
    bool fills, in_code, in_table;
    struct buf code, link;
    struct table table;
};

static struct style *current_style(struct renderer *renderer) {
    return &renderer->style[MIN(renderer->styles, DEPTH_LIMIT - 1)];
}

/* INK_TEXT keeps the ink. */
static void push_style(struct renderer *renderer, enum ink ink, unsigned attributes) {
    struct style style = *current_style(renderer);
    renderer->styles++;
    *current_style(renderer) = STYLE(ink ? ink : style.ink, style.attributes | attributes);
}

static void end_line(struct renderer *renderer) {
    if (renderer->line.len > 0)
        sheet_wrap(renderer->sheet, &renderer->line, renderer->width, WRAP_WORDS);
    renderer->line.len = 0;
}

static void begin_block(struct renderer *renderer) {
    end_line(renderer);
    if (renderer->gap)
        sheet_add(renderer->sheet);
    renderer->gap = false;
}

static struct container *innermost(struct renderer *renderer) {
    return &renderer->container[MAX(MIN(renderer->containers, DEPTH_LIMIT), 1) - 1];
}

/* Takes the marker, which may be NULL. */
static struct container *open_container(struct renderer *renderer, char *marker) {
    AUTO_ROW struct row shown = { 0 };
    begin_block(renderer);
    if (++renderer->containers > DEPTH_LIMIT) {
        free(marker);
        return innermost(renderer);
    }
    row_puts(&shown, PLAIN, marker && renderer->width > NARROWEST ? marker : "");
    *innermost(renderer) = (struct container){ renderer->sheet->len, shown.len, marker };
    renderer->width -= shown.len;
    return innermost(renderer);
}

static void close_container(struct renderer *renderer, bool quotation) {
    struct container *container = innermost(renderer);
    end_line(renderer);
    if (renderer->containers-- > DEPTH_LIMIT)
        return;
    AUTO_FREE char *marker = container->marker, *blank = xasprintf("%*s", container->indent, "");
    renderer->width += container->indent;
    if (container->indent == 0)
        return;
    if (renderer->sheet->len == container->from)
        sheet_add(renderer->sheet);
    sheet_indent(renderer->sheet, container->from, quotation ? FAINT : MUTED, marker,
        quotation ? marker : blank);
}

static void open_item(struct renderer *renderer, const MD_BLOCK_LI_DETAIL *item) {
    struct container *list = innermost(renderer);
    const char *bullet = !item->is_task ? WORDS("◦", "•")[renderer->lists % 2]
        : item->task_mark == ' '        ? "☐"
                                        : "☑";
    renderer->gap &= !list->tight;
    open_container(
        renderer, list->ordered ? xasprintf("%u. ", list->number++) : xasprintf("%s ", bullet));
}

static void open_list(struct renderer *renderer, bool tight, bool ordered, unsigned first) {
    struct container *list = open_container(renderer, NULL);
    renderer->lists++;
    list->tight = tight;
    list->ordered = ordered;
    list->number = first;
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context) {
    struct renderer *renderer = context;
    const MD_BLOCK_OL_DETAIL *ordered = detail;
    unsigned level = type == MD_BLOCK_H ? ((MD_BLOCK_H_DETAIL *)detail)->level : 0;
    if (type == MD_BLOCK_UL)
        open_list(renderer, ((MD_BLOCK_UL_DETAIL *)detail)->is_tight, false, 0);
    else if (type == MD_BLOCK_OL)
        open_list(renderer, ordered->is_tight, true, ordered->start);
    else if (type == MD_BLOCK_LI)
        open_item(renderer, detail);
    else if (type == MD_BLOCK_QUOTE)
        open_container(renderer, xstrdup("▎ "));
    else
        begin_block(renderer);
    renderer->in_code = type == MD_BLOCK_CODE;
    renderer->in_table |= type == MD_BLOCK_TABLE;
    push_style(renderer,
        level == 0       ? INK_TEXT
            : level <= 2 ? INK_ACCENT
                         : INK_BLUE,
        level || type == MD_BLOCK_TH ? BOLD
            : type == MD_BLOCK_QUOTE ? ITALIC
                                     : 0);
    return 0;
}

static void add_code(struct renderer *renderer, const MD_ATTRIBUTE *fence) {
    AUTO_FREE char *name = xstrndup(fence->text ? fence->text : "", fence->size);
    struct syntax syntax = syntax_for(name);
    struct bytes rest = bytes_in(&renderer->code);
    int from = renderer->sheet->len;
    if (streq(name, "diff") || streq(name, "patch")) {
        diff_render(renderer->sheet, rest, renderer->width, &(struct diff_look){ "", "…" });
    } else {
        for (struct bytes line; bytes_next_line(&rest, &line); renderer->line.len = 0) {
            syntax_line(&syntax, &renderer->line, line);
            sheet_wrap(renderer->sheet, &renderer->line, renderer->width - 2, WRAP_ANYWHERE);
        }
        sheet_indent(renderer->sheet, from, PLAIN, "  ", "  ");
        sheet_paper(renderer->sheet, from, PAPER_PANEL);
    }
    buf_truncate(&renderer->code, 0);
    renderer->in_code = false;
}

static void add_cell(struct renderer *renderer, const MD_BLOCK_TD_DETAIL *cell, bool heading) {
    struct table *table = &renderer->table;
    if (heading && table->columns < TABLE_COLUMNS)
        table->alignment[table->columns++] = cell->align == MD_ALIGN_RIGHT ? ALIGN_RIGHT
            : cell->align == MD_ALIGN_CENTER                               ? ALIGN_CENTRE
                                                                           : ALIGN_LEFT;
    row_append(sheet_add(&table->cells), &renderer->line);
    renderer->line.len = 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context) {
    struct renderer *renderer = context;
    renderer->styles--;
    switch (type) {
    case MD_BLOCK_UL:
    case MD_BLOCK_OL:
        close_container(renderer, false);
        renderer->gap |= --renderer->lists == 0;
        return 0;
    case MD_BLOCK_LI:
    case MD_BLOCK_QUOTE:
        close_container(renderer, type == MD_BLOCK_QUOTE);
        return 0;
    case MD_BLOCK_TH:
    case MD_BLOCK_TD:
        add_cell(renderer, detail, type == MD_BLOCK_TH);
        return 0;
    case MD_BLOCK_TABLE:
        table_render(renderer->sheet, &renderer->table, renderer->width);
        sheet_free(&renderer->table.cells);
        renderer->table.columns = 0;
        renderer->in_table = false;
        break;
    case MD_BLOCK_CODE:
        add_code(renderer, &((MD_BLOCK_CODE_DETAIL *)detail)->lang);
        break;
    case MD_BLOCK_HR:
        row_repeat(sheet_add(renderer->sheet), FAINT, "─", renderer->width);
        break;
    default:
        end_line(renderer);
    }
    renderer->gap = !renderer->in_table;
    return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context) {
    static const struct style styles[MD_SPAN_U + 1] = {
        [MD_SPAN_EM] = { INK_TEXT, ITALIC },
        [MD_SPAN_STRONG] = { INK_TEXT, BOLD },
        [MD_SPAN_A] = { INK_BLUE, UNDERLINE },
        [MD_SPAN_IMG] = { INK_BLUE, UNDERLINE },
        [MD_SPAN_CODE] = { INK_CYAN },
        [MD_SPAN_DEL] = { INK_MUTED, STRIKE },
    };
    struct renderer *renderer = context;
    if (type == MD_SPAN_A || type == MD_SPAN_IMG)
        buf_truncate(&renderer->link, 0);
    push_style(renderer, styles[type].ink, styles[type].attributes);
    return 0;
}

/* A link always shows where it leads. */
static int leave_span(MD_SPANTYPE type, void *detail, void *context) {
    struct renderer *renderer = context;
    renderer->styles--;
    if (type != MD_SPAN_A && type != MD_SPAN_IMG)
        return 0;
    const MD_ATTRIBUTE *target = type == MD_SPAN_A ? &((MD_SPAN_A_DETAIL *)detail)->href
                                                   : &((MD_SPAN_IMG_DETAIL *)detail)->src;
    AUTO_FREE char *address = xstrndup(target->text ? target->text : "", target->size);
    if (*address && !streq(address, buf_text(&renderer->link)))
        row_printf(&renderer->line, MUTED, " (%s)", address);
    return 0;
}

static void decode_entity(struct buf *out, const char *text, size_t len) {
    static const char *const named[][2] = { { "&amp;", "&" }, { "&lt;", "<" }, { "&gt;", ">" },
        { "&quot;", "\"" }, { "&apos;", "'" }, { "&nbsp;", " " }, { "&mdash;", "—" },
        { "&ndash;", "–" }, { "&rarr;", "→" }, { "&times;", "×" }, { "&copy;", "©" } };
    bool hexadecimal = tolower((unsigned char)text[2]) == 'x';
    long code = text[1] == '#' ? strtol(text + 2 + hexadecimal, NULL, hexadecimal ? 16 : 10) : 0;
    if (code > 0 && code <= 0x10ffff)
        glyph_write(out, (uint32_t)code);
    for (size_t i = 0; i < NITEMS(named); i++)
        if (strncmp(named[i][0], text, len) == 0)
            buf_puts(out, named[i][1]);
    if (out->len == 0)
        buf_add(out, text, len);
}

static int add_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE len, void *context) {
    struct renderer *renderer = context;
    AUTO_BUF struct buf entity = { 0 };
    if (type == MD_TEXT_ENTITY)
        decode_entity(&entity, text, len);
    if (renderer->in_code) {
        buf_add(&renderer->code, text, len);
    } else if (type == MD_TEXT_SOFTBR && renderer->fills) {
        row_puts(&renderer->line, *current_style(renderer), " ");
    } else if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
        end_line(renderer);
    } else {
        buf_add(&renderer->link, text, len);
        row_add(&renderer->line, *current_style(renderer), entity.len ? entity.data : text,
            entity.len ? entity.len : len);
    }
    return 0;
}

static size_t run_of(struct bytes line, size_t at, const char *bytes) {
    size_t len = 0;
    while (at + len < line.len && line.data[at + len] && strchr(bytes, line.data[at + len]))
        len++;
    return len;
}

struct fence {
    char mark[2];
    size_t len; /* 0 outside a block of code */
};

static void follow_fence(struct fence *fence, struct bytes line) {
    size_t indent = run_of(line, 0, " \t"), marks = run_of(line, indent, fence->mark);
    if (fence->len > 0) {
        if (marks >= fence->len && indent + marks + run_of(line, indent + marks, " \r") == line.len)
            fence->len = 0;
    } else if (MAX(run_of(line, indent, "`"), run_of(line, indent, "~")) >= 3) {
        *fence->mark = line.data[indent];
        fence->len = run_of(line, indent, fence->mark);
    }
}

static bool is_table_rule(struct bytes line) {
    return run_of(line, 0, " \r|:-") == line.len && run_of(line, 0, " ") < 4 &&
        memchr(line.data, '|', line.len) && memchr(line.data, '-', line.len);
}

/* Unlike GitHub, md4c wants a blank line before a table and three dashes under each heading. */
static void loosen_tables(struct buf *out, struct bytes rest) {
    struct fence fence = { 0 };
    bool in_table = false, under_heading = false;
    for (struct bytes line, next; bytes_next_line(&rest, &line);) {
        struct bytes ahead = rest;
        follow_fence(&fence, line);
        bool rule = under_heading;
        in_table &= run_of(line, 0, " \r") < line.len;
        under_heading = !fence.len && !in_table && memchr(line.data, '|', line.len) &&
            bytes_next_line(&ahead, &next) && is_table_rule(next);
        in_table |= under_heading;
        buf_puts(out, under_heading ? "\n" : "");
        for (size_t i = 0; rule && i < line.len; i++)
            buf_add(out, line.data[i] == '-' ? "---" : line.data + i, line.data[i] == '-' ? 3 : 1);
        buf_add(out, line.data, rule ? 0 : line.len);
        buf_putc(out, '\n');
    }
}

static void render(struct renderer renderer, struct bytes text) {
    static const MD_PARSER parser = { 0,
        MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS | MD_FLAG_NOHTML, enter_block,
        leave_block, enter_span, leave_span, add_text };
    AUTO_BUF struct buf source = { 0 };
    loosen_tables(&source, text);
    md_parse(buf_text(&source), (MD_SIZE)source.len, &parser, &renderer);
    row_free(&renderer.line);
    buf_free(&renderer.code);
    buf_free(&renderer.link);
}

void markdown_render(struct sheet *sheet, struct bytes text, int width, struct style base) {
    render((struct renderer){ sheet, width, .style = { base } }, text);
}

void markdown_render_page(struct sheet *sheet, struct bytes text, int width) {
    render((struct renderer){ sheet, width, .fills = true }, text);
}

size_t markdown_settled(struct bytes text) {
    struct bytes rest = text;
    struct fence fence = { 0 };
    size_t settled = 0;
    bool after_blank = false;
    for (struct bytes line;
         bytes_next_line(&rest, &line) && line.data + line.len < text.data + text.len;) {
        size_t indent = run_of(line, 0, " \t\r"), digits = run_of(line, 0, "0123456789");
        bool item = digits ? run_of(line, digits, ".)") : run_of(line, 0, "-*+") == 1;
        if (after_blank && !fence.len && indent == 0 && line.len > 0 && !item)
            settled = (size_t)(line.data - text.data);
        after_blank = indent == line.len;
        follow_fence(&fence, line);
    }
    return settled;
}
