/* Providers, and the settings of a model gathered from everywhere that they can come from. */
#pragma once

#include "lib/strv.h"

/* Appends an entry of PARSE_GATHERED for each [model.NAME] and each provider. */
void provider_gather(struct strv *out);
