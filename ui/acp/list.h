/* Stored sessions, which a supervisor lists, renames and deletes as it does for `kigi sessions`. */
#pragma once

#include "ui/acp/rpc.h"

void list_sessions(struct request *request, const cJSON *params);
void list_rename(struct request *request, const cJSON *params);
void list_delete(struct request *request, const cJSON *params);
/* The same, once the session is not live. */
void list_delete_stored(struct request *request, const char *id);
