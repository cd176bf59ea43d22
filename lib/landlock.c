#include "lib/includes.h"

#define SCOPE_SOCKETS_AND_SIGNALS 3
#define FILE_RIGHTS \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_FILE | \
        LANDLOCK_TRUNCATE | LANDLOCK_DEVICE_IOCTL | LANDLOCK_UNIX_CONNECT)

int landlock_abi(void) {
    static long abi;
    if (abi == 0)
        abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

static uint64_t known_rights(void) {
    int abi = landlock_abi();
    return (LANDLOCK_ACCESS_FS_REFER - 1) | (abi >= 2 ? LANDLOCK_ACCESS_FS_REFER : 0) |
        (abi >= 3 ? LANDLOCK_TRUNCATE : 0) | (abi >= 5 ? LANDLOCK_DEVICE_IOCTL : 0) |
        (abi >= 9 ? LANDLOCK_UNIX_CONNECT : 0);
}

void landlock_require(void) {
    fatal_if(landlock_abi() == 0,
        "this kernel has no Landlock, which kigi needs to confine itself: use Linux 5.19 or later "
        "with \"landlock\" in the lsm= boot parameter, or WSL2 in place of WSL1");
}

int landlock_new(uint64_t rights, bool scoped) {
    landlock_require();
    uint64_t scopes = scoped && landlock_abi() >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0;
    uint64_t handled[] = { rights & known_rights(), 0, scopes }; /* files, network, scopes */
    if (handled[0] == 0 && scopes == 0)
        return -1;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, handled, sizeof(handled), 0);
    fatal_if(ruleset < 0, "cannot create a Landlock ruleset: %m");
    return ruleset;
}

void landlock_allow_fd(int ruleset, int fd, uint64_t rights) {
    struct stat info;
    if (fstat(fd, &info) == 0 && !S_ISDIR(info.st_mode))
        rights &= FILE_RIGHTS;
    struct landlock_path_beneath_attr rule = { rights & known_rights(), fd };
    fatal_if(rule.allowed_access &&
            syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0,
        "cannot add a Landlock rule: %m");
}

void landlock_allow(int ruleset, const char *path, uint64_t rights) {
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        landlock_allow_fd(ruleset, fd, rights);
}

void landlock_enforce(int ruleset) {
    fatal_if(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            (ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0),
        "cannot enforce Landlock: %m");
    cleanup_fd(&ruleset);
}
