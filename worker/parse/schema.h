/* Every setting that kigi knows. */
#pragma once

enum setting_type {
    TYPE_FLAG,
    TYPE_INTEGER, /* allowed is "LEAST MOST" */
    TYPE_NUMBER,  /* the same */
    TYPE_TEXT,
    TYPE_LINE,      /* text that goes into a header or a name: no control characters */
    TYPE_URL,       /* allowed is "unix" if it may name a socket instead */
    TYPE_ENDPOINTS, /* a list of those, with the host in lower case and no final slash */
    TYPE_CHOICE,    /* allowed is for word_choose() */
    TYPE_LIST,
    TYPE_NAMES,    /* a list, or one text */
    TYPE_RULES,    /* permission rules as tables */
    TYPE_CONTRACT, /* a persona's inputs or outputs, as tables */
    TYPE_SERVERS,  /* a table for each MCP server */
    TYPE_MODE,     /* a choice, and one spelling of permission.mode */
    TYPE_YOLO,     /* a flag, and another */
    TYPE_NEVER,    /* a switch for something kigi never does: silent when off */
    TYPE_ABSENT, /* a setting or section of related agents that has no effect; help says what has */
};

/* Beside enum format in a setting's mask: a mistake in or near it stops the launch. */
#define SETTING_GUARDS 0x10000U
/* A mistake in it only warns. */
#define SETTING_COSMETIC 0x20000U

struct setting {
    const char *key; /* dotted, with * for any name */
    enum setting_type type;
    unsigned mask;
    const char *allowed;
    const char *help;
};

/* Ends with a NULL key. */
extern const struct setting schema[];

/*
 * If the setting's key starts with the names of path, what follows them ("" for the setting
 * itself, or else without the dot). NULL if it does not.
 */
const char *schema_below(const struct setting *setting, const char *const *path);
/* The setting at path, or else one below it, preferring those of the formats in mask; or NULL. */
const struct setting *schema_find(const char *const *path, unsigned mask);
