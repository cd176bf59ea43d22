/*
 * What the supervisor has said. Message handlers only take notes here: the work is sequential code
 * that calls agent_wait() until the note it needs has come.
 */
#pragma once

#include "lib/chan.h"

struct agent {
    struct event_base *base;
    struct chan *supervisor;
    struct strv setup, sandbox;
    char *os;                 /* the kernel and the machine */
    struct strv settings;     /* the pairs of SUP_MEMORY */
    struct strv rules;        /* pairs of path and contents */
    struct strv deeper_rules; /* the same, that calls came upon since the last request */
    struct strv next_model;   /* with next_uplink, taken up before the next request */
    int next_uplink;
    struct buf prompt;
    bool in_turn, cancelled, wants_models;
    bool on_the_side;  /* the request under way has no tools, and its reply is not shown */
    bool side_was_cut; /* the last such reply reached the output limit */
    /* Between turns a request gets one attempt, which is abandoned when a turn is due. */
    bool in_background, abandoned;
    int64_t tokens_spent; /* uncached input and output, of every request so far */
};

extern struct agent agent;

void agent_start(int supervisor);
/* Sends what is queued, then handles input once, waiting up to timeout_ms (-1: forever). */
void agent_wait(int64_t timeout_ms);
void agent_warn(const char *format, ...) PRINTF(1, 2);
/* Waits for the PreCompact or PostCompact hooks, unless the turn is cancelled. */
void agent_run_compaction_hooks(bool after, const char *trigger, const char *focus);
