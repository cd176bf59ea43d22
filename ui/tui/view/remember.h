/* /remember: the person reviews a note, as typed or as the model rewords it, before it is saved. */
#pragma once

#include "lib/json.h"

void remember_command(const char *note);
/* The handler of the display _memory_note. */
void remember_on_reworded(const cJSON *update);
