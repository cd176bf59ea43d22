/* Personas and roles: their own files, and a persona's inputs and outputs. */
#pragma once

#include "worker/parse/reading.h"

/* Reads personas/NAME.toml or roles/NAME.toml as the section [subagents.personas.NAME] or its kin.
 */
void persona_read(struct reading *reading, const struct node *root);
/* Sends each { name, io_type, required, description } of an array as one line, under key. */
void persona_send_contract(
    struct reading *reading, const char *const *key, const struct node *list);
