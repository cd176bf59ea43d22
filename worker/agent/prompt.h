/* What kigi itself tells the model: how to work, where it is, and the rules. */
#pragma once

#include "lib/buf.h"

/* Records the place, date and sandbox, unless the model was last told the same. */
void prompt_note_environment(void);
/* The system prompt, which stays the same through a session. */
void prompt_system(struct buf *out);
/* What goes before the first user message: the rules and skills, if the prompt is replaced. */
void prompt_preamble(struct buf *out);
