/*
 * grep, on ripgrep. rg is given the approved file or directory as a descriptor, so it follows no
 * path again, and each line that it prints names its file, so that concealed ones can be dropped.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "worker/tools/output.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"
#include "worker/tools/target.h"

#define FOUND_LIMIT (2U << 20)
#define DEFAULT_TIMEOUT_MS 120000
#define CONTEXT_LIMIT 1000
#define COMPLAINT_LIMIT 2048U
/* In a directory rg leaves a file at its first NUL, but a named one it reads to the end. */
#define NAMED_LIMIT_GIB 2

enum mode { MODE_CONTENT, MODE_FILES, MODE_COUNT };
static const char *const modes[] = { "content", "files_with_matches", "count", NULL };

struct search {
    struct call *call;
    struct target target;
    enum mode mode;
    int64_t context;
    struct buf pending, complaint;
    bool binary_matches;

    /* The file being reported: as rg names it, and as the model will (NULL if concealed). */
    char *name, *shown;
    long last_line;
    struct buf block;

    struct strv blocks; /* one for each file */
    size_t found;
};

static void end_file(struct search *search) {
    if (search->block.len > 0)
        strv_adopt(&search->blocks, buf_take(&search->block));
}

static void begin_file(struct search *search, const char *name) {
    end_file(search);
    AUTO_FREE char *path = has_prefix(name, "./") ? path_join(search->target.path, name + 2)
                                                  : xstrdup(search->target.path);
    const char *shown = path_relative(path, search->call->cell->workspace);
    xreplace(&search->name, name);
    xreplace(&search->shown, call_conceals(search->call, path) ? NULL : shown);
    search->last_line = 0;
}

/* A record is "12:match", "13-context" or a count. */
static void add_record(struct search *search, const char *record, size_t len) {
    struct buf *block = &search->block;
    size_t before = block->len;
    char *after_number = NULL;
    long number = strtol(record, &after_number, 10);
    if (search->context > 0 && search->last_line > 0 && number > search->last_line + 1)
        buf_puts(block, "--\n");
    search->last_line = number;
    buf_puts(block, search->shown);
    if (search->mode != MODE_FILES) {
        buf_putc(block, *after_number == '-' ? '-' : ':');
        output_add_text(block, record, len - (len > 0 && record[len - 1] == '\r'));
    }
    buf_putc(block, '\n');
    search->found += block->len - before;
}

static void take_line(struct search *search, const char *line, size_t len) {
    size_t name_len = strnlen(line, len);
    if (name_len < len) {
        if (!streq(line, search->name))
            begin_file(search, line);
        if (search->shown)
            add_record(search, line + name_len + 1, len - name_len - 1);
    } else if (!S_ISDIR(search->target.info.st_mode)) {
        search->binary_matches = true;
    }
}

static bool on_output(void *context, int stream, const char *data, size_t len) {
    struct search *search = context;
    if (stream == STREAM_ERRORS) {
        /* The cause comes last, after a copy of the pattern. */
        struct buf *complaint = &search->complaint;
        buf_add(complaint, data, len);
        buf_consume(complaint, complaint->len - MIN(complaint->len, COMPLAINT_LIMIT));
        return true;
    }
    buf_add(&search->pending, data, len);
    const char *line = search->pending.data, *end = line + search->pending.len;
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
        take_line(search, line, (size_t)(newline - line));
        line = newline + 1;
    }
    buf_consume(&search->pending, (size_t)(line - search->pending.data));
    return search->found < FOUND_LIMIT;
}

/* Models write a glob from the workspace as often as from the directory searched. */
static void add_glob(const struct search *search, const char *glob, struct strv *argv) {
    const char *not = *glob == '!' ? "!" : "", *shown = search->target.shown;
    glob += strlen(not );
    glob += has_prefix(glob, "./") ? 2 : 0;
    strv_adopt(argv, xasprintf("--glob=%s%s", not, glob));
    if (path_within(glob, shown))
        strv_adopt(argv, xasprintf("--glob=%s%s", not, glob + strlen(shown)));
}

