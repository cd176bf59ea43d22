/* What a plugin holds, would run and would reach, for the person. */
#pragma once

#include "worker/tools/library/plugin.h"

/*
 * Appends pairs: skills, agents, and for each hook and server runs and reaches. No value holds a
 * line break. Returns how many of its skills and agents are faulty. gathered may be NULL.
 */
size_t inventory_list(
    struct call *call, const struct plugin *plugin, const cJSON *gathered, struct strv *pairs);
/* Appends those pairs as lines. With earlier ones, marks what is new and what is gone. */
void inventory_print(struct buf *out, const struct strv *pairs, const struct strv *earlier);
/* Sends a row for each plugin. */
void inventory_report(struct call *call, bool in_detail);
/* Appends the pairs of such a row. */
void inventory_row(
    struct call *call, const struct plugin *plugin, bool in_detail, struct strv *row);
