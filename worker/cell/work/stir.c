#include "worker/cell/work/stir.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>

#include "lib/file.h"
#include "lib/strv.h"
#include "worker/cell/work/setting.h"

#define STAT_LIMIT 4096
#define LOW_HALF (BYTE_ORDER == BIG_ENDIAN ? 4 : 0)

/* A negative number is a call that this architecture lacks. */
static const int naming_calls[] = { SCMP_SYS(creat), SCMP_SYS(openat2), SCMP_SYS(mkdir),
    SCMP_SYS(mkdirat), SCMP_SYS(mknod), SCMP_SYS(mknodat), SCMP_SYS(link), SCMP_SYS(linkat),
    SCMP_SYS(symlink), SCMP_SYS(symlinkat), SCMP_SYS(rename), SCMP_SYS(renameat),
    SCMP_SYS(renameat2), SCMP_SYS(bind) };
static const struct {
    int call;
    unsigned flags_at;
} opening_calls[] = {
    { SCMP_SYS(open), offsetof(struct seccomp_data, args[1]) + LOW_HALF },
    { SCMP_SYS(openat), offsetof(struct seccomp_data, args[2]) + LOW_HALF },
};
/* By an ioctl, btrfs and bcachefs can give a name to a snapshot of a whole tree. */
enum { BTRFS_REQUESTS = 0x9400, BCACHEFS_REQUESTS = 0xbc00, REQUEST_TYPE = 0xff00 };

static int host_proc = -1;
static struct strv threads;

bool stir_is_wanted(void) {
    return setting_flag("serves", false);
}

size_t stir_write_filter(struct sock_filter *code) {
    const struct sock_filter report = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    size_t len = 0;
    for (size_t i = 0; i < NITEMS(naming_calls); i++) {
        code[len++] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (unsigned)naming_calls[i], 0, 1);
        code[len++] = report;
    }
    for (size_t i = 0; i < NITEMS(opening_calls); i++) {
        const struct sock_filter test[] = {
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)opening_calls[i].call, 0, 4),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, opening_calls[i].flags_at),
            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_CREAT | O_WRONLY | O_RDWR, 0, 1),
            report,
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        memcpy(code + len, test, sizeof(test));
        len += NITEMS(test);
    }
    const struct sock_filter requests[] = {
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SCMP_SYS(ioctl), 0, 6),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1]) + LOW_HALF),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, REQUEST_TYPE),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BTRFS_REQUESTS, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BCACHEFS_REQUESTS, 0, 1),
        report,
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    memcpy(code + len, requests, sizeof(requests));
    return len + NITEMS(requests);
}

void stir_start(void) {
    if (stir_is_wanted())
        host_proc = open("/proc", O_PATH | O_CLOEXEC);
}

void stir_note(pid_t thread) {
    AUTO_FREE char *id = xasprintf("%d", thread);
    strv_add_once(&threads, id);
}

/* A thread could starve itself of the processor, so that its call takes effect much later. */
static bool may_be_in_call(const char *id) {
    AUTO_FREE char *path = xasprintf("%s/stat", id);
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(host_proc, path, STAT_LIMIT, &text))
        return sched_getscheduler((pid_t)strtol(id, NULL, 10)) >= 0;
    const char *name_end = strrchr(buf_text(&text), ')');
    return name_end == NULL || has_prefix(name_end, ") R") || has_prefix(name_end, ") D");
}

bool stir_take(void) {
    AUTO_STRV struct strv before = threads;
    threads = (struct strv){ 0 };
    STRV_EACH (id, &before)
        if (may_be_in_call(id))
            strv_add(&threads, id);
    return before.len > 0;
}
