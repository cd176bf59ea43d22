/* Checking one value against its type, and sending it in canonical form. */
#pragma once

#include "worker/parse/reading.h"
#include "worker/parse/schema.h"

/*
 * Appends the canonical text of node, or that of each element of a list ("" for an empty one).
 * Complains about name and returns false if node is not of the setting's type.
 */
bool value_check(struct reading *reading, const struct setting *setting, const char *name,
    const struct node *node, struct strv *texts);
/* Sends an array of { action, tool, pattern } as permission.ACTION entries. */
void value_send_rules(struct reading *reading, const struct node *rules);
/* Sends one of Claude's rules, with its path in kigi's terms. */
void value_send_claude_rule(struct reading *reading, const struct node *rule, const char *action);
