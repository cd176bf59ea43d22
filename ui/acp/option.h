/* A session's modes and configuration options, as its status shows them. */
#pragma once

#include <event2/util.h>

#include "ui/acp/session.h"

/* Adds modes and configOptions to the result of an opening. */
void option_describe(struct session *session, cJSON *result);
/* Tells the client what has changed since it was last told. */
void option_announce(struct session *session);
void option_set_mode(struct session *session, struct request *request, const cJSON *params);
void option_set(struct session *session, struct request *request, const cJSON *params);

/* A model on offer. A provider's own list comes later, and is announced once for all its rows. */
bool option_on_row(void *session, struct msg *msg);
void option_on_announcement(evutil_socket_t unused, short what, void *session);
