/*
 * Any helper, once it is compromised. It relays for the real one, NAME.real, until the message that
 * the file trigger names, perhaps with its first field. Then it sends the next line of the file
 * deeds, and adds a byte to the file done. All of those lie beside it. After SUP_SPAWN it is that
 * job, and goes on relaying for the rest of the cell.
 *
 * A deed is steps between semicolons, which leave in one write and are followed by CHILD_FAILED:
 *   NAME|FIELD...  a well-formed frame: see spell.h
 *   oversized, unknown, short, unbacked, flood  one that is not
 *   stray          a descriptor that no frame announces; nothing follows
 *   stay           nothing follows
 */
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/chan.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/role.h"
#include "regress/standin/spell.h"

#define FILE_LIMIT (16U << 20)
#define FLOOD (2 * FRAME_FDS)

static struct event_base *loop;
static struct chan *supervisor, *real;
static char *own_path;
static struct strv trigger;
static bool forged;

static char *beside(const char *name) {
    return xasprintf("%.*s/%s", (int)(strrchr(own_path, '/') - own_path), own_path, name);
}

static void read_words(const char *name, const char *separators, struct strv *words) {
    AUTO_FREE char *path = beside(name);
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, FILE_LIMIT, &text))
        fatal("cannot read %s: %m", path);
    strv_split(words, buf_text(&text), separators);
}

/* NULL once all are done. Several forgers may ask at once. */
static char *take_deed(void) {
    AUTO_FREE char *path = beside("done");
    AUTO_STRV struct strv deeds = { 0 };
    AUTO_CLOSE int done = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    read_words("deeds", "\n", &deeds);
    size_t count = file_write_fd(done, ".", 1) ? (size_t)lseek(done, 0, SEEK_CUR) : SIZE_MAX;
    return count <= deeds.len ? xstrdup(deeds.item[count - 1]) : NULL;
}

/* Returns how many descriptors go with it. */
static size_t add_step(struct buf *out, char *step) {
    struct fd_queue fds = { 0 };
    if (streq(step, "oversized")) {
        buf_add(out, &(uint32_t){ FRAME_MAX + 1 }, FRAME_HEADER);
    } else if (streq(step, "unknown") || streq(step, "short")) {
        buf_add(out, (uint32_t[]){ 4, streq(step, "short") ? CHILD_FAILED : UINT32_MAX }, 8);
    } else if (streq(step, "unbacked")) {
        spell_frame((char[]){ "SUP_UPLINK|fd" }, "|", out, &fds);
        fd_queue_close(&fds);
    } else if (streq(step, "flood") || streq(step, "stray")) {
        return streq(step, "flood") ? FLOOD : 1;
    } else if (!streq(step, "stay") && !spell_frame(step, "|", out, &fds)) {
        fatal("there is no step %s", step);
    }
    size_t count = fds.len;
    fd_queue_close(&fds);
    return count;
}

static void forge(int fd, char *deed) {
    AUTO_BUF struct buf out = { 0 };
    bool stays = has_suffix(deed, ";stay") || has_suffix(deed, ";stray");
    size_t descriptors = 0;
    while (deed)
        descriptors += add_step(&out, strsep(&deed, ";"));
    if (!stays)
        add_step(&out, (char[]){ "CHILD_FAILED|the forger is done" });
    /* Zeros, so that each is standard input. */
    union {
        char space[CMSG_SPACE(4 * FLOOD * sizeof(int))];
        struct cmsghdr header;
    } control = { 0 };
    control.header =
        (struct cmsghdr){ CMSG_LEN(descriptors * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
    sendmsg(fd,
        &(struct msghdr){ .msg_iov = &(struct iovec){ out.data, out.len },
            .msg_iovlen = 1,
            .msg_control = &control,
            .msg_controllen = descriptors ? CMSG_SPACE(descriptors * sizeof(int)) : 0 },
        0);
}

static void on_ended(void *sink, const char *cause) {
    struct chan *other = *(struct chan **)sink;
    if (cause)
        chan_send(other, CHILD_FAILED, TEXT(cause));
    chan_flush(other);
    if (real)
        shutdown(chan_fd(real), SHUT_RDWR);
    wait(NULL);
    _exit(0);
}

static bool on_real_message(void *context, struct msg *msg) {
    chan_forward(forged ? NULL : supervisor, msg);
    return true;
}

static void start_real(void) {
    static const struct route routes[] = { { ANY_MESSAGE, ANY_STATE, on_real_message }, { 0 } };
    static const struct peer peer = { "the real helper", routes, on_ended };
    AUTO_FREE char *path = xasprintf("%s.real", own_path);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        fatal("socketpair: %m");
    if (fork() == 0) {
        dup2(ends[1], ROLE_FD);
        fcntl(ROLE_LOG_FD, F_SETFD, 0);
        execl(path, path, NULL);
        _exit(1);
    }
    close(ends[1]);
    real = chan_new(ends[0], &peer, &supervisor, loop);
}

static bool on_message(void *context, struct msg *msg) {
    bool triggers = streq(msg_name(msg->type), trigger.item[0]) &&
        (trigger.len < 2 || streq(msg->field[0].bytes.data, trigger.item[1]));
    AUTO_FREE char *deed = triggers && !forged ? take_deed() : NULL;
    if (deed && msg->type == SUP_SPAWN) {
        forge((int)msg->field[1].number, deed);
    } else if (deed) {
        forge(ROLE_FD, deed);
        forged = true;
    } else if (forged) {
        log_debug("was sent %s", msg_name(msg->type));
    } else {
        if (real == NULL)
            start_real();
        chan_forward(real, msg);
    }
    return true;
}

int main(void) {
    static const struct route routes[] = { { ANY_MESSAGE, ANY_STATE, on_message }, { 0 } };
    static const struct peer peer = { "kigi", routes, on_ended };
    if (!(own_path = realpath("/proc/self/exe", NULL)))
        return 1;
    role_start("forger", SIGKILL);
    read_words("trigger", " \n", &trigger);
    loop = event_base_new();
    supervisor = chan_new(ROLE_FD, &peer, &real, loop);
    return event_base_dispatch(loop);
}
