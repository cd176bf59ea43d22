/* The methods that a client may call. */
#pragma once

#include "ui/acp/rpc.h"

/* Answers the request, now or later. */
void method_call(struct request *request, const char *name, const cJSON *params);
