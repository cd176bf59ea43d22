/* The jobs use_tool and mcp_prompt. Each is a request; hanging up cancels it. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"

/* The handlers of SUP_SPAWN and SUP_SPILLED. */
bool call_on_spawn(void *context, struct msg *msg);
bool call_on_spilled(void *context, struct msg *msg);
/* The session's state has changed: sends or fails the calls that wait for it. */
void call_advance(void);
void call_fail_waiting(const char *why);
/* Whether a waiting call may still have the person asked to sign in. It counts as a try. */
bool call_wants_sign_in(void);
/* A listing has ended, for which results may have been held back. */
void call_note_listed(void);
void call_on_progress(const cJSON *params);
/* Whether a call is with the server. */
bool call_is_running(void);
