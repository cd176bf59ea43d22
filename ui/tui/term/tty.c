#include "ui/tui/term/tty.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unibilium.h>
#include <unistd.h>

#include "ui/tui/text/glyph.h"

/* The title's stack, bracketed paste, focus reports, xterm's modified keys, kitty's keys. */
#define MODES_ON "\033[22;0t\033[?2004h\033[?1004h\033[>4;1m\033[>1u\033[?u"
#define MODES_OFF "\033[<u\033[>4m\033[?1004l\033[?2004l\033[23;0t\033[0m\033[?25h"
/* The alternate screen, and the mouse with drags. */
#define FULL_ON "\033[?1049h\033[?1002h\033[?1006h"
#define FULL_OFF "\033]112\033\\\033[?1006l\033[?1002l\033[?1049l"
/* Synchronised, without a cursor, and without wrapping in case the terminal measures otherwise. */
#define FRAME_START "\033[?2026h\033[?25l\033[?7l"
#define FRAME_END "\033[?7h\033[?2026l"
#define SIZE_LIMIT 2000

struct tty tty;

static struct termios found, raw;
static const struct theme *theme = themes;
static struct buf out;
static struct sheet shown;
static struct style pen;
static bool pen_known, must_clear;
static int cursor_row, cursor_column;

static bool has_extension(const unibi_term *info, const char *name) {
    for (size_t i = 0; info && i < unibi_count_ext_bool(info); i++)
        if (streq(unibi_get_ext_bool_name(info, i), name))
            return true;
    return false;
}

static void read_description(const char *name) {
    unibi_term *info = unibi_from_term(name);
    const char *promised = getenv("COLORTERM");
    /* Over SSH a new terminal's description is often missing. */
    int colours = info ? unibi_get_num(info, unibi_max_colors) : 256;
    tty.depth = colours >= 256 ? DEPTH_256 : colours >= 8 ? DEPTH_16 : DEPTH_NONE;
    if (streq(promised, "truecolor") || streq(promised, "24bit") || has_extension(info, "Tc") ||
        has_extension(info, "RGB"))
        tty.depth = DEPTH_TRUE;
    if (!is_empty(getenv("NO_COLOR")))
        tty.depth = DEPTH_NONE;
    tty.has_alternate_screen = !info || unibi_get_str(info, unibi_enter_ca_mode);
    if (info)
        unibi_destroy(info);
}

bool tty_prepare(const char *name) {
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &found) < 0 || streq(name, "dumb"))
        return false;
    raw = found;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    read_description(name);
    return true;
}

static void flush(void) {
    for (size_t sent = 0; sent < out.len;) {
        ssize_t count = write(STDOUT_FILENO, out.data + sent, out.len - sent);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            break;
        if (count < 0)
            poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
        sent += (size_t)MAX(count, 0);
    }
    buf_truncate(&out, 0);
}

void tty_send(const char *sequence) {
    if (!tty.open)
        return;
    buf_puts(&out, sequence);
    flush();
}

void tty_command(const char *prefix, const char *text) {
    AUTO_ROW struct row safe = { 0 };
    AUTO_BUF struct buf command = { 0 };
    row_puts(&safe, PLAIN, text);
    buf_printf(&command, "\033]%s", prefix);
    row_text(&command, &safe, 0, safe.len);
    buf_puts(&command, "\033\\");
    tty_send(command.data);
}

static enum depth depth_in_use(void) {
    return tty.minimal ? MIN(tty.depth, DEPTH_16) : tty.depth;
}

static void colour_cursor(void) {
    char colour[8];
    snprintf(colour, sizeof(colour), "#%06x", theme->ink[INK_ACCENT]);
    if (depth_in_use() >= DEPTH_256)
        tty_command("12;", colour);
}

static void move_to(int row, int column) {
    if (!tty.minimal)
        buf_printf(&out, "\033[%d;%dH", row + 1, column + 1);
    else if (row < cursor_row)
        buf_printf(&out, "\033[%dA", cursor_row - row);
    /* Only a line feed makes room at the bottom. */
    for (; tty.minimal && cursor_row < row; cursor_row++)
        buf_putc(&out, '\n');
    if (tty.minimal)
        buf_printf(&out, "\033[%dG", column + 1);
    cursor_row = row;
    cursor_column = column;
}

static void erase_from(int row) {
    move_to(row, 0);
    /* In two steps, or tmux takes a clearing from the top for a page to keep in its history. */
    buf_puts(&out, "\033[0m\033[K\033[C\033[J\r");
    pen_known = false;
    sheet_truncate(&shown, row);
}

void tty_open(bool minimal) {
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    tty.open = true;
    tty.minimal = minimal;
    cursor_row = cursor_column = 0;
    sheet_free(&shown);
    buf_printf(&out, "%s" MODES_ON, minimal ? "" : FULL_ON);
    colour_cursor();
    tty_resize();
}

