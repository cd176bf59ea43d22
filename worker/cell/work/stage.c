/*
 * The keeper holds the proposed files in its own memory from the question to the answer, and writes
 * them as new files behind the guard. So what the person read is what git will run.
 */
#include "worker/cell/work/stage.h"

#include <bsd/sys/queue.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"
#include "policy/glob.h"
#include "worker/cell/guard.h"
#include "worker/cell/plan.h"
#include "worker/cell/work/gitconfig.h"
#include "worker/cell/work/setting.h"
#include "worker/cell/work/trim.h"
#include "worker/tools/diff.h"

#define FILE_LIMIT (64U << 10)
#define FILES_LIMIT 128
#define COPY_SIZE "16m"

/* A listing is sorted pairs: a file's name, and its text after a letter for what it is. */
enum { PLAIN = 'f', PROGRAM = 'x', LINK = 'l' };

struct stage {
    TAILQ_ENTRY(stage) link;
    char *path;
    int copy; /* or -1 */
    dev_t device;
    struct strv real; /* as it was copied */
};

static TAILQ_HEAD(, stage) stages = TAILQ_HEAD_INITIALIZER(stages);

/* A change to core.hooksPath that has been asked for, and then the one that is proposed. */
static struct hooks_path { char *config, *value, *directory; } wanted;
static struct {
    char *directory;
    struct hooks_path setting;
    struct strv before, after;
} proposal;

bool stage_may_change(const char *path) {
    for (const struct strv *const *rules =
             (const struct strv *[]){ &plan.deny, &plan.protect, NULL };
         *rules; rules++)
        STRV_EACH (rule, *rules)
            if (glob_covers(rule, path))
                return false;
    STRV_EACH (sealed, &plan.sealed)
        if (path_within(path, sealed) || path_within(sealed, path))
            return false;
    return plan_writes(path);
}

static bool add_entry(int directory, const char *name, struct strv *listing) {
    AUTO_BUF struct buf text = { 0 };
    struct stat info;
    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISLNK(info.st_mode)) {
        buf_putc(&text, LINK);
        ssize_t len = readlinkat(directory, name, buf_reserve(&text, FILE_LIMIT), FILE_LIMIT);
        buf_commit(&text, len < 0 ? 0 : (size_t)len);
    } else {
        AUTO_CLOSE int fd =
            S_ISREG(info.st_mode) ? path_open(directory, name, O_RDONLY | O_NONBLOCK) : -1;
        buf_putc(&text, info.st_mode & S_IXUSR ? PROGRAM : PLAIN);
        if (!file_read_fd(fd, FILE_LIMIT, &text))
            return false;
    }
    pairs_add(listing, name, buf_text(&text));
    return strlen(buf_text(&text)) == text.len && !strpbrk(name, "\n\r");
}

/*
 * Returns false unless the directory holds only a few short texts and links. Samples are left out.
 */
static bool list(int directory, struct strv *listing) {
    struct dirent **entries = NULL;
    int count = scandirat(directory, ".", &entries, NULL, alphasort);
    bool whole = count >= 0 && count <= FILES_LIMIT;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (whole && !streq(name, ".") && !streq(name, "..") && !has_suffix(name, ".sample"))
            whole = add_entry(directory, name, listing);
        free(entries[i]);
    }
    free(entries);
    return whole;
}

static bool is_same(const struct strv *one, const struct strv *other) {
    size_t i = 0;
    while (i < one->len && i < other->len && streq(one->item[i], other->item[i]))
        i++;
    return i == one->len && i == other->len;
}

static bool put_entry(int directory, const char *name, const char *entry) {
    AUTO_FREE char *new = xasprintf(".new-%08x", arc4random());
    AUTO_CLOSE int fd = entry[0] == LINK
        ? -1
        : openat(directory, new, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
              entry[0] == PROGRAM ? 0755 : 0644);
    bool done = (entry[0] == LINK ? symlinkat(entry + 1, directory, new) == 0
                                  : file_write_fd(fd, entry + 1, strlen(entry + 1))) &&
        renameat(directory, new, directory, name) == 0;
    if (!done)
        unlinkat(directory, new, 0);
    return done;
}

