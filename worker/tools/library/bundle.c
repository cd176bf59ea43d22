#include "worker/tools/library/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "worker/cell/withhold.h"
#include "worker/tools/library/plugin.h"
#include "worker/tools/path.h"
#include "worker/tools/project.h"

#define SIZE_LIMIT_MIB 64
#define COUNT_LIMIT 10000
#define DEPTH_LIMIT 32

struct reader {
    struct call *call;
    const char *top, *bounds;
    struct bundle *bundle;
    size_t visited;
    char **cause;
};

static size_t size_of(const char *form) {
    return strtoul(form + (*form == 'x'), NULL, 10);
}

void bundle_add(struct bundle *bundle, const char *name, const struct buf *contents, bool runs) {
    strv_add(&bundle->files, name);
    strv_adopt(&bundle->files, xasprintf("%s%zu", runs ? "x" : "", contents->len));
    buf_add(&bundle->bytes, buf_text(contents), contents->len);
}

static bool read_file(struct reader *reader, const char *path, const char *name, bool runs) {
    AUTO_BUF struct buf contents = { 0 };
    size_t room = ((size_t)SIZE_LIMIT_MIB << 20) - reader->bundle->bytes.len;
    int approved = word_index(strv_items(&reader->call->scripts), path);
    const struct buf *known = approved >= 0 ? &reader->call->copies[approved] : withhold_text(path);
    if (known) {
        bundle_add(reader->bundle, name, known, runs);
        return true;
    }
    errno = 0;
    const char *fault = project_read(reader->call, path, room, &contents);
    if (fault && errno == EFBIG)
        return fail(reader->cause, "it is over %d MiB", SIZE_LIMIT_MIB);
    if (fault)
        return fail(reader->cause, "cannot read %s: %s", name, fault);
    bundle_add(reader->bundle, name, &contents, runs);
    return true;
}

static int is_wanted(const struct dirent *entry) {
    return word_index(WORDS(".", "..", ".git", PLUGIN_RECORD), entry->d_name) < 0;
}

static bool read_entry(struct reader *reader, const char *path, int depth) {
    const char *name = path_relative(path, reader->top);
    AUTO_FREE char *real = path_resolve(path, "/");
    struct stat info;
    if (++reader->visited > COUNT_LIMIT || depth > DEPTH_LIMIT)
        return fail(reader->cause, "it has over %d files, or a link that loops", COUNT_LIMIT);
    if (real == NULL || !path_within(real, reader->bounds))
        return fail(reader->cause, "%s is a link that leads out of it", name);
    if (reader->call->cell->is_denied(real)) {
        call_notice(reader->call, "Left out %s, which the sandbox hides.", path);
        return true;
    }
    if (stat(real, &info) < 0)
        return fail(reader->cause, "cannot read %s: %m", name);
    if (!S_ISDIR(info.st_mode))
        return read_file(reader, real, name, info.st_mode & S_IXUSR);
    struct dirent **entries = NULL;
    int count = scandir(real, &entries, is_wanted, alphasort);
    bool read = count >= 0 || fail(reader->cause, "cannot read %s: %m", name);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *child = path_join(path, entries[i]->d_name);
        read = read && read_entry(reader, child, depth + 1);
        free(entries[i]);
    }
    free(entries);
    return read;
}

bool bundle_read(
    struct call *call, const char *top, const char *bounds, struct bundle *bundle, char **cause) {
    return read_entry(&(struct reader){ call, top, bounds, bundle, 0, cause }, top, 0);
}

bool bundle_write(const struct bundle *bundle, const char *top) {
    const char *at = buf_text(&bundle->bytes);
    PAIRS_EACH (name, form, &bundle->files) {
        AUTO_FREE char *path = path_join(top, name), *parent = path_parent(path);
        AUTO_CLOSE int fd = file_make_directories(parent)
            ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, *form == 'x' ? 0700 : 0600)
            : -1;
        if (fd < 0 || !file_write_fd(fd, at, size_of(form)))
            return false;
        at += size_of(form);
    }
    return true;
}

struct bytes bundle_get(const struct bundle *bundle, const char *name) {
    const char *at = buf_text(&bundle->bytes);
    PAIRS_EACH (file, form, &bundle->files) {
        if (streq(file, name))
            return (struct bytes){ at, size_of(form) };
        at += size_of(form);
    }
    return (struct bytes){ 0 };
}

/* Appends a line for each file: its name, two slashes, which no name has, its form and its hash. */
static void list_files(const struct bundle *bundle, struct strv *lines) {
    const char *at = buf_text(&bundle->bytes);
    char hash[HASH_TEXT_SIZE];
    PAIRS_EACH (file, form, &bundle->files) {
        strv_adopt(lines, xasprintf("%s//%s %s", file, form, hash_text(at, size_of(form), hash)));
        at += size_of(form);
    }
    strv_sort(lines);
}

char *bundle_digest(const struct bundle *bundle, char digest[HASH_TEXT_SIZE]) {
    AUTO_STRV struct strv lines = { 0 };
    list_files(bundle, &lines);
    AUTO_FREE char *text = strv_join(&lines, "\n");
    return hash_text(text, strlen(text), digest);
}

void bundle_compare(const struct bundle *old, const struct bundle *new, struct strv *changes) {
    AUTO_STRV struct strv before = { 0 }, after = { 0 };
    list_files(old, &before);
    list_files(new, &after);
    for (const char *const *was = strv_items(&before), *const *now = strv_items(&after);
         *was || *now;) {
        int order = !*was ? 1 : !*now ? -1 : strcmp(*was, *now);
        const char *line = order < 0 ? *was : *now;
        int len = (int)(strstr(line, "//") - line);
        bool both = *was && *now && strncmp(*was, *now, (size_t)len + 2) == 0;
        if (order != 0)
            strv_adopt(changes,
                xasprintf("%s %.*s",
                    both            ? "~"
                        : order < 0 ? "-"
                                    : "+",
                    len, line));
        was += both || order < 0;
        now += both || order > 0;
    }
}

void bundle_free(struct bundle *bundle) {
    strv_free(&bundle->files);
    buf_free(&bundle->bytes);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    remove(path);
    return 0;
}

void bundle_remove(const char *path) {
    nftw(path, remove_entry, DEPTH_LIMIT, FTW_DEPTH | FTW_PHYS);
}
