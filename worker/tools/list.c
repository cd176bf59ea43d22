/* list_dir: one directory's entries, sorted. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "lib/text.h"
#include "worker/tools/output.h"
#include "worker/tools/rules.h"
#include "worker/tools/target.h"

#define ENTRY_LIMIT 100000

static char *describe(int directory, const struct dirent *entry) {
    const char *name = entry->d_name;
    unsigned char type = entry->d_type;
    struct stat info;
    if (type == DT_UNKNOWN && fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        type = IFTODT(info.st_mode);
    char link[PATH_MAX] = "";
    if (type == DT_LNK && readlinkat(directory, name, link, sizeof(link) - 1) > 0)
        return xasprintf("%s -> %s", name, link);
    return xasprintf("%s%s", name, type == DT_DIR ? "/" : "");
}

/* Keeps each entry on one line, whatever its name holds. */
static void add_entry(struct output *output, const char *entry) {
    AUTO_BUF struct buf line = { 0 };
    for (const char *newline; (newline = strchr(entry, '\n')); entry = newline + 1) {
        text_add_visible(&line, entry, (size_t)(newline - entry));
        buf_puts(&line, "\\n");
    }
    text_add_visible(&line, entry, strlen(entry));
    buf_putc(&line, '\n');
    output_add(output, line.data, line.len);
}

void list_run(struct call *call) {
    const char *named = call_text(call, "target_directory");
    struct target target;
    target_require(call, *named ? named : ".", &target);
    if (!S_ISDIR(target.info.st_mode))
        call_fail(call, "%s is a file: read_file shows what is in it.", target.shown);
    call_await_commit(call, target.path, NULL);
    target_reopen(call, &target);

    DIR *stream = fdopendir(target.fd);
    if (stream == NULL)
        target_fail(call, &target, false, errno);
    AUTO_STRV struct strv entries = { 0 };
    for (const struct dirent *entry; entries.len < ENTRY_LIMIT && (entry = readdir(stream));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            strv_adopt(&entries, describe(target.fd, entry));
    closedir(stream);
    strv_sort(&entries);

    struct output output;
    output_init(&output, call);
    STRV_EACH (entry, &entries)
        add_entry(&output, entry);
    output_render(&output);
    if (entries.len == 0)
        call_remark(call, "The directory is empty");
    if (entries.len == ENTRY_LIMIT)
        call_remark(call, "Stopped after %d entries", ENTRY_LIMIT);
    rules_send_deeper(call, target.path);
}
