#include "worker/cell/account.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/guard.h"
#include "worker/cell/plan.h"

#define FILE_LIMIT (16U << 20)
#define PATIENCE_SECS 3

/* A line for /etc/passwd, then one for /etc/group. */
static struct strv lines;

/* Not with fgetpwent(), which takes three times as long. */
const struct user *account_users(void) {
    static struct user *users;
    static struct buf text;
    if (text.data || !file_read(AT_FDCWD, "/etc/passwd", FILE_LIMIT, &text))
        return users;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *field[6];
        for (size_t i = 0; i < NITEMS(field); i++)
            field[i] = strsep(&line, ":");
        char *end = NULL;
        uid_t id = field[5] ? (uid_t)strtoul(field[2], &end, 10) : 0;
        if (field[5] && end != field[2] && *field[0] != '#')
            users = NEW(struct user, users, id, field[5]);
    }
    return users;
}

static bool is_local(void) {
    const struct user *user = account_users();
    for (uid_t self = geteuid(); user && user->id != self;)
        user = user->next;
    return user != NULL;
}

static _Noreturn void describe(int out) {
    alarm(PATIENCE_SECS);
    const struct passwd *user = getpwuid(geteuid());
    if (user == NULL)
        _exit(0);
    dprintf(out, "%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid, user->pw_gecos,
        user->pw_dir, user->pw_shell);
    const struct group *group = getgrgid(getegid());
    if (group)
        dprintf(out, "%s:x:%u:\n", group->gr_name, group->gr_gid);
    _exit(0);
}

/*
 * In a child, because an NSS module may keep threads or sockets, and the keeper can have neither.
 */
void account_look_up(void) {
    int ends[2];
    if (is_local() || pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        describe(ends[1]);
    close(ends[1]);
    AUTO_BUF struct buf text = { 0 };
    file_read_fd(ends[0], FILE_LIMIT, &text);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    strv_split(&lines, buf_text(&text), "\n");
}

/* This only shows something more, so no harm is done if it fails or the mount is shed. */
static void extend(const char *name, const char *line) {
    AUTO_FREE char *path = path_join("/etc", name), *copy = path_join(PLAN_OWN_DIRECTORY, name);
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, FILE_LIMIT, &text))
        return;
    buf_printf(&text, text.len == 0 || has_suffix(text.data, "\n") ? "%s\n" : "\n%s\n", line);
    guard_publish(name, text.data);
    if (mount(copy, path, NULL, MS_BIND, NULL) < 0)
        log_debug("cannot cover %s: %m", path);
}

void account_publish(void) {
    if (lines.len > 0)
        extend("passwd", lines.item[0]);
    if (lines.len > 1)
        extend("group", lines.item[1]);
    strv_free(&lines);
}
