/* Host names, addresses and the entries that allow them. */
#include "policy/host.h"

#include "lib/includes.h"

#include <arpa/inet.h>

#define IPV4_AT 96
#define IPV4(a, b, c, bits) { [10] = 0xff, 0xff, a, b, c }, IPV4_AT + (bits)

struct entry {
    struct host host; /* port 0 stands for 80 and 443 */
    bool subdomains;
    int bits;
};

/* The special-purpose ranges. The first match counts. */
static const struct range {
    uint8_t prefix[16];
    int bits;
    enum host_class class;
    int wraps_at; /* the bit at which an IPv4 address starts, which then decides */
} ranges[] = {
    { IPV4(0, 0, 0, 8), HOST_RESERVED },
    { IPV4(10, 0, 0, 8), HOST_PRIVATE },
    { IPV4(100, 64, 0, 10), HOST_PRIVATE },
    { IPV4(127, 0, 0, 8), HOST_LOOPBACK },
    { IPV4(169, 254, 0, 16), HOST_LINK_LOCAL },
    { IPV4(172, 16, 0, 12), HOST_PRIVATE },
    { IPV4(192, 0, 0, 24), HOST_RESERVED },
    { IPV4(192, 0, 2, 24), HOST_RESERVED },
    { IPV4(192, 88, 99, 24), HOST_RESERVED },
    { IPV4(192, 168, 0, 16), HOST_PRIVATE },
    { IPV4(198, 18, 0, 15), HOST_RESERVED },
    { IPV4(198, 51, 100, 24), HOST_RESERVED },
    { IPV4(203, 0, 113, 24), HOST_RESERVED },
    { IPV4(224, 0, 0, 3), HOST_RESERVED },
    /* Azure's host agent: a public address that only its own machines reach. */
    { { [10] = 0xff, 0xff, 168, 63, 129, 16 }, 128, HOST_LINK_LOCAL },
    { IPV4(0, 0, 0, 0), HOST_PUBLIC },
    { { [15] = 1 }, 128, HOST_LOOPBACK },
    { { 0, 0x64, 0xff, 0x9b }, 96, HOST_PUBLIC, 96 }, /* NAT64 */
    { { 0, 0x64, 0xff, 0x9b, 0, 1 }, 48, HOST_PRIVATE },
    { { 0x20, 0x01 }, 23, HOST_RESERVED }, /* Teredo among others */
    { { 0x20, 0x01, 0x0d, 0xb8 }, 32, HOST_RESERVED },
    { { 0x20, 0x02 }, 16, HOST_PUBLIC, 16 }, /* 6to4 */
    { { 0x3f, 0xff }, 20, HOST_RESERVED },
    { { 0x20 }, 3, HOST_PUBLIC },
    { { 0xfc }, 7, HOST_PRIVATE },
    { { 0xfe, 0x80 }, 10, HOST_LINK_LOCAL },
    { { 0xfe, 0xc0 }, 10, HOST_PRIVATE },
}, unassigned = { { 0 }, 8, HOST_RESERVED };

static bool same_prefix(const uint8_t *a, const uint8_t *b, int bits) {
    int whole = bits / 8, rest = bits % 8;
    return !memcmp(a, b, (size_t)whole) && (!rest || !((a[whole] ^ b[whole]) >> (8 - rest)));
}

/* A decimal number up to max, or -1. */
static int parse_number(const char *text, size_t len, int max) {
    int value = len ? 0 : -1;
    for (size_t i = 0; i < len; i++)
        if (!isdigit((unsigned char)text[i]) || (value = value * 10 + text[i] - '0') > max)
            return -1;
    return value;
}

bool host_is_ipv4(const struct host *host) {
    return host->numeric && same_prefix(host->address, ranges[0].prefix, IPV4_AT);
}

void host_set_address(struct host *host, const void *address, size_t len) {
    memcpy(host->address, ranges[0].prefix, sizeof(host->address));
    memcpy(host->address + sizeof(host->address) - len, address, len);
    host->numeric = true;
    int skipped = host_is_ipv4(host) ? IPV4_AT / 8 : 0;
    inet_ntop(skipped ? AF_INET : AF_INET6, host->address + skipped, host->name, HOST_NAME_SIZE);
}

static bool labels_valid(const char *label) {
    for (size_t len;; label += len + 1) {
        len = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-");
        if (!len || len > 63 || (label[len] && label[len] != '.'))
            return false;
        /* A resolver reads 127.1, 0177.0.0.1 and 0x7f000001 as addresses. */
        if (!label[len])
            return has_prefix(label, "0x") ? label[2 + strspn(label + 2, "0123456789abcdef")]
                                           : label[strspn(label, "0123456789")];
    }
}

bool host_parse_name(struct host *host, const char *text, size_t len) {
    *host = (struct host){ 0 };
    len -= len && text[len - 1] == '.';
    if (len >= sizeof(host->name) || memchr(text, '\0', len))
        return false;
    for (size_t i = 0; i < len; i++)
        host->name[i] = (char)tolower((unsigned char)text[i]);
    uint8_t address[16];
    if (inet_pton(AF_INET, host->name, address) == 1)
        host_set_address(host, address, 4);
    else if (inet_pton(AF_INET6, host->name, address) == 1)
        host_set_address(host, address, 16);
    return host->numeric || labels_valid(host->name);
}

