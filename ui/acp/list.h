/* session/list, which a supervisor answers as it does `kigi sessions`. */
#pragma once

#include "ui/acp/rpc.h"

void list_sessions(struct request *request, const cJSON *params);
