/* A thread per lookup. It shares nothing but its own record, and hands that back through a pipe. */
#include "netproxy/proxy/resolve.h"

#include <event2/event.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

#include "lib/log.h"

#define THREAD_LIMIT 32

static TAILQ_HEAD(, lookup) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static int finished[2];
static int threads;

static void add_address(struct lookup *lookup, const void *address, size_t len) {
    struct host host;
    host_set_address(&host, address, len);
    if (lookup->count < LOOKUP_ADDRESSES)
        memcpy(lookup->address[lookup->count++].bytes, host.address, sizeof(host.address));
}

/* Without IPv4 a connect fails at once, whereas broken IPv6 tends to stay silent. */
static void *look_up(void *context) {
    struct lookup *lookup = context;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found = NULL;
    lookup->fault = gai_strerror(getaddrinfo(lookup->host.name, NULL, &hints, &found));
    for (const struct addrinfo *at = found; at; at = at->ai_next)
        if (at->ai_family == AF_INET && lookup->count < LOOKUP_ADDRESSES / 2)
            add_address(lookup, &((struct sockaddr_in *)at->ai_addr)->sin_addr, 4);
    for (const struct addrinfo *at = found; at; at = at->ai_next)
        if (at->ai_family == AF_INET6)
            add_address(lookup, &((struct sockaddr_in6 *)at->ai_addr)->sin6_addr, 16);
    if (found)
        freeaddrinfo(found);
    if (write(finished[1], &context, sizeof(context)) < 0)
        fatal("cannot report a lookup: %m");
    return NULL;
}

static void finish(struct lookup *lookup) {
    lookup->done = true;
    lookup->running = false;
    if (lookup->wake)
        event_active(lookup->wake, EV_TIMEOUT, 0);
    else
        free(lookup);
}

static void start_waiting(void) {
    for (struct lookup *lookup; threads < THREAD_LIMIT && (lookup = TAILQ_FIRST(&waiting));) {
        pthread_t thread;
        TAILQ_REMOVE(&waiting, lookup, link);
        lookup->running = true;
        if (pthread_create(&thread, NULL, look_up, lookup) == 0) {
            pthread_detach(thread);
            threads++;
        } else {
            lookup->fault = "the limit on processes leaves no thread for the resolver";
            finish(lookup);
        }
    }
}

static void on_finished(evutil_socket_t fd, short what, void *unused) {
    void *lookup = NULL;
    if (read(fd, &lookup, sizeof(lookup)) != sizeof(lookup))
        fatal("cannot collect a lookup: %m");
    threads--;
    finish(lookup);
    start_waiting();
}

void resolve_init(struct event_base *base) {
    static struct event *readable;
    if (pipe2(finished, O_CLOEXEC) < 0 ||
        !(readable = event_new(base, finished[0], EV_READ | EV_PERSIST, on_finished, NULL)) ||
        event_add(readable, NULL) < 0)
        fatal("cannot set up the resolver: %m");
}

struct lookup *resolve_start(const struct host *host, struct event *wake) {
    struct lookup *lookup = xcalloc(1, sizeof(*lookup));
    *lookup = (struct lookup){ .host = *host, .wake = wake, .done = true };
    if (host->numeric) {
        add_address(lookup, host->address, sizeof(host->address));
    } else if (host_classify(host) == HOST_LOOPBACK) {
        add_address(lookup, (uint8_t[]){ 127, 0, 0, 1 }, 4);
        add_address(lookup, &in6addr_loopback, 16);
    } else {
        lookup->done = false;
        TAILQ_INSERT_TAIL(&waiting, lookup, link);
        start_waiting();
    }
    return lookup;
}

struct host resolve_address(const struct lookup *lookup, size_t index) {
    struct host address = { .port = lookup->host.port };
    host_set_address(&address, lookup->address[index].bytes, sizeof(address.address));
    return address;
}

void resolve_free(struct lookup *lookup) {
    if (lookup && lookup->running) {
        lookup->wake = NULL;
        return;
    }
    if (lookup && !lookup->done)
        TAILQ_REMOVE(&waiting, lookup, link);
    free(lookup);
}
