/* The secret that every client must present. */
#pragma once

#include <stdbool.h>

/* Takes the person's, or for NULL makes one and has it printed. */
void secret_setup(const char *given);
const char *secret_text(void);
/* Takes as long for any text of one length, whatever the secret is. Accepts NULL. */
/* False for a while after many wrong guesses of a short secret. Then nothing matches. */
bool secret_may_be_tried(void);
bool secret_matches(const char *text);
