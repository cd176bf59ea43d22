/* The slash commands that the agent offers, such as skills. They are sent to it as prompts. */
#pragma once

#include "lib/json.h"
#include "ui/tui/text/menu.h"

/* Takes an available_commands_update. */
void offered_on_update(const cJSON *update);
/* Has the agent look for changes. */
void offered_refresh(void);
/* Whether the agent takes that name, or has yet to say. */
bool offered_has(const char *name);
/* Adds those that the interface lacks. A skill named like one of its own goes by its longer name.
 */
void offered_list(struct menu *menu, bool (*is_builtin)(const char *name));
