/* The listeners stay open while no proxy runs, so clients wait and nothing passes. */
#include "worker/cell/net/door.h"

#include <event2/event.h>
#include <sys/socket.h>

/* A proxy that ends sooner than this is taken to be unable to run. */
#define SHORT_LIFE_MS 1000

static struct door {
    struct door *next;
    int port, fd;
    struct event *first_client;
} * doors;
static struct event_base *loop;
static struct chan *supervisor;
static bool handed_over;
static int64_t handed_at_ms;

static void hand_over(const struct door *door) {
    event_del(door->first_client);
    chan_send(supervisor, CELL_LISTENER, NUM(door->port), FD(door->fd));
}

static void on_first_client(evutil_socket_t fd, short what, void *unused) {
    handed_over = true;
    handed_at_ms = monotonic_ms();
    for (const struct door *door = doors; door; door = door->next)
        hand_over(door);
}

void door_start(struct event_base *base, struct chan *to) {
    loop = base;
    supervisor = to;
}

void door_add(int port, int fd) {
    struct door *door = xcalloc(1, sizeof(*door));
    *door = (struct door){ doors, port, fd, event_new(loop, fd, EV_READ, on_first_client, NULL) };
    doors = door;
    evutil_make_socket_nonblocking(fd);
    if (handed_over)
        hand_over(door);
    else
        event_add(door->first_client, NULL);
}

/* Returns whether there was a client or a datagram. */
static bool turn_away(int fd) {
    AUTO_CLOSE int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    return client >= 0 || recv(fd, NULL, 0, 0) == 0;
}

void door_take_back(void) {
    for (const struct door *door = doors; door && handed_over; door = door->next) {
        /* Waiting clients would start a proxy that cannot run again and again. */
        while (monotonic_ms() - handed_at_ms < SHORT_LIFE_MS && turn_away(door->fd))
            continue;
        event_add(door->first_client, NULL);
    }
    handed_over = false;
}
