/* Opening a session in a client: a new one, a stored one, or one that is live already. */
#pragma once

#include "ui/acp/session.h"

void open_new(struct request *request, const cJSON *params);
void open_load(struct request *request, const cJSON *params);
void open_resume(struct request *request, const cJSON *params);
/* Whether a client's cwd names that directory. */
bool open_is_directory(const char *cwd, const char *directory);

/* What became of the supervisor: it takes prompts, it has ended, or a flag was refused. */
void open_on_ready(struct session *session);
void open_fail(struct session *session, const char *cause);
void open_refuse(struct session *session, const char *flag);