/* Makes the directory hold the listing, apart from entries that are as in kept. */
static bool put_listing(int directory, const struct strv *listing, const struct strv *kept) {
    struct dirent **entries = NULL;
    int count = scandirat(directory, ".", &entries, NULL, NULL);
    bool done = count >= 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!streq(name, ".") && !streq(name, "..") && !has_suffix(name, ".sample") &&
            (!pairs_get(listing, name) || entries[i]->d_type == DT_DIR))
            trim_remove(directory, name);
        free(entries[i]);
    }
    free(entries);
    PAIRS_EACH (name, entry, listing)
        if (!streq(pairs_get(kept, name), entry))
            done &= put_entry(directory, name, entry);
    return done;
}

void stage_admit(const char *path) {
    struct stage *stage = NULL;
    TAILQ_FOREACH (stage, &stages, link)
        if (streq(stage->path, path))
            return;
    /* Husky writes its files again at each npm install, which must work unattended too. */
    if (!stage_may_change(path) || plan.sandbox.writes != WRITE_WORKSPACE ||
        !(has_suffix(path, "/.husky/_") || setting_flag("attended", false)))
        return;
    stage = xcalloc(1, sizeof(*stage));
    *stage = (struct stage){ .path = xstrdup(path), .copy = -1 };
    TAILQ_INSERT_TAIL(&stages, stage, link);
}

bool stage_is_copy(dev_t device) {
    const struct stage *stage = NULL;
    TAILQ_FOREACH (stage, &stages, link)
        if (stage->copy >= 0 && stage->device == device)
            return true;
    return false;
}

