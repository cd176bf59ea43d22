/* The tools as the model sees them, and the check of its arguments. */
#pragma once

#include "lib/json.h"

#define TOOL_PARAMETERS 9

enum parameter_type {
    PARAMETER_STRING,
    PARAMETER_INTEGER,
    PARAMETER_BOOLEAN,
    PARAMETER_ARRAY,
    PARAMETER_OBJECT
};

struct parameter {
    const char *name;
    enum parameter_type type;
    bool required;
    const char *description;
    const char *const *choices; /* of a string */
    const char *items;          /* an array's item schema, as JSON */
};

struct tool_spec {
    const char *name;
    const char *acp_kind;
    const char *verb, *headline; /* a call's title: the verb, then this argument */
    const char *description;
    struct parameter parameter[TOOL_PARAMETERS]; /* ends with a NULL name */
    /* Runs a TOOL_IN_AGENT. Returns success, and text for the model either way. */
    bool (*run)(const cJSON *arguments, char **text);
    bool (*is_of_use)(void); /* if set, it is offered only then */
};

/* Whether a person is there. */
bool toolbox_is_attended(void);
/* Whether the session may have it at all. */
bool toolbox_is_allowed(const char *tool);
/* The offered tool after previous (NULL: the first), or NULL. */
const struct tool_spec *toolbox_next(const struct tool_spec *previous);
/* The offered tool of that name, or NULL. */
const struct tool_spec *toolbox_find(const char *name);
/* Appends the JSON Schema of its arguments. */
void toolbox_schema(struct buf *out, const struct tool_spec *spec);
/* Checks arguments, and turns them into pairs. Names that the tool lacks go to ignored. */
bool toolbox_check(const struct tool_spec *spec, const cJSON *arguments, struct strv *pairs,
    struct strv *ignored, char **cause);