void tty_close(void) {
    if (tty.open && tty.minimal)
        erase_from(0);
    tty_send(tty.minimal ? MODES_OFF : MODES_OFF FULL_OFF);
    tty.open = false;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &found);
}

void tty_set_theme(const struct theme *chosen) {
    if (theme == chosen)
        return;
    theme = chosen;
    must_clear = true;
    colour_cursor();
}

void tty_resize(void) {
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    tty.width = size.ws_col ? MIN(size.ws_col, SIZE_LIMIT) : 80;
    tty.height = size.ws_row ? MIN(size.ws_row, SIZE_LIMIT) : 24;
    /* A terminal that has narrowed has wrapped the rows above the cursor. */
    int wrapped = cursor_column / tty.width;
    for (int i = 0; i < MIN(cursor_row, shown.len); i++)
        wrapped += MAX(shown.row[i].len - 1, 0) / tty.width;
    cursor_row += must_clear ? 0 : wrapped;
    must_clear = true;
}

static void write_cells(const struct row *row, int start, int end) {
    for (int i = start; i < end; i++) {
        const struct cell *cell = &row->cell[i];
        if (cell->width == 0)
            continue;
        if (!pen_known || memcmp(&pen, &cell->style, sizeof(pen)) != 0)
            theme_select(&out, theme, depth_in_use(), cell->style);
        pen = cell->style;
        pen_known = true;
        /* Terminals disagree on the width of these, so the next column is named. */
        bool doubtful = glyph_is_compound(cell->code) || cell->code >= 0x1f000 ||
            (cell->width == 2 && cell->code < 0x2e80);
        if (doubtful && cell->width == 2)
            buf_printf(&out, "  \033[%dG", i + 1);
        glyph_write(&out, cell->code);
        if (doubtful)
            buf_printf(&out, "\033[%dG", i + cell->width + 1);
    }
}

/* A copy as it is to be shown. Returns the column of the cursor, or -1. */
static int fit(struct row *copy, const struct row *row) {
    int cursor = -1;
    row_append(copy, row);
    row_cut(copy, tty.width);
    for (int i = 0; i < copy->len; i++) {
        cursor = copy->cell[i].style.attributes & CURSOR ? i : cursor;
        copy->cell[i].style.attributes &= ~CURSOR;
    }
    if (depth_in_use() >= DEPTH_256)
        row_pad(copy, tty.width);
    else
        while (copy->len > 0 && copy->cell[copy->len - 1].code == ' ' &&
            copy->cell[copy->len - 1].width &&
            !(copy->cell[copy->len - 1].style.attributes & INVERSE))
            copy->len--;
    return cursor;
}

static bool same_cell(const struct row *one, const struct row *other, int column) {
    return column < one->len && column < other->len &&
        memcmp(&one->cell[column], &other->cell[column], sizeof(struct cell)) == 0;
}

static void update_row(int number, const struct row *old, const struct row *new) {
    int start = 0, end = new->len;
    while (same_cell(old, new, start))
        start++;
    while (old->len == new->len && end > start &&same_cell(old, new, end - 1))
        end--;
    if (start == end && old->len == new->len)
        return;
    start -= start < new->len &&new->cell[start].width == 0;
    move_to(number, start);
    write_cells(new, start, end);
    if (new->len < old->len) {
        buf_puts(&out, "\033[0m\033[K");
        pen_known = false;
    }
}

void tty_print(const struct sheet *rows) {
    if (rows->len == 0)
        return;
    buf_puts(&out, FRAME_START);
    erase_from(0);
    for (int i = 0; i < rows->len; i++) {
        AUTO_ROW struct row row = { 0 };
        fit(&row, &rows->row[i]);
        write_cells(&row, 0, row.len);
        buf_puts(&out, "\033[0m\r\n");
        pen_known = false;
    }
}

void tty_draw(const struct sheet *frame) {
    static bool cursor_shown;
    int first = MAX(frame->len - tty.height, 0), count = frame->len - first, row = 0, column = -1;
    size_t before = out.len;
    buf_puts(&out, FRAME_START);
    size_t unchanged = out.len;
    if (must_clear || count < shown.len)
        erase_from(must_clear ? 0 : count);
    must_clear = false;
    for (int i = 0; i < count; i++) {
        struct row new = { 0 }, *old = i < shown.len ? &shown.row[i] : sheet_add(&shown);
        int cursor = fit(&new, &frame->row[first + i]);
        row = cursor < 0 ? row : i;
        column = cursor < 0 ? column : cursor;
        update_row(i, old, &new);
        row_free(old);
        *old = new;
    }
    if (before == 0 && out.len == unchanged && cursor_shown == (column >= 0) && row == cursor_row &&
        MAX(column, 0) == cursor_column) {
        buf_truncate(&out, 0);
        return;
    }
    move_to(row, MAX(column, 0));
    cursor_shown = column >= 0;
    buf_printf(&out, "%s" FRAME_END, cursor_shown ? "\033[?25h" : "");
    flush();
}