bool host_parse(struct host *host, const char *text, size_t len, int default_port) {
    const char *colon = memrchr(text, ':', len);
    int port = default_port;
    if (colon && colon > text && (colon[-1] == ']' || colon == memchr(text, ':', len))) {
        size_t before = (size_t)(colon - text);
        if ((port = parse_number(colon + 1, len - before - 1, 65535)) < 1)
            return false;
        len = before;
    }
    size_t brackets = len > 2 && text[0] == '[' && text[len - 1] == ']' && memchr(text, ':', len);
    bool valid = host_parse_name(host, text + brackets, len - 2 * brackets);
    host->port = port;
    return valid;
}

char *host_text(const struct host *host, bool shortest, char text[HOST_TEXT_SIZE]) {
    if (shortest && (host->port == 80 || host->port == 443) && !streq(host->name, "localhost"))
        return strcpy(text, host->name); /* NOLINT: the name is the smaller buffer */
    snprintf(text, HOST_TEXT_SIZE, strchr(host->name, ':') ? "[%s]:%hu" : "%s:%hu", host->name,
        (uint16_t)host->port);
    return text;
}

static struct range range_of(const struct host *host) {
    for (const struct range *range = ranges; range < ranges + NITEMS(ranges); range++) {
        if (!same_prefix(host->address, range->prefix, range->bits))
            continue;
        if (!range->wraps_at)
            return *range;
        struct host inner;
        host_set_address(&inner, host->address + range->wraps_at / 8, 4);
        struct range found = range_of(&inner);
        found.bits += range->wraps_at - IPV4_AT;
        return found;
    }
    return unassigned;
}

enum host_class host_classify(const struct host *host) {
    if (host->numeric)
        return range_of(host).class;
    return streq(host->name, "localhost") ? HOST_LOOPBACK : HOST_PUBLIC;
}

static const char *entry_parse(struct entry *entry, const char *text) {
    *entry = (struct entry){ .subdomains = has_prefix(text, "*."), .bits = 128 };
    text += entry->subdomains ? 2 : 0;
    size_t len = strcspn(text, "/");
    if (strstr(text, "://"))
        return "give the host alone, without a scheme or a path";
    if (strchr(text, '*'))
        return "a wildcard is written *.example.com; for every host, use the mode \"allow\"";
    if (!host_parse(&entry->host, text, len, 0) || (entry->subdomains && entry->host.numeric))
        return "expected host, *.domain, an address or a CIDR block, with an optional :port";
    if (streq(entry->host.name, "localhost") && (!entry->host.port || entry->subdomains))
        return "name the one port to forward, as in localhost:5432";
    if (!text[len])
        return NULL;
    if (!entry->host.numeric || entry->host.port)
        return "only an address takes a slash, as in 10.0.0.0/8:443; a path cannot be matched";
    const char *bits = text + len + 1, *port = strchrnul(bits, ':');
    int skipped = memchr(text, ':', len) ? 0 : IPV4_AT;
    entry->bits = skipped + parse_number(bits, (size_t)(port - bits), 128 - skipped);
    if (entry->bits < (host_is_ipv4(&entry->host) ? IPV4_AT : 0))
        return "the prefix length is 0 to 32 for IPv4, and 0 to 128 for IPv6";
    if (*port && (entry->host.port = parse_number(port + 1, strlen(port + 1), 65535)) < 1)
        return "the port is a number from 1 to 65535";
    return NULL;
}

static bool entry_covers(const struct entry *wide, const struct entry *narrow, int port) {
    const struct host *outer = &wide->host, *inner = &narrow->host;
    if (outer->port ? outer->port != port : port != 80 && port != 443)
        return false;
    if (streq(outer->name, "localhost") && inner->numeric)
        return narrow->bits == 128 && word_index(WORDS("127.0.0.1", "::1"), inner->name) >= 0;
    if (outer->numeric && inner->numeric) {
        struct range range = range_of(inner);
        bool special = range.class != HOST_PUBLIC && narrow->bits >= range.bits;
        return wide->bits <= narrow->bits && host_is_ipv4(outer) == host_is_ipv4(inner) &&
            same_prefix(outer->address, inner->address, wide->bits) &&
            (!special || wide->bits >= range.bits);
    }
    if (streq(outer->name, inner->name))
        return wide->subdomains == narrow->subdomains;
    return wide->subdomains && !inner->numeric && has_suffix(inner->name, outer->name) &&
        inner->name[strlen(inner->name) - strlen(outer->name) - 1] == '.';
}

static bool any_covers(const struct strv *entries, const struct entry *narrow, int port) {
    struct entry wide;
    STRV_EACH (text, entries)
        if (!entry_parse(&wide, text) && entry_covers(&wide, narrow, port))
            return true;
    return false;
}

bool host_listed(const struct strv *entries, const struct host *host) {
    return any_covers(entries, &(struct entry){ .host = *host, .bits = 128 }, host->port);
}

const char *host_entry_fault(const char *entry) {
    return entry_parse(&(struct entry){ 0 }, entry);
}

bool host_entries_cover(const struct strv *entries, const char *entry) {
    struct entry own;
    if (entry_parse(&own, entry))
        return false;
    return own.host.port ? any_covers(entries, &own, own.host.port)
                         : any_covers(entries, &own, 80) && any_covers(entries, &own, 443);
}
