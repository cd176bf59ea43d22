/* It renders as libxml2 parses, so there is no tree, and no limit on nesting. */
#include "worker/web/html.h"

#include <libxml/HTMLparser.h>
#include <sys/param.h>
#include <time.h>

#include "worker/web/address.h"

/* Links are written out in full, so the text may outgrow the page. */
#define TEXT_LIMIT (32U << 20)
#define LIST_DEPTH 8
/* libxml2 takes quadratic time over some markup. */
#define CPU_SECONDS 5

enum role { PLAIN, UNSEEN, TITLE, MAIN, BASE, LIST, ITEM, PRE, CODE, LINK, IMAGE, CELL, BREAK };

static const struct element {
    const char *name;
    enum role role;
    int breaks; /* the line ends before and after it */
    const char *mark;
} elements[] = {
    { "a", LINK },
    { "p", PLAIN, 2 },
    { "div", PLAIN, 1 },
    { "li", ITEM, 1 },
    { "code", CODE },
    { "td", CELL },
    { "th", CELL },
    { "tr", PLAIN, 1 },
    { "table", PLAIN, 2 },
    { "br", BREAK },
    { "ul", LIST, 1 },
    { "ol", LIST, 1 },
    { "pre", PRE, 2 },
    { "img", IMAGE },
    { "h1", PLAIN, 2, "# " },
    { "h2", PLAIN, 2, "## " },
    { "h3", PLAIN, 2, "### " },
    { "h4", PLAIN, 2, "#### " },
    { "h5", PLAIN, 2, "##### " },
    { "h6", PLAIN, 2, "###### " },
    { "blockquote", PLAIN, 2, "> " },
    { "hr", PLAIN, 2 },
    { "dl", PLAIN, 2 },
    { "dt", PLAIN, 1 },
    { "dd", PLAIN, 1, "  " },
    { "section", PLAIN, 2 },
    { "article", PLAIN, 2 },
    { "header", PLAIN, 1 },
    { "footer", PLAIN, 1 },
    { "aside", PLAIN, 2 },
    { "figure", PLAIN, 2 },
    { "figcaption", PLAIN, 1 },
    { "caption", PLAIN, 1 },
    { "summary", PLAIN, 1 },
    { "details", PLAIN, 1 },
    { "form", PLAIN, 1 },
    { "address", PLAIN, 1 },
    { "main", MAIN, 2 },
    { "title", TITLE },
    { "base", BASE },
    { "script", UNSEEN },
    { "style", UNSEEN },
    { "template", UNSEEN },
    { "svg", UNSEEN },
    { "nav", UNSEEN },
    { "iframe", UNSEEN },
    { "select", UNSEEN },
    { 0 },
};

struct page {
    struct bytes unread;
    struct buf text, title, mark; /* the mark waits for the next word */
    char *base, *link;
    size_t main_from, main_to;
    int breaks; /* owed before the next word */
    bool space, in_title, in_row;
    int unseen, pre, cells, lists;
    long number[LIST_DEPTH]; /* of each open list's next item, or -1 for bullets */
};

static struct page *page_of(void *parser) {
    return ((htmlParserCtxtPtr)parser)->_private;
}

static const struct element *find_element(const xmlChar *name) {
    const struct element *element = elements;
    while (element->name && !streq(element->name, (const char *)name))
        element++;
    return element;
}

/* One without a value gives "". */
static const char *attribute(const xmlChar **attributes, const char *name) {
    for (; attributes && attributes[0]; attributes += 2)
        if (streq((const char *)attributes[0], name))
            return attributes[1] ? (const char *)attributes[1] : "";
    return NULL;
}

/* Writes what is owed before the next word. */
static void settle(struct page *page) {
    if (page->text.len > 0 && (page->breaks > 0 || page->space))
        buf_puts(&page->text, page->breaks > 1 ? "\n\n" : page->breaks ? "\n" : " ");
    buf_puts(&page->text, buf_text(&page->mark));
    buf_truncate(&page->mark, 0);
    page->breaks = 0;
    page->space = false;
}

/* A block that opens an item or a cell stays on its line. */
static void owe_breaks(struct page *page, int breaks) {
    if (page->mark.len == 0)
        page->breaks = MAX(page->breaks, page->cells > 0 ? MIN(breaks, 1) : breaks);
}

static void add_words(struct page *page, const char *text, size_t len) {
    for (const char *at = text; at < text + len; at++) {
        if (page->pre > 0 && *at == '\r')
            continue;
        if (page->pre == 0 && strchr(" \t\r\n\f", *at)) {
            page->space |= page->mark.len == 0;
            continue;
        }
        if (page->breaks > 0 || page->space || page->mark.len > 0)
            settle(page);
        /* A line end straight after <pre> is not part of it. */
        if (*at != '\n' || page->text.len < 4 ||
            !streq(page->text.data + page->text.len - 4, "```\n"))
            buf_putc(&page->text, *at);
    }
}

static void on_text(void *parser, const xmlChar *text, int len) {
    struct page *page = page_of(parser);
    if (page->in_title)
        buf_add(&page->title, text, (size_t)len);
    else if (page->unseen == 0)
        add_words(page, (const char *)text, (size_t)len);
}

/* Ends an inline mark, or takes it back if no word came after it. Returns which. */
static bool close_mark(struct page *page, const char *opening, const char *closing) {
    bool empty = has_suffix(buf_text(&page->mark), opening);
    if (empty)
        buf_truncate(&page->mark, page->mark.len - strlen(opening));
    else
        buf_puts(&page->text, closing);
    return !empty;
}

