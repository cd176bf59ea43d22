/* Which hosts a network policy allows. */
#pragma once

#include "lib/strv.h"

#define HOST_NAME_SIZE 254
#define HOST_TEXT_SIZE (HOST_NAME_SIZE + 8)

enum host_class { HOST_PUBLIC, HOST_LOOPBACK, HOST_PRIVATE, HOST_LINK_LOCAL, HOST_RESERVED };

/* The outcome of a question. Once it is withdrawn, its connections are judged anew. */
enum network_verdict { VERDICT_NO, VERDICT_YES, VERDICT_WITHDRAWN };

/* A destination, parsed once: what is checked is what is dialled. */
struct host {
    char name[HOST_NAME_SIZE]; /* lower case with no final dot, or the address in usual form */
    bool numeric;
    uint8_t address[16]; /* if numeric; IPv4 is in its mapped form */
    int port;
};

/* Parses a name or an address, with no port or brackets. Odd numeric spellings are refused. */
bool host_parse_name(struct host *host, const char *text, size_t len);
/* Parses host, host:port or [address]:port. */
bool host_parse(struct host *host, const char *text, size_t len, int default_port);
/* Makes host the 4 or 16 bytes of address, and keeps its port. */
void host_set_address(struct host *host, const void *address, size_t len);
bool host_is_ipv4(const struct host *host);
/* Writes host:port, or with shortest the entry that allows it. Returns text. */
char *host_text(const struct host *host, bool shortest, char text[HOST_TEXT_SIZE]);
/* An address that wraps an IPv4 one has the class of that. Of names, only localhost is special. */
enum host_class host_classify(const struct host *host);
/* Whether an entry matches. A block matches a special address only from within its range. */
bool host_listed(const struct strv *entries, const struct host *host);

/* What is wrong with an entry (host, *.domain, address or CIDR block, optional port), or NULL. */
const char *host_entry_fault(const char *entry);
/* Whether entries allow everything that entry does. */
bool host_entries_cover(const struct strv *entries, const char *entry);
