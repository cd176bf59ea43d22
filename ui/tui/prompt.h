/* The draft: what is being typed, and what sending it means. */
#pragma once

#include "ui/tui/term/key.h"
#include "ui/tui/text/sheet.h"

void prompt_draw(struct sheet *sheet, int width, int height);
/* Offers a key to the completions and the modes, which come before any binding. */
bool prompt_claim(const struct key *key);
/* Typing, editing and pasting. */
void prompt_edit(const struct key *key);
bool prompt_is_empty(void);
bool prompt_is_multiline(void);
/* Puts text before the draft. */
void prompt_restore(const char *text);
/* Runs a command or sends a message, as if it had been typed. Returns false if it cannot be. */
bool prompt_dispatch(const char *text);

/* For the tables of keys and commands. Those that return false leave the key to another use. */
bool prompt_submit(void);
bool prompt_enter(void);
bool prompt_other_enter(void);
bool prompt_send_now(void);
bool prompt_clear(void);
bool prompt_up(void);
bool prompt_down(void);
void prompt_paste_from(const char *clipboard);
void prompt_toggle_multiline(const char *unused);
void prompt_search_history(const char *unused);
void prompt_open_editor(const char *unused);