static void open_item(struct page *page) {
    int level = MAX(MIN(page->lists, LIST_DEPTH) - 1, 0);
    buf_truncate(&page->mark, 0);
    buf_printf(&page->mark, "%*s", 2 * level, "");
    if (page->lists > 0 && page->number[level] >= 0)
        buf_printf(&page->mark, "%ld. ", page->number[level]++);
    else
        buf_puts(&page->mark, "- ");
}

static void open_link(struct page *page, const char *target) {
    const char *fault = NULL;
    if (is_empty(target) || *target == '#' || page->link || page->pre > 0)
        return;
    page->link = address_resolve(page->base, target, &fault);
    buf_puts(&page->mark, page->link ? "[" : "");
}

static void open_cell(struct page *page) {
    if (page->in_row) {
        page->breaks = 0;
        page->space = true;
        buf_puts(&page->mark, "| ");
    }
    page->in_row = true;
    page->cells++;
}

static void on_start(void *parser, const xmlChar *name, const xmlChar **attributes) {
    struct page *page = page_of(parser);
    const struct element *element = find_element(name);
    const char *fault = NULL, *alt = attribute(attributes, "alt"),
               *href = attribute(attributes, "href");
    if (page->unseen > 0 || element->role == UNSEEN || attribute(attributes, "hidden")) {
        page->unseen++;
        return;
    }
    owe_breaks(page, element->breaks);
    buf_puts(&page->mark, element->mark ? element->mark : "");
    page->in_row &= !streq(element->name, "tr");
    page->in_title = element->role == TITLE;
    if (element->role == MAIN && page->main_to == 0) {
        page->main_from = page->text.len;
    } else if (element->role == BASE && href) {
        AUTO_FREE char *base = address_resolve(page->base, href, &fault);
        xreplace(&page->base, base ? base : page->base);
    } else if (element->role == LIST && page->lists++ < LIST_DEPTH) {
        page->number[page->lists - 1] = streq(element->name, "ol") ? 1 : -1;
    } else if (element->role == ITEM) {
        open_item(page);
    } else if (element->role == PRE && page->pre++ == 0) {
        buf_puts(&page->mark, "```\n");
    } else if (element->role == CODE && page->pre == 0) {
        buf_putc(&page->mark, '`');
    } else if (element->role == LINK) {
        open_link(page, href);
    } else if (element->role == IMAGE && !is_empty(alt)) {
        AUTO_FREE char *words = xasprintf("(image: %s)", alt);
        add_words(page, words, strlen(words));
    } else if (element->role == CELL) {
        open_cell(page);
    } else if (element->role == BREAK) {
        page->breaks++;
    }
}

static void on_end(void *parser, const xmlChar *name) {
    struct page *page = page_of(parser);
    const struct element *element = find_element(name);
    if (page->unseen > 0) {
        page->unseen--;
        return;
    }
    page->in_title = false;
    if (element->role == MAIN) {
        page->main_to = page->text.len;
    } else if (element->role == LIST && page->lists > 0) {
        page->lists--;
    } else if (element->role == PRE && page->pre > 0 && --page->pre == 0) {
        bool ended = page->text.len > 0 && page->text.data[page->text.len - 1] == '\n';
        close_mark(page, "```\n", ended ? "```" : "\n```");
    } else if (element->role == CODE && page->pre == 0) {
        close_mark(page, "`", "`");
    } else if (element->role == LINK && page->link) {
        if (close_mark(page, "[", "]"))
            buf_printf(&page->text, "(%s)", page->link);
        xreplace(&page->link, NULL);
    } else if (element->role == CELL && page->cells > 0) {
        page->cells--;
    } else if (element->role == ITEM || streq(element->name, "tr")) {
        buf_truncate(&page->mark, 0);
    } else if (element->mark) {
        close_mark(page, element->mark, "");
    }
    owe_breaks(page, element->role == LIST && page->lists == 0 ? 2 : element->breaks);
}

/* Past a limit, the page seems to end. */
static int feed(void *context, char *into, int room) {
    struct page *page = context;
    size_t len = MIN((size_t)room, page->unread.len);
    if (page->text.len > TEXT_LIMIT || clock() > CPU_SECONDS * CLOCKS_PER_SEC)
        return 0;
    memcpy(into, page->unread.data, len);
    page->unread = (struct bytes){ page->unread.data + len, page->unread.len - len };
    return (int)len;
}

void html_render(struct buf *out, const struct buf *source, const char *url) {
    struct page page = { { buf_text(source), source->len }, .base = xstrdup(url) }, title = { 0 };
    htmlParserCtxtPtr parser = htmlNewParserCtxt();
    if (parser == NULL)
        abort();
    *parser->sax = (htmlSAXHandler){ .startElement = on_start,
        .endElement = on_end,
        .characters = on_text,
        .ignorableWhitespace = on_text };
    parser->_private = &page;
    htmlCtxtReadIO(parser, feed, NULL, &page, NULL, "UTF-8",
        HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC);
    htmlFreeParserCtxt(parser);

    add_words(&title, buf_text(&page.title), page.title.len);
    if (title.text.len > 0)
        buf_printf(out, "Title: %s\n\n", title.text.data);
    if (page.main_to > page.main_from)
        buf_truncate(&page.text, page.main_to);
    const char *text = buf_text(&page.text) + (page.main_to > page.main_from ? page.main_from : 0);
    buf_puts(out, text + strspn(text, "\n"));
    if (page.unread.len > 0)
        buf_puts(out, "\n[The rest of the page is left out: its markup is too costly to read.]");
    buf_free(&title.text);
    buf_free(&page.text);
    buf_free(&page.title);
    buf_free(&page.mark);
    free(page.base);
    free(page.link);
}
