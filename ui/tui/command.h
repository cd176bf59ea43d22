/* Slash commands. One table runs them, completes them, and fills the palette and the help. */
#pragma once

#include "lib/frame.h"
#include "ui/tui/text/menu.h"

/* line has no slash. Returns false, after saying why, if it is no command. */
bool command_run(const char *line);
bool command_needs_argument(const char *name);
/* Adds every command, the recently used first; for the palette, with its key. */
void command_list(struct menu *menu, bool with_keys);
void command_list_arguments(struct menu *menu, const char *name);
void command_describe(struct buf *markdown);
/* The permission mode as the status line names it. */
const char *command_mode_label(void);

bool command_on_done(void *context, struct msg *msg);
bool command_on_row(void *context, struct msg *msg);
