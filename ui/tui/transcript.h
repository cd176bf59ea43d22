/* The conversation as entries, built from the display stream and the supervisor's word on calls. */
#pragma once

#include "lib/frame.h"
#include "ui/tui/entry.h"

/* Begins the URI of a prompt's resource that holds the output of the person's own command. */
#define SHELL_SCHEME "shell:"

struct transcript {
    struct entry **entry;
    int len, capacity;
    struct strv plan;     /* the latest to-do list: pairs of status and item */
    int64_t used, window; /* tokens of context */
    int prompts;
    bool compacting, replaying;
};

extern struct transcript transcript;

struct entry *transcript_add(enum entry_kind kind);
void transcript_notice(enum notice_level level, const char *format, ...) PRINTF(2, 3);
void transcript_report(const char *markdown);
/* Adds to a command's output, of which the start and the end are kept. */
void transcript_add_output(struct entry *entry, struct bytes output);
void transcript_start_call(int64_t call, const char *subject, struct bytes diff);
void transcript_end_call(int64_t call, const char *outcome);
/* After a rewind: drops all but the welcome, for the journal to be shown again. */
void transcript_start_over(void);
/* Nothing of the model's is under way any longer. */
void transcript_settle(void);
/* Has every entry laid out again. */
void transcript_restyle(void);
/* The latest entry that is running, or NULL. */
const struct entry *transcript_running(void);
void transcript_to_markdown(struct buf *out);

/* Handlers of the supervisor's messages. */
bool transcript_on_display(void *context, struct msg *msg);
bool transcript_on_retry(void *context, struct msg *msg);
bool transcript_on_call_started(void *context, struct msg *msg);
bool transcript_on_call_output(void *context, struct msg *msg);
bool transcript_on_call_ended(void *context, struct msg *msg);
