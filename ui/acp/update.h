/* session/update: what a client is shown, and what is kept for one that comes later. */
#pragma once

#include "ui/acp/session.h"

/* To be shown, now or when a client is back; and to be kept, for a later session/load. */
enum { UPDATE_SHOW = 1, UPDATE_KEEP = 2, UPDATE_BOTH = 3 };

/* Takes over the update. With neither flag, it is for a client that is there now. */
void update_send(struct session *session, cJSON *update, int flags);
/* Something that kigi says, rather than the model. */
void update_notice(struct session *session, enum notice_level level, const char *text);
/* Until the next status, updates are the history anew, and are not shown. */
void update_begin_retelling(struct session *session);
/* Sends the history, in place of what the client has missed. */
void update_replay(struct session *session);
/* Sends what the client has missed, and from then on each update as it comes. */
void update_stream(struct session *session);

bool update_on_display(void *session, struct msg *msg);
bool update_on_notice(void *session, struct msg *msg);
bool update_on_retry(void *session, struct msg *msg);