static bool mount_copy(struct stage *stage, int target) {
    AUTO_CLOSE int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
    struct stat info;
    cleanup_fd(&stage->copy);
    strv_free(&stage->real);
    stage->copy = -1;
    if (fsconfig(context, FSCONFIG_SET_STRING, "size", COPY_SIZE, 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_STRING, "mode", "755", 0) < 0 ||
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return false;
    AUTO_CLOSE int copy = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
    if (fstat(copy, &info) < 0 || !view_attach(copy, target))
        return false;
    stage->device = info.st_dev;
    stage->copy = dup(copy);
    return true;
}

static int is_sample(const struct dirent *entry) {
    return has_suffix(entry->d_name, ".sample");
}

/* A copy lacks samples. In a work tree, git would commit them as deleted. */
static bool may_track_samples(int directory) {
    struct dirent **entries = NULL;
    if (faccessat(directory, "../HEAD", F_OK, 0) == 0)
        return false;
    int count = scandirat(directory, ".", &entries, is_sample, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count != 0;
}

/* A rule's guard inside the directory would be lost under the copy. */
static bool holds_guards(const char *path, const struct strv *listing) {
    PAIRS_EACH (name, entry, listing) {
        AUTO_FREE char *file = path_join(path, name);
        if (!stage_may_change(file) || has_prefix(name, ".env"))
            return true;
    }
    return false;
}

static void prepare(struct stage *stage, bool afresh) {
    AUTO_CLOSE int real = guard_open_beneath(stage->path, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int shown = path_open(AT_FDCWD, stage->path, O_PATH | O_DIRECTORY);
    AUTO_STRV struct strv listing = { 0 };
    struct stat info;
    if (fstat(shown, &info) < 0)
        return;
    bool mounted = stage->copy >= 0 && info.st_dev == stage->device;
    if (!list(real, &listing) || holds_guards(stage->path, &listing) || may_track_samples(real)) {
        if (mounted && umount2(stage->path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
            guard_hold(GUARD_READ_ONLY, stage->path);
        cleanup_fd(&stage->copy);
        stage->copy = -1;
        return;
    }
    if (mounted ? !afresh && is_same(&listing, &stage->real) : !mount_copy(stage, shown))
        return;
    put_listing(stage->copy, &listing, &(struct strv){ 0 });
    strv_free(&stage->real);
    strv_add_all(&stage->real, strv_items(&listing));
}

void stage_prepare(void) {
    struct stage *stage = NULL;
    TAILQ_FOREACH (stage, &stages, link)
        prepare(stage, false);
}

static void forget_setting(struct hooks_path *setting) {
    free(setting->config);
    free(setting->value);
    free(setting->directory);
    *setting = (struct hooks_path){ 0 };
}

bool stage_hooks_path(const char *config, const char *top, const char *value) {
    AUTO_FREE char *directory = path_clean(value, top);
    if (!setting_flag("attended", false) || strchr("~%:", value[0]) || strstr(value, "..") ||
        strpbrk(value, "\n\r") || !path_within(directory, top) || streq(directory, top) ||
        !stage_may_change(directory))
        return false;
    forget_setting(&wanted);
    wanted = (struct hooks_path){ xstrdup(config), xstrdup(value), xstrdup(directory) };
    return true;
}

static void describe_entry(struct buf *out, const char *name, const char *old, const char *new) {
    AUTO_BUF struct buf from = { 0 }, to = { 0 };
    if (streq(old, new))
        return;
    buf_printf(out, "%s: %s\n", name,
        new == NULL             ? "removed"
            : new[0] == PROGRAM ? "executable"
                                : "not executable");
    buf_puts(&from, old ? old + 1 : "");
    buf_puts(&to, new ? new + 1 : "");
    /* A file that only now becomes executable is shown whole. */
    diff_unified(out, name, old && (!new || old[0] == new[0]) ? &from : NULL, &to);
}

/* The person cannot judge a link by its text. */
static bool has_new_link(const struct strv *before, const struct strv *after) {
    PAIRS_EACH (name, entry, after)
        if (entry[0] == LINK && !streq(pairs_get(before, name), entry))
            return true;
    return false;
}

static void forget_proposal(void) {
    struct stage *stage = NULL;
    TAILQ_FOREACH (stage, &stages, link)
        if (streq(stage->path, proposal.directory))
            prepare(stage, true);
    xreplace(&proposal.directory, NULL);
    forget_setting(&proposal.setting);
    strv_free(&proposal.before);
    strv_free(&proposal.after);
}

static void propose(struct chan *supervisor, bool readable, struct strv *notices) {
    const char *path = proposal.directory;
    bool fit = readable && !has_new_link(&proposal.before, &proposal.after);
    if (!fit || !setting_flag("attended", false)) {
        strv_adopt(notices,
            xasprintf("the hooks in %s were not installed: %s", path,
                fit ? "nobody is here to review them"
                    : "only short text files can be reviewed, and no links or "
                      "directories"));
        forget_proposal();
        return;
    }
    AUTO_BUF struct buf text = { 0 }, shown = { 0 };
    buf_printf(
        &text, "In %s%s\n", path, proposal.setting.value ? ", which becomes core.hooksPath" : "");
    PAIRS_EACH (name, entry, &proposal.after)
        describe_entry(&text, name, pairs_get(&proposal.before, name), entry);
    PAIRS_EACH (name, entry, &proposal.before)
        if (!pairs_get(&proposal.after, name))
            describe_entry(&text, name, entry, NULL);
    text_add_visible(&shown, text.data, text.len);
    chan_send(supervisor, CELL_PROPOSAL, BUF(&shown));
    strv_adopt(notices, xasprintf("the hooks in %s await the person's review", path));
}

void stage_review(struct chan *supervisor, struct strv *notices) {
    if (proposal.directory == NULL && wanted.directory) {
        AUTO_CLOSE int directory = path_open(AT_FDCWD, wanted.directory, O_PATH);
        proposal.directory = xstrdup(wanted.directory);
        proposal.setting = wanted;
        wanted = (struct hooks_path){ 0 };
        propose(supervisor, list(directory, &proposal.after), notices);
    }
    const struct stage *stage = NULL;
    TAILQ_FOREACH (stage, &stages, link) {
        if (proposal.directory || stage->copy < 0)
            continue;
        bool readable = list(stage->copy, &proposal.after);
        if (readable && is_same(&proposal.after, &stage->real)) {
            strv_free(&proposal.after);
            continue;
        }
        proposal.directory = xstrdup(stage->path);
        strv_add_all(&proposal.before, strv_items(&stage->real));
        propose(supervisor, readable, notices);
    }
}

static bool install(void) {
    const struct hooks_path *setting = &proposal.setting;
    AUTO_CLOSE int real = guard_open_beneath(proposal.directory, O_PATH | O_DIRECTORY);
    AUTO_STRV struct strv now = { 0 };
    if (real < 0)
        return false;
    guard_hold(GUARD_READ_ONLY, proposal.directory);
    AUTO_FREE char *fault = guard_take_fault();
    if (fault || !list(real, &now) ||
        !is_same(&now, setting->value ? &proposal.after : &proposal.before)) {
        errno = ESTALE;
        return false;
    }
    /* Files that tools made are written anew, since a command may still have them open. */
    return put_listing(real, &proposal.after, &proposal.before) &&
        (!setting->value || gitconfig_append(setting->config, "core.hooksPath", setting->value));
}

void stage_settle(bool approved, struct strv *notices) {
    if (proposal.directory && approved && !install())
        strv_adopt(notices,
            xasprintf("the hooks in %s were not installed: %s", proposal.directory,
                errno == ESTALE ? "they changed during the review" : strerror(errno)));
    forget_proposal();
}
