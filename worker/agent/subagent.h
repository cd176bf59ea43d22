/* Both sides of a subagent: the tool and its cost for the parent, the task and report for the
 * child. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* The row of toolbox.c. */
/* clang-format off */
#define SUBAGENT_TOOL \
    { "spawn_subagent", "other", "Subagent", "description", \
        "Hand a self-contained task to another agent and get its report. Use it for wide " \
        "searches, or several in one reply for independent work, which runs in parallel.", \
        { { "prompt", PARAMETER_STRING, REQUIRED, "The whole task: it sees nothing else." }, \
          { "description", PARAMETER_STRING, REQUIRED, "3-5 words." }, \
          { "subagent_type", PARAMETER_STRING, OPTIONAL, \
            "general-purpose (default), or the read-only explore or plan." }, \
          { "background", PARAMETER_BOOLEAN, OPTIONAL, "Return a task_id at once." }, \
          { "capability_mode", PARAMETER_STRING, OPTIONAL, "A limit.", \
            WORDS("read-only", "read-write", "execute", "all") }, \
          { "isolation", PARAMETER_STRING, OPTIONAL, "worktree: it edits its own copy.", \
            WORDS("none", "worktree") }, \
          { "resume_from", PARAMETER_STRING, OPTIONAL, "A finished subagent's id, to go on." }, \
          { "cwd", PARAMETER_STRING, OPTIONAL, "Its working directory." } } }
/* clang-format on */

/* The parent: takes note of what one has spent, or with "" that this is unknown. */
void subagent_note_usage(const char *usage);
/* The child: records its task as the prompt. Returns false if there is none to record. */
bool subagent_take_task(void);
/* Appends the instructions of this session's agent type, if it has one. */
void subagent_add_role(struct buf *system);
/* The child: makes a call's arguments start from the directory that it was given. */
void subagent_place_call(const char *name, struct strv *arguments);
/* A turn ends: adds its subagents' spend to its own, or in a child its report. */
void subagent_end_turn(const char *stop, const char *error, struct strv *spend);
