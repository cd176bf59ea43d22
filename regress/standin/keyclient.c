/*
 * usage: keyclient SOCKET ROUTE [stall]
 * Asks kigi-keyd for one route, and prints the greeting and the reply. With stall, it sends half a
 * frame in place of the request and then waits for good.
 */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/log.h"

static bool on_head(void *context, struct msg *msg) {
    msg_num(msg);
    printf("status %d\n", (int)msg_num(msg));
    return true;
}

static bool on_data(void *context, struct msg *msg) {
    msg_num(msg);
    printf("%s", msg_bytes(msg).data);
    return true;
}

static bool on_end(void *context, struct msg *msg) {
    exit(0);
}

int main(int argc, char **argv) {
    static const struct route routes[] = { { UPLINK_HEAD, ANY_STATE, on_head },
        { UPLINK_DATA, ANY_STATE, on_data }, { UPLINK_END, ANY_STATE, on_end }, { 0 } };
    static const struct peer peer = { "kigi-keyd", routes };
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        fatal("%m");
    for (char byte = 0; byte != '\n' && read(fd, &byte, 1) == 1;)
        putchar(byte);
    fflush(stdout);
    if (argc > 3 && write(fd, &(uint32_t){ 100 }, FRAME_HEADER) > 0)
        pause();
    struct chan *service = chan_new(fd, &peer, NULL, NULL);
    chan_send(service, CLIENT_REQUEST, NUM(1), TEXT(argv[2]), TEXT(""), BYTES("", 0));
    while (chan_wait(service, -1))
        continue;
    fatal("the service hung up");
}
