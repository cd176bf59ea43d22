/*
 * Git writes config.lock and renames it over config, which the guard refuses. The keeper sees that
 * rename first, and if only harmless settings differ it makes the change itself. Every other rename
 * goes on to the kernel, so nothing rests on what the keeper read from the caller's memory.
 *
 * The text is written in place: a new file would shed this guard and those of other cells.
 */
#include "worker/cell/work/gitconfig.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/guard.h"
#include "worker/cell/plan.h"
#include "worker/cell/schedule.h"
#include "worker/cell/work/rewrite.h"
#include "worker/cell/work/setting.h"
#include "worker/cell/work/stage.h"
#include "worker/cell/work/stir.h"

#define CONFIG_LIMIT (1U << 20)
#define PAGE 4096
/* In a state subtree of the kigi home that no grant can name. */
#define RECORDS_PARENT "run"
#define RECORDS_NAME "undo"

/* The call behind the C library's rename(), and which argument is the new name. */
#ifdef SYS_rename
enum { RENAME_CALL = SYS_rename, NEW_NAME = 1 };
#else
enum { RENAME_CALL = SYS_renameat, NEW_NAME = 3 };
#endif

/* A remote's address is not among them: it would choose where the person's next push goes. */
static const char *const harmless[] = { "branch.*.merge", "branch.*.rebase", "branch.*.description",
    "branch.*.gh-merge-base", "branch.*.vscode-merge-base", "remote.*.gh-resolved",
    "submodule.*.url", "submodule.*.active", "submodule.active", "user.name", "user.email",
    "pull.rebase", "pull.ff", "push.autosetupremote", "rerere.enabled", "core.autocrlf", "core.eol",
    "core.quotepath", "advice.*", "color.*", "lfs.repositoryformatversion", "lfs.*.access",
    "lfs.*.locksverify", NULL };
static const char *const naming_remotes[] = { "branch.*.remote", "branch.*.pushremote",
    "remote.pushdefault", NULL };
static const char *const lfs_filter[] = { "filter.lfs.clean=git-lfs clean -- %f",
    "filter.lfs.smudge=git-lfs smudge -- %f", "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true", NULL };

static struct strv admitted; /* pairs: the file, and its work tree */
static int reports = -1;

static bool is_route_open(void) {
    return !plan.sandbox.inspect_only && plan.sandbox.writes == WRITE_WORKSPACE &&
        setting_flag("sandbox.git_settings", true);
}

/* A process can have only one listener, so this one also takes the reports of stir.h. */
int gitconfig_trap(void) {
    struct sock_filter code[4 + STIR_FILTER_LIMIT] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RENAME_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    size_t len = 3 + (stir_is_wanted() ? stir_write_filter(code + 3) : 0);
    code[len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (!is_route_open() && !stir_is_wanted())
        return -1;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
        &(struct sock_fprog){ (unsigned short)len, code });
}

bool gitconfig_reports_stirs(void) {
    return reports >= 0 && stir_is_wanted();
}

void gitconfig_admit(const char *path, const char *top) {
    if (stage_may_change(path) && !pairs_get(&admitted, path))
        pairs_add(&admitted, path, top);
}

static bool is_harmless(const char *name, const char *value, const struct strv *before) {
    AUTO_FREE char *url = xasprintf("remote.%s.url", value);
    AUTO_FREE char *whole = xasprintf("%s=%s", name, value);
    if (gitfile_matches(name, naming_remotes))
        return streq(value, ".") || pairs_get(before, url);
    /* Git takes a submodule's address for a stranger's anyway, since .gitmodules supplies it. */
    return gitfile_matches(name, harmless) || word_index(lfs_filter, whole) >= 0;
}

/* Everything else, in order. With hooks, core.hooksPath goes there instead. */
static char *list_rest(const struct strv *settings, const struct strv *before, const char **hooks) {
    struct buf rest = { 0 };
    PAIRS_EACH (name, value, settings)
        if (hooks && streq(name, "core.hookspath"))
            *hooks = value;
        else if (!is_harmless(name, value, before))
            gitfile_print_setting(&rest, name, value);
    return buf_take(&rest);
}

static bool rest_is_equal(const struct strv *before, const struct strv *after, const char **hooks) {
    const char *earlier = NULL;
    AUTO_FREE char *old = list_rest(before, before, hooks ? &earlier : NULL);
    AUTO_FREE char *new = list_rest(after, before, hooks);
    return streq(old, new);
}

static int open_directory(const char *parent, const char *name, bool create) {
    AUTO_FREE char *path = path_join(parent, name);
    AUTO_CLOSE int above = create ? guard_open_beneath(parent, O_PATH) : -1;
    if (above >= 0)
        mkdirat(above, name, 0700);
    return guard_open_beneath(path, O_RDONLY | O_DIRECTORY);
}

static int open_records(bool create) {
    AUTO_FREE char *parent = path_join(plan.kigi_home, RECORDS_PARENT);
    AUTO_CLOSE int made = create ? open_directory(plan.kigi_home, RECORDS_PARENT, true) : -1;
    return open_directory(parent, RECORDS_NAME, made >= 0);
}

static char *name_record(const char *path, char name[HASH_TEXT_SIZE]) {
    return hash_text(path, strlen(path), name);
}

