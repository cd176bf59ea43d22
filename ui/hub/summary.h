/*
 * The session in a line, which is all that the leader learns of it. The pairs are key (constant,
 * from the start), session, cwd, directory (where it began, before any worktree), title, state
 * (needs-input, working, starting, idle or failed), activity, clients, model, mode, and time: of
 * the last change of state, in milliseconds.
 */
#pragma once

#include <cjson/cJSON.h>

#include "lib/chan.h"

/* Sends it to the leader, if it has changed. */
void summary_publish(void);
/* Leaves the leader nothing by which a client could find this session. */
void summary_withdraw(void);
/* Sends it to a dashboard, with the pair excerpt: the open question, or the last answer's end. */
void summary_show(struct chan *chan);
/* Whether anything has happened in the session, in this run or an earlier one. */
bool summary_has_history(void);

/* Sees each frame of the session, and of its journal. update is a display's body, or NULL. */
void summary_observe(const struct msg *msg, const cJSON *update);
void summary_note_turn(void);
void summary_note_tasks(size_t running);
/* title is NULL once there is none. */
void summary_note_question(const char *title, struct bytes request);
/* Takes the contents of title.json. */
void summary_note_title(struct bytes saved);
