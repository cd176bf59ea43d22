/* The provider's list of models. */
#pragma once

#include "worker/agent/dialect.h"
#include "worker/agent/fault.h"

/* Answers SUP_LIST_MODELS. */
void catalog_report(void);
/* Gives the model in use an id from the list, and says which. */
bool catalog_pick(struct fault *fault);
/* The entry of a list that best suits coding, or NULL if none can hold a conversation. */
const cJSON *catalog_best(const cJSON *entries, const struct dialect *dialect);
