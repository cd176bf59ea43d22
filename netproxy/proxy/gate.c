/* Who may go where. */
#include "netproxy/proxy/gate.h"

#include "netproxy/proxy/registry.h"

#define QUESTION_LIMIT 32

struct chan *supervisor;

static struct {
    enum network_mode mode;
    struct strv allowed, ceiling;
    bool capped, never_opens;
} policy;

static struct strv credentials, internal_domains;

static struct question {
    int64_t id; /* 0 for a free slot */
    struct strv entries;
} questions[QUESTION_LIMIT];

static const char *const unlisted[] = {
    [HOST_PUBLIC] = "it is not on the allowlist",
    [HOST_LOOPBACK] = "a loopback address needs an entry of its own",
    [HOST_PRIVATE] = "a private address needs an entry of its own",
    [HOST_LINK_LOCAL] = "a link-local address needs an entry of its own",
    [HOST_RESERVED] = "a reserved address needs an entry of its own",
};

void gate_setup(const struct strv *settings) {
    PAIRS_EACH (name, value, settings) {
        const char *domain = value + strspn(value, "*.");
        struct host host;
        if (streq(name, "credential"))
            strv_add_once(&credentials, value);
        else if (streq(name, "sandbox.internal_domains") &&
            host_parse_name(&host, domain, strlen(domain)))
            strv_adopt(&internal_domains, xasprintf(".%s", host.name));
        else if (streq(name, "sandbox.allowed_hosts") && *value)
            strv_add(&policy.ceiling, value);
    }
    policy.capped = pairs_get(settings, "sandbox.allowed_hosts") != NULL;
    policy.never_opens = streq(pairs_get(settings, "sandbox.max_network"), "deny");
}

const char *gate_credential(const struct host *host) {
    struct host named;
    STRV_EACH (name, &credentials)
        if (host_parse(&named, name, strlen(name), 443) && streq(named.name, host->name) &&
            named.port == host->port)
            return name;
    return NULL;
}

static bool is_internal(const struct host *host) {
    STRV_EACH (domain, &internal_domains)
        if (has_suffix(host->name, domain) || streq(host->name, domain + 1))
            return true;
    return false;
}

void gate_set(enum network_mode mode, const struct strv *allowed) {
    strv_free(&policy.allowed);
    policy.mode = mode;
    strv_add_all(&policy.allowed, strv_items(allowed));
}

void gate_report(const char *target, const char *reason, const char *entry) {
    AUTO_FREE char *what = xasprintf("a connection to %s (%s)", target, reason);
    AUTO_FREE char *grant =
        xasprintf("%s--allow-host %s", gate_is_shut() ? "--network allowlist " : "", entry);
    chan_send(
        supervisor, PROXY_BLOCKED, TEXT(what), TEXT(*entry && !policy.never_opens ? grant : ""));
}

bool gate_is_shut(void) {
    return policy.mode == NETWORK_DENY;
}

struct gate_ruling gate_judge(const struct strv *own, const struct host *host) {
    enum host_class class = host_classify(host);
    if (policy.capped && !host_listed(&policy.ceiling, host))
        return (struct gate_ruling){ GATE_CLOSED, "the administrator does not allow it" };
    if (policy.mode == NETWORK_DENY)
        return (struct gate_ruling){ GATE_CLOSED, "the network mode is deny", true };
    if ((policy.mode == NETWORK_ALLOW && class == HOST_PUBLIC) ||
        host_listed(&policy.allowed, host) || host_listed(own, host))
        return (struct gate_ruling){ GATE_PASS };
    /* Clouds hand out credentials at such addresses: too much to stake on one keystroke. */
    bool askable = class != HOST_LINK_LOCAL && class != HOST_RESERVED;
    return (struct gate_ruling){ askable ? GATE_ASK : GATE_CLOSED, unlisted[class], true };
}

struct gate_ruling gate_judge_resolved(
    const struct strv *own, const struct host *name, const struct host *address) {
    enum host_class class = host_classify(address);
    if (class == HOST_PUBLIC || (class == HOST_PRIVATE && is_internal(name)))
        return (struct gate_ruling){ GATE_PASS };
    return gate_judge(own, address);
}

void gate_drop_covered(struct strv *entries) {
    struct strv kept = { 0 };
    STRV_EACH (entry, entries)
        if (!host_entries_cover(&policy.allowed, entry))
            strv_add(&kept, entry);
    strv_free(entries);
    *entries = kept;
}

int64_t gate_ask(const struct host *host, const struct host *target) {
    static int64_t last_id;
    char entry[HOST_TEXT_SIZE];
    struct question *vacant = NULL;
    host_text(host, true, entry);
    for (struct question *open = questions; open < questions + QUESTION_LIMIT; open++) {
        if (strv_has(&open->entries, entry))
            return open->id;
        vacant = open->id ? vacant : open;
    }
    if (!vacant)
        return 0;
    vacant->id = ++last_id;
    AUTO_STRV struct strv companions = { 0 };
    registry_companions(entry, &companions);
    STRV_EACH (companion, &companions)
        if (streq(companion, entry) || !policy.capped ||
            host_entries_cover(&policy.ceiling, companion))
            strv_add(&vacant->entries, companion);
    chan_send(supervisor, PROXY_ASK, NUM(vacant->id), LIST(&vacant->entries),
        TEXT(streq(host->name, target->name) ? "" : target->name));
    return vacant->id;
}

void gate_answered(int64_t question) {
    for (struct question *open = questions; open < questions + QUESTION_LIMIT; open++)
        if (open->id == question) {
            open->id = 0;
            strv_free(&open->entries);
        }
}
