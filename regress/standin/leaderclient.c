/*
 * usage: leaderclient SOCKET LOCK [VERSION]
 * Asks a leader for its status with none of kigi's own checks, and prints "served" or why not. It
 * shows the lock open for writing if it can, and else for reading.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/chan.h"
#include "lib/log.h"

static bool on_message(void *context, struct msg *msg) {
    puts("served");
    exit(0);
}

static void on_ended(void *context, const char *cause) {
    fatal("refused: %s", cause ? cause : "no reason");
}

int main(int argc, char **argv) {
    static const struct route routes[] = { { ANY_MESSAGE, ANY_STATE, on_message }, { 0 } };
    static const struct peer peer = { "the leader", routes, on_ended };
    struct sockaddr_un address = { AF_UNIX };
    if (argc < 3)
        fatal("usage: leaderclient SOCKET LOCK [VERSION]");
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0), lock = open(argv[2], O_RDWR);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        fatal("unreachable: %m");
    struct chan *leader = chan_new(fd, &peer, NULL, NULL);
    chan_send(leader, CLIENT_HELLO, TEXT(argc > 3 ? argv[3] : frame_version()), TEXT("status"),
        LIST_OF(WORDS(NULL)), LIST_OF(WORDS(NULL)), FD(lock >= 0 ? lock : open(argv[2], O_RDONLY)));
    while (chan_wait(leader, -1))
        continue;
    return 1;
}
