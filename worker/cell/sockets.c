/* Neither a read-only mount nor a network namespace stops a connect to a socket's path. */
#include "worker/cell/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/cell/guard.h"
#include "worker/cell/trail.h"

#define ABI_WITH_UNIX_SOCKETS 9
#define TABLE_LIMIT (64U << 20)

static int table = -1, host_proc = -1;
/* The table gives each name as it was bound, and not the directory that a relative one meant. */
static struct strv absolute, relative, working_directories;

static void read_table(void) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv lines = { 0 };
    strv_free(&absolute);
    strv_free(&relative);
    lseek(table, 0, SEEK_SET);
    file_read_fd(table, TABLE_LIMIT, &text);
    strv_split(&lines, buf_text(&text), "\n");
    STRV_EACH (line, &lines) {
        int start = 0;
        sscanf(line, "%*x: %*s %*s %*s %*s %*s %*s %n", &start);
        if (start > 0 && line[start] != '\0' && line[start] != '@')
            strv_add_once(line[start] == '/' ? &absolute : &relative, line + start);
    }
}

void sockets_start(void) {
    if (landlock_abi() >= ABI_WITH_UNIX_SOCKETS)
        return;
    table = open("/proc/self/net/unix", O_RDONLY | O_CLOEXEC);
    host_proc = open("/proc", O_PATH | O_CLOEXEC);
    if (table < 0)
        fatal("cannot list the host's sockets in order to hide them: %m");
    read_table();
    AUTO_STRV struct strv processes = { 0 };
    if (relative.len > 0)
        path_list("/proc", "", &processes);
    STRV_EACH (process, &processes) {
        AUTO_FREE char *link = path_join(process, "cwd");
        AUTO_FREE char *directory = path_read_link(link);
        if (directory)
            strv_add_once(&working_directories, directory);
    }
}

/* A datagram socket tells a server from a leftover file, and that server notices nothing. */
static bool is_served(int file) {
    struct sockaddr_un address = { AF_UNIX };
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof(address.sun_path), "self/fd/%d", file);
    bool stale = fchdir(host_proc) == 0 && connect(probe, &address, sizeof(address)) < 0 &&
        errno == ECONNREFUSED;
    return chdir("/") < 0 || !stale;
}

static void mask_socket(const char *path) {
    struct stat info;
    if (stat(path, &info) == 0 && S_ISSOCK(info.st_mode))
        guard_hold(GUARD_MASK, path);
}

void sockets_mask(void) {
    if (table < 0)
        return;
    read_table();
    STRV_EACH (path, &absolute)
        mask_socket(path);
    STRV_EACH (name, &relative)
        STRV_EACH (directory, &working_directories) {
            AUTO_FREE char *path = path_join(directory, name);
            mask_socket(path);
        }
}

void sockets_found(const char *path, bool suspect) {
    bool foreign = !suspect;
    STRV_EACH (name, &relative)
        foreign |= streq(path_name(name), path_name(path));
    AUTO_CLOSE int file = table >= 0 && foreign ? path_open(AT_FDCWD, path, O_PATH) : -1;
    if (file >= 0 && is_served(file))
        guard_hold(GUARD_MASK, path);
}