static void build_command(struct search *search, struct strv *argv) {
    struct call *call = search->call;
    const char *glob = pairs_text(&call->arguments, "glob");
    strv_add_all(argv,
        WORDS("rg", "--no-config", "--no-messages", "--no-ignore-messages", "--color=never",
            "--null", "--with-filename", "--no-heading", "--line-number", "--hidden", "--crlf",
            "--no-context-separator", "--max-columns=500", "--max-columns-preview"));
    if (search->mode == MODE_CONTENT)
        strv_adopt(argv, xasprintf("--context=%" PRId64, MIN(search->context, CONTEXT_LIMIT)));
    else
        strv_add(argv, "--count");
    if (search->mode == MODE_FILES)
        strv_add(argv, "--max-count=1");
    if (call_flag(call, "ignore_case"))
        strv_add(argv, "--ignore-case");
    if (*glob)
        add_glob(search, glob, argv);
    /* A newline in a name could make one file's lines pass for another's. */
    strv_add_all(argv,
        WORDS("--glob=!.git", "--glob=!*\n*", "--regexp", call_text(call, "pattern"), "--",
            S_ISDIR(search->target.info.st_mode) ? "./" : "-"));
}

static void report(struct search *search, const struct process *rg) {
    struct call *call = search->call;
    end_file(search);
    if (rg->ending == ENDED_SIGNAL)
        call_fail(call, "The search was killed by signal %d.", rg->code);
    if (rg->ending == ENDED_EXIT && rg->code > 1 && search->complaint.len && !search->found)
        call_fail(call, "The search failed: %s", search->complaint.data);

    struct output output;
    output_init(&output, call);
    strv_sort(&search->blocks);
    STRV_EACH (block, &search->blocks)
        output_add(&output, block, strlen(block));
    output_render(&output);
    if (rg->ending != ENDED_EXIT)
        call_remark(call, "Stopped early, after too %s. Narrow the pattern, path or glob.",
            rg->ending == ENDED_TIMEOUT ? "long" : "many matches");
    else if (search->binary_matches)
        call_remark(call, "%s is a binary file that matches", search->target.shown);
    else if (search->found == 0)
        call_remark(call, "No matches");
}

void grep_run(struct call *call) {
    const char *path = pairs_text(&call->arguments, "path");
    const char *mode_name = pairs_text(&call->arguments, "output_mode");
    const char *program = pairs_text(&call->options, "rg");
    int mode = *mode_name ? word_index(modes, mode_name) : MODE_CONTENT;
    if (mode < 0)
        call_fail(call, "The argument output_mode must be content, files_with_matches or count.");
    if (*program == '\0')
        call_fail(call, "ripgrep (rg) is not installed. Search with a command instead.");

    struct search search = { call, .mode = mode, .context = call_number(call, "context", 0) };
    struct target *target = &search.target;
    AUTO_STRV struct strv argv = { 0 };
    target_require(call, *path ? path : ".", target);
    if (target->info.st_size > (off_t)NAMED_LIMIT_GIB << 30)
        call_fail(call, "%s is over the limit of %d GiB for a search. Use a command.",
            target->shown, NAMED_LIMIT_GIB);
    build_command(&search, &argv);
    call_await_commit(call, target->path, NULL);
    target_reopen(call, target);
    if (call_conceals(call, target->path))
        call_fail(call, "A rule keeps %s from being searched.", target->shown);

    struct process rg = {
        .program = program,
        .argv = strv_items(&argv),
        .input = S_ISDIR(target->info.st_mode) ? NULL : &target->fd,
        .directory = S_ISDIR(target->info.st_mode) ? &target->fd : NULL,
        .errors_apart = true,
        .timeout_ms = pairs_num(&call->options, "timeout_ms", DEFAULT_TIMEOUT_MS),
        .read = on_output,
        .context = &search,
    };
    process_run(call, &rg);
    report(&search, &rg);
}
