/* As much of DNS (RFC 1035) as a stub resolver asks for. */
#include "netproxy/proxy/names.h"

#include <netinet/in.h>
#include <sys/socket.h>

/* 127.77.0.0/16. Half of it stays vacant, which keeps the search for a slot short. */
#define FIRST_ADDRESS 0x7f4d0000U
#define SLOTS 65536U
#define NAME_LIMIT (SLOTS / 2)
#define HEADER_SIZE 12
#define QUERY_LIMIT 512
#define LABEL_LIMIT 63
#define QUERIES_PER_TURN 64
#define TTL_SECONDS 5

enum { FLAG_REPLY = 0x80, FLAG_OPCODE = 0x78, FLAG_AUTHORITY = 0x04, FLAG_RECURSE = 0x01 };
enum { FLAG_CAN_RECURSE = 0x80, CODE_OK = 0, CODE_FORMAT, CODE_FAILURE, CODE_NO_NAME };
enum { TYPE_A = 1, CLASS_INTERNET = 1, POINTER = 0xc0 };

static char *slots[SLOTS];
static size_t taken;

bool names_cover(uint32_t address) {
    return address - FIRST_ADDRESS < SLOTS;
}

const char *names_find(uint32_t address) {
    return names_cover(address) ? slots[address - FIRST_ADDRESS] : NULL;
}

/* By hash, so that a restarted proxy does not hand a remembered address to another name. */
static uint32_t address_of(const char *name) {
    if (streq(name, "localhost") || has_suffix(name, ".localhost"))
        return INADDR_LOOPBACK;
    uint32_t hash = 2166136261U;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619U;
    uint32_t slot = (hash ^ hash >> 16) % SLOTS;
    while (slots[slot] && !streq(slots[slot], name))
        slot = (slot + 1) % SLOTS;
    if (!slots[slot]) {
        if (taken == NAME_LIMIT)
            return 0;
        slots[slot] = xstrdup(name);
        taken++;
    }
    return FIRST_ADDRESS + slot;
}

/* Returns where the question ends, or 0. */
static size_t read_question(struct bytes query, struct buf *name) {
    const uint8_t *data = (const uint8_t *)query.data;
    size_t at = HEADER_SIZE;
    if (data[2] & FLAG_OPCODE || data[4] != 0 || data[5] != 1)
        return 0;
    for (; at < query.len && data[at]; at += 1 + data[at]) {
        if (data[at] > LABEL_LIMIT || at + 1 + data[at] > query.len ||
            memchr(data + at + 1, '.', data[at]))
            return 0;
        buf_add(name, data + at + 1, data[at]);
        buf_putc(name, '.');
    }
    return at + 5 <= query.len ? at + 5 : 0;
}

/* Test suites count on .invalid to fail, and a reverse lookup has no answer here. */
static bool exists(struct host *host, const struct buf *name) {
    return host_parse_name(host, buf_text(name), name->len) && !host->numeric &&
        !has_suffix(host->name, ".invalid") && !has_suffix(host->name, ".arpa");
}

void names_answer(struct bytes query, struct buf *reply) {
    const uint8_t *data = (const uint8_t *)query.data;
    if (query.len < HEADER_SIZE || data[2] & FLAG_REPLY)
        return;
    AUTO_BUF struct buf name = { 0 };
    struct host host;
    size_t end = read_question(query, &name);
    uint8_t code = !end ? CODE_FORMAT : exists(&host, &name) ? CODE_OK : CODE_NO_NAME;
    uint32_t address = 0;
    if (code == CODE_OK &&
        !memcmp(data + end - 4, (uint8_t[]){ 0, TYPE_A, 0, CLASS_INTERNET }, 4) &&
        !(address = htonl(address_of(host.name))))
        code = CODE_FAILURE;

    const uint8_t header[HEADER_SIZE] = { data[0], data[1],
        FLAG_REPLY | FLAG_AUTHORITY | (data[2] & (FLAG_OPCODE | FLAG_RECURSE)),
        FLAG_CAN_RECURSE | code, 0, end != 0, 0, address != 0 };
    const uint8_t record[] = { POINTER, HEADER_SIZE, 0, TYPE_A, 0, CLASS_INTERNET, 0, 0, 0,
        TTL_SECONDS, 0, sizeof(address) };
    buf_add(reply, header, sizeof(header));
    if (end)
        buf_add(reply, data + HEADER_SIZE, end - HEADER_SIZE);
    if (address) {
        buf_add(reply, record, sizeof(record));
        buf_add(reply, &address, sizeof(address));
    }
}

void names_serve(int fd) {
    for (int round = 0; round < QUERIES_PER_TURN; round++) {
        char query[QUERY_LIMIT];
        struct sockaddr_in client;
        socklen_t size = sizeof(client);
        ssize_t len = recvfrom(fd, query, sizeof(query), 0, &client, &size);
        if (len < 0)
            return;
        AUTO_BUF struct buf reply = { 0 };
        names_answer((struct bytes){ query, (size_t)len }, &reply);
        if (reply.len)
            sendto(fd, reply.data, reply.len, 0, &client, size);
    }
}
