/* The new name is random, so that a tool cannot occupy it beforehand. */
#include "worker/cell/aside.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "worker/cell/trail.h"

bool aside_put(const char *path, const char *why, struct strv *notices) {
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *name = xasprintf("%.200s.set-aside-%08x", path_name(path), arc4random());
    AUTO_CLOSE int directory = path_open(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY);
    struct stat info;
    if (directory >= 0 && fstat(directory, &info) == 0 && !(info.st_mode & S_IWUSR))
        fchmod(directory, info.st_mode | S_IWUSR);
    bool moved = directory >= 0 && renameat(directory, path_name(path), directory, name) == 0;
    if (moved)
        strv_adopt(notices,
            xasprintf("set aside %s as %s: %s; read it before you put it back", path, name, why));
    else if (errno != ENOENT)
        strv_adopt(notices,
            xasprintf("cannot set aside %s (%m): %s; read it before you run git there", path, why));
    return moved;
}
