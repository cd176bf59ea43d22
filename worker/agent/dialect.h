/* How providers differ within a protocol, and which of their models suit coding. */
#pragma once

#include <stdbool.h>

enum effort { EFFORT_NONE, EFFORT_MINIMAL, EFFORT_LOW, EFFORT_MEDIUM, EFFORT_HIGH, EFFORT_XHIGH };
#define EFFORT_LEVELS (EFFORT_XHIGH + 1)

/* How Chat Completions is told the effort. */
enum effort_field {
    EFFORT_AS_WORD,   /* reasoning_effort */
    EFFORT_AS_OBJECT, /* reasoning.effort */
    EFFORT_AS_SWITCH, /* thinking.type */
    EFFORT_UNSUPPORTED,
};

enum quirk {
    QUIRK_COMPLETION_TOKENS = 1 << 0, /* max_completion_tokens in place of max_tokens */
    QUIRK_NO_USAGE_OPTION = 1 << 1,   /* refuses stream_options */
    QUIRK_SHORT_IDS = 1 << 2,         /* a call id is nine alphanumerics */
    QUIRK_ALWAYS_REASONING = 1 << 3,  /* each assistant message has reasoning_content */
    QUIRK_SIGNED_CALLS = 1 << 4,      /* a reply's first call has a thought signature */
    QUIRK_CACHE_KEY = 1 << 5,         /* takes prompt_cache_key */
    QUIRK_CACHE_CONTROL = 1 << 6,     /* caches for Anthropic's models only when asked */
    QUIRK_MAY_TRUNCATE = 1 << 7,      /* may drop old messages without a word */
    QUIRK_NO_EFFORT = 1 << 8,
    QUIRK_NO_SUMMARY = 1 << 9,       /* refuses to summarise reasoning */
    QUIRK_NO_ENCRYPTED = 1 << 10,    /* refuses to return encrypted reasoning */
    QUIRK_THINKING_BUDGET = 1 << 11, /* has no adaptive thinking */
};

struct dialect {
    const char *provider;
    unsigned quirks;
    enum effort_field effort_field;
    const char *const *efforts;   /* its word for each level */
    const char *preferred;        /* globs of model ids, best first, separated by spaces */
    const char *reasoning_filler; /* for QUIRK_ALWAYS_REASONING */
};

/* An unknown or NULL provider is a custom endpoint. */
const struct dialect *dialect_find(const char *provider);
/* The level of that name, or -1. */
int dialect_effort(const char *name);
