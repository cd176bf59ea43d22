/* What the server offers: its tools and prompts, page by page, and again when they change. */
#pragma once

#include "worker/mcp/rpc.h"

/*
 * Takes the result of initialize, and lists everything. listed is called after each listing, with
 * the failed reply or NULL.
 */
void catalog_start(const cJSON *greeting, void (*listed)(const struct rpc_reply *failure));
/* Abandons a listing, and keeps what is known. */
void catalog_stop(void);
/* The server says that a list has changed. */
void catalog_refresh(void);
/* Whether a listing is under way or about to begin. */
bool catalog_is_stale(void);
/* { instructions, tools, prompts }, or NULL. */
const cJSON *catalog_whole(void);
bool catalog_has_tool(const char *name);
/* The method behind one of the tools that kigi adds for a server's resources, or NULL. */
const char *catalog_method_of(const char *name);
