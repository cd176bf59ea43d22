/* Standard output of a headless run, in each --output-format. */
#pragma once

#include "lib/json.h"

enum output_format { OUTPUT_PLAIN, OUTPUT_JSON, OUTPUT_STREAMING_JSON };

struct output {
    enum output_format format;
    int write_error; /* the first one; nothing is written after it */
};

struct result {
    const char *stop_reason;
    const char *error; /* empty if there is none */
    const char *text, *thought, *session;
    const struct strv *spend;
};

bool output_choose(struct output *output, const char *format);
/* Writes one event, if streaming. fields holds names and values, and ends with NULL. */
void output_event(struct output *output, const char *type, const char *const *fields);
/* The same with the members of an object, which gains the type. */
void output_object(struct output *output, const char *type, cJSON *object);
/* The last thing written. */
void output_result(struct output *output, const struct result *result);
