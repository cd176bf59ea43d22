/*
 * Myers' algorithm, with a bound on the edits that one round may try. A round that reaches the
 * bound keeps its furthest path and the next starts there, so the cost stays linear in the size
 * of the texts. The diff is always correct, and the shortest when one round suffices.
 */
#include "worker/tools/diff.h"

#include <sys/param.h>

#define CONTEXT 3
#define ROUND_EDITS 1024
/* Roughly the most steps, as lines times edits per round, that a diff may take. */
#define EFFORT (100 << 20)

struct side {
    const char *text;
    uint32_t *start; /* of each line, and of the end */
    bool *changed;
    int count;
};

struct diff {
    struct side old, new;
    int edits;
    int *reach; /* for d edits and diagonal k, how many old lines the best path consumes */
};

static void split(struct side *side, const struct buf *text) {
    side->text = buf_text(text);
    size_t most = 1;
    for (size_t at = 0; at < text->len; at++)
        most += side->text[at] == '\n';
    side->start = xcalloc(most + 1, sizeof(*side->start));
    side->changed = xcalloc(most + 1, sizeof(*side->changed));
    for (size_t at = 0; at < text->len; at++)
        if (side->text[at] == '\n' || at + 1 == text->len)
            side->start[++side->count] = (uint32_t)at + 1;
}

static struct bytes line_at(const struct side *side, int line) {
    return (
        struct bytes){ side->text + side->start[line], side->start[line + 1] - side->start[line] };
}

static bool same(const struct diff *diff, int x, int y) {
    struct bytes a = line_at(&diff->old, x), b = line_at(&diff->new, y);
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static int *reach(const struct diff *diff, int d, int k) {
    return &diff->reach[d * (d + 1) / 2 + (k + d) / 2];
}

/* Whether the best path of d edits to diagonal k ends by inserting, and not by deleting. */
static bool inserts(const struct diff *diff, int d, int k) {
    return k == -d || (k != d && *reach(diff, d - 1, k - 1) < *reach(diff, d - 1, k + 1));
}

static void mark_path(struct diff *diff, int x0, int y0, int d, int k) {
    for (; d > 0; d--) {
        bool inserted = inserts(diff, d, k);
        k += inserted ? 1 : -1;
        int x = *reach(diff, d - 1, k);
        if (inserted)
            diff->new.changed[y0 + x - k] = true;
        else
            diff->old.changed[x0 + x] = true;
    }
}

/* Marks changes from lines *x0 and *y0 towards x_end and y_end, and advances the former. */
static void run_round(struct diff *diff, int *x0, int *y0, int x_end, int y_end) {
    int width = x_end - *x0, height = y_end - *y0, best = -1, best_d = 0, best_k = 0;
    for (int d = 0; d <= diff->edits && best < width + height; d++) {
        for (int k = -d; k <= d; k += 2) {
            int x = 0;
            if (d > 0)
                x = inserts(diff, d, k) ? *reach(diff, d - 1, k + 1)
                                        : *reach(diff, d - 1, k - 1) + 1;
            while (x < width && x - k < height && same(diff, *x0 + x, *y0 + x - k))
                x++;
            *reach(diff, d, k) = x;
            if (x <= width && x - k <= height && 2 * x - k > best) {
                best = 2 * x - k;
                best_d = d;
                best_k = k;
            }
        }
    }
    mark_path(diff, *x0, *y0, best_d, best_k);
    *x0 += *reach(diff, best_d, best_k);
    *y0 += *reach(diff, best_d, best_k) - best_k;
}

static void mark_changes(struct diff *diff) {
    int x = 0, y = 0, x_end = diff->old.count, y_end = diff->new.count;
    for (; x_end > 0 && y_end > 0 && same(diff, x_end - 1, y_end - 1); y_end--)
        x_end--;
    diff->edits = MAX(MIN(EFFORT / (x_end + y_end + 1), ROUND_EDITS), 4);
    diff->reach =
        xreallocarray(NULL, (size_t)(diff->edits + 1) * (diff->edits + 2) / 2, sizeof(int));
    while (x < x_end && y < y_end)
        run_round(diff, &x, &y, x_end, y_end);
    memset(diff->old.changed + x, true, (size_t)(x_end - x));
    memset(diff->new.changed + y, true, (size_t)(y_end - y));
}

static void add_line(struct buf *out, char sign, const struct side *side, int number) {
    struct bytes line = line_at(side, number);
    buf_putc(out, sign);
    buf_add(out, line.data, line.len);
    if (line.data[line.len - 1] != '\n')
        buf_puts(out, "\n\\ No newline at end of file\n");
}

/* How many lines from x and y on are unchanged on both sides. */
static int unchanged_run(const struct diff *diff, int x, int y) {
    int run = 0;
    while (x + run < diff->old.count && y + run < diff->new.count && !diff->old.changed[x + run] &&
        !diff->new.changed[y + run])
        run++;
    return run;
}

/* Appends the hunk that starts at lines *x and *y, and advances them past it. */
static void add_hunk(struct buf *out, const struct diff *diff, int *x, int *y) {
    AUTO_BUF struct buf body = { 0 };
    int first_x = *x, first_y = *y;
    for (bool last = false; !last;) {
        int run = unchanged_run(diff, *x, *y);
        last = run > 2 * CONTEXT || (*x + run == diff->old.count && *y + run == diff->new.count);
        for (run = last ? MIN(run, CONTEXT) : run; run > 0; run--, ++*y)
            add_line(&body, ' ', &diff->old, (*x)++);
        while (diff->old.changed[*x])
            add_line(&body, '-', &diff->old, (*x)++);
        while (diff->new.changed[*y])
            add_line(&body, '+', &diff->new, (*y)++);
    }
    buf_printf(out, "@@ -%d,%d +%d,%d @@\n", first_x + (*x > first_x), *x - first_x,
        first_y + (*y > first_y), *y - first_y);
    buf_add(out, body.data, body.len);
}

static void side_free(struct side *side) {
    free(side->start);
    free(side->changed);
}

void diff_unified(struct buf *out, const char *name, const struct buf *old, const struct buf *new) {
    struct diff diff = { 0 };
    split(&diff.old, old ? old : &(struct buf){ 0 });
    split(&diff.new, new);
    mark_changes(&diff);
    buf_printf(out, "--- %s\n+++ %s\n", old ? name : "/dev/null", name);
    for (int x = 0, y = 0;;) {
        int run = unchanged_run(&diff, x, y);
        if (x + run == diff.old.count && y + run == diff.new.count)
            break;
        x += MAX(run - CONTEXT, 0);
        y += MAX(run - CONTEXT, 0);
        add_hunk(out, &diff, &x, &y);
    }
    side_free(&diff.old);
    side_free(&diff.new);
    free(diff.reach);
}
