/* The agent's side of memory: recall, and the notes that the model writes for later sessions. */
#pragma once

#include "lib/frame.h"
#include "worker/agent/fault.h"

#define MEMORY_SPECS \
    { "memory_search", "search", "Search memory for", "query", \
        "Search the notes kept from earlier sessions: the user's preferences, this project's " \
        "conventions, and logs of past work.", \
        { { "query", PARAMETER_STRING, true, "Words that the note would hold." }, \
            { "max_results", PARAMETER_INTEGER, false, "How many passages." } }, \
        .is_of_use = memory_is_on }, \
        { "memory_get", "read", "Read memory", "path", "Read a file of memory, or list them all.", \
            { { "path", PARAMETER_STRING, false, "global, workspace, or a path from a search." }, \
                { "offset", PARAMETER_INTEGER, false, "The first line to read, from 1." }, \
                { "limit", PARAMETER_INTEGER, false, "How many lines to read." } }, \
            .is_of_use = memory_is_on }, \
    { \
        "memory_write", "other", "Update memory", "path", \
            "Remember or forget something when the user asks, or when you learn what later " \
            "sessions will need. Give text to add a note, old_text to remove one, both to " \
            "correct one. Never store a secret. No other tool can change memory.", \
            { { "path", PARAMETER_STRING, true, \
                  "workspace; global, for what holds in every project (the user is asked); or a " \
                  "log." }, \
                { "text", PARAMETER_STRING, false, "One lasting statement, complete in itself." }, \
                { "heading", PARAMETER_STRING, false, "Such as Preferences or Debugging." }, \
                { "old_text", PARAMETER_STRING, false, "Exact text that is there now." } }, \
            .is_of_use = memory_is_on \
    }

bool memory_is_on(void);
/* The handlers of SUP_MEMORY, SUP_FLUSH_MODEL and SUP_REPLY. */
bool memory_on_settings(void *context, struct msg *msg);
bool memory_on_flush_model(void *context, struct msg *msg);
bool memory_on_reply(void *context, struct msg *msg);

/* Before a request: adds what memory holds on the task, at the start and after each compaction. */
void memory_recall(void);
/* Before a request: flushes once the conversation is close to the limit, both in tokens. */
void memory_note_fullness(int64_t used, int64_t limit);
/* The first items are about to be summarised, and then have been. */
void memory_before_compaction(size_t items);
void memory_after_compaction(size_t items);
/* Logs what the session is about so far, so that nothing is left to do at its exit. */
void memory_end_turn(void);

/* /remember, /flush and /dream. Each returns the reason to end the turn. */
const char *memory_remember_command(const char *note, struct fault *fault);
const char *memory_flush_command(const char *focus, struct fault *fault);
const char *memory_dream_command(const char *unused, struct fault *fault);
/* For the interface: between turns, has the model reword a note, and shows it as _memory_note. */
void memory_want_rewording(const char *note);
/* Between turns: does what is due. Returns wait_ms (-1: forever), or less if more will be. */
int64_t memory_tend(int64_t wait_ms);
