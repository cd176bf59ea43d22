/* The network policy as the supervisor last stated it, and the questions that are open. */
#pragma once

#include "lib/chan.h"
#include "policy/host.h"
#include "policy/sandbox.h"

enum gate_verdict { GATE_PASS, GATE_ASK, GATE_CLOSED };

struct gate_ruling {
    enum gate_verdict verdict;
    const char *reason; /* why it does not pass */
    bool grantable;     /* an entry for the host is part of the remedy */
};

extern struct chan *supervisor;

/* Takes the credentials and the administrator's settings of SUP_PROXY_SETUP. */
void gate_setup(const struct strv *settings);
/* The name under which a credential is configured for exactly this host and port, or NULL. */
const char *gate_credential(const struct host *host);
/* Until the first call, nothing passes. */
void gate_set(enum network_mode mode, const struct strv *allowed);
/* Tells the supervisor of a blocked connection. entry is the one that would help, or "". */
void gate_report(const char *target, const char *reason, const char *entry);
bool gate_is_shut(void);
/* Rules on a host that a client names, given the entries that are allowed to it alone. */
struct gate_ruling gate_judge(const struct strv *own, const struct host *host);
/* The same for an address of a name that has passed. */
struct gate_ruling gate_judge_resolved(
    const struct strv *own, const struct host *name, const struct host *address);
/* Removes from entries those that the policy covers, so that they end when it drops them. */
void gate_drop_covered(struct strv *entries);

/* Asks about host, which target needs, or joins a question about it. 0 if too many are open. */
int64_t gate_ask(const struct host *host, const struct host *target);
void gate_answered(int64_t question);