/* Locked against other keepers, and mended. A tool can hold the lock too, so nobody waits. */
static int open_config(const char *path) {
    char name[HASH_TEXT_SIZE];
    AUTO_CLOSE int records = open_records(false);
    int fd = guard_open_beneath(path, O_RDWR | O_NONBLOCK);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0)
        cleanup_fd(&fd);
    if (fd >= 0 && records >= 0 && rewrite_mend(fd, records, name_record(path, name))) {
        AUTO_FREE char *notice = xasprintf("undid a change to %s that a crash had cut off", path);
        schedule_notice(notice);
    }
    return fd;
}

void gitconfig_mend(const char *path) {
    char name[HASH_TEXT_SIZE];
    AUTO_CLOSE int records = open_records(false);
    if (records >= 0 && faccessat(records, name_record(path, name), F_OK, 0) == 0)
        close(open_config(path));
}

static bool overwrite(const char *path, int fd, const struct buf *old, const struct buf *new) {
    char name[HASH_TEXT_SIZE];
    AUTO_CLOSE int records = open_records(true);
    return rewrite_file(fd, records, name_record(path, name), (struct bytes){ old->data, old->len },
        (struct bytes){ new->data, new->len });
}

static bool parse_file(int fd, struct buf *text, struct strv *settings) {
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && lseek(fd, 0, SEEK_SET) == 0 &&
        file_read_fd(fd, CONFIG_LIMIT, text) &&
        gitfile_parse_config((struct bytes){ buf_text(text), text->len }, settings);
}

/* Returns whether the rename has been dealt with. */
static bool commit(const char *path, const char *top) {
    AUTO_FREE char *lock_path = xasprintf("%s.lock", path), *git = path_parent(path);
    AUTO_CLOSE int directory = path_open(AT_FDCWD, git, O_PATH);
    AUTO_CLOSE int lock = path_open(AT_FDCWD, lock_path, O_RDONLY | O_NONBLOCK);
    AUTO_CLOSE int real = open_config(path);
    AUTO_BUF struct buf old = { 0 }, new = { 0 };
    AUTO_STRV struct strv before = { 0 }, after = { 0 };
    const char *hooks = NULL;
    if (!parse_file(real, &old, &before) || !parse_file(lock, &new, &after))
        return false;
    bool done = rest_is_equal(&before, &after, NULL)
        ? overwrite(path, real, &old, &new)
        : rest_is_equal(&before, &after, &hooks) && hooks && stage_hooks_path(path, top, hooks);
    if (done)
        unlinkat(directory, path_name(lock_path), 0);
    return done;
}

bool gitconfig_append(const char *path, const char *name, const char *value) {
    AUTO_CLOSE int fd = open_config(path);
    AUTO_BUF struct buf old = { 0 }, new = { 0 };
    AUTO_STRV struct strv before = { 0 };
    if (!parse_file(fd, &old, &before))
        return false;
    buf_add(&new, old.data, old.len);
    /* Two newlines end even a value that ends in a backslash. */
    buf_puts(&new, has_suffix(buf_text(&old), "\n") ? "\n" : "\n\n");
    gitfile_print_setting(&new, name, value);
    return overwrite(path, fd, &old, &new);
}

/* The path that the caller renames to, if that could be a configuration. */
static char *read_new_name(const struct seccomp_notif *report) {
    char name[PATH_MAX + 1] = "";
    uintptr_t at = (uintptr_t)report->data.args[NEW_NAME];
    size_t first = PAGE - at % PAGE;
    /* In two parts, since the next page may not be mapped. */
    char *start = (char *)at; /* NOLINT(performance-no-int-to-ptr): in another process */
    struct iovec there[] = { { start, first }, { start + first, PATH_MAX - first } };
    process_vm_readv((pid_t)report->pid, &(struct iovec){ name, PATH_MAX }, 1, there, 2, 0);
    if (name[0] != '/' || !has_suffix(name, "/config"))
        return NULL;
    AUTO_TRAIL struct trail trail = trail_follow("/", name);
    return xstrdup(trail.path);
}

static void on_report(evutil_socket_t fd, short what, void *event) {
    struct pollfd ready = { fd, POLLIN };
    struct seccomp_notif report = { 0 };
    /* Receiving blocks if there is nothing, as when the last process has gone. */
    if (poll(&ready, 1, 0) > 0 && (ready.revents & POLLHUP) && event)
        event_del(event);
    if (!(ready.revents & POLLIN) || ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0)
        return;
    if (stir_is_wanted())
        schedule_stir((pid_t)report.pid);
    bool renames = report.data.nr == RENAME_CALL && admitted.len > 0 && is_route_open();
    AUTO_FREE char *path = renames ? read_new_name(&report) : NULL;
    const char *top = path ? pairs_get(&admitted, path) : NULL;
    struct seccomp_notif_resp reply = { .id = report.id,
        .flags = top && commit(path, top) ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE };
    ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

void gitconfig_serve(struct event_base *base, int listener) {
    if ((reports = listener) < 0)
        return;
    struct event *event =
        event_new(base, listener, EV_READ | EV_PERSIST, on_report, event_self_cbarg());
    if (event == NULL || event_add(event, NULL) < 0)
        fatal("cannot watch the cell's renames");
}

void gitconfig_serve_until(int fd) {
    struct pollfd ready[] = { { fd, POLLIN }, { reports, POLLIN } };
    while (poll(ready, NITEMS(ready), -1) > 0 && !ready[0].revents && ready[1].revents == POLLIN)
        on_report(reports, EV_READ, NULL);
}
