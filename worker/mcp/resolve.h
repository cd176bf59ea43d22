/*
 * The resolver: from the settings and the person's words to what the supervisor starts. It reads
 * only what is trusted, and ends before any server is heard.
 *
 * A server's pairs are its expanded detail, command or mcp_url, and these:
 *   name, scope, source, shown  for listings
 *   state, detail   starting if it is to run; else why not
 *   digest, toggled what is handed back next time
 *   restart         what runs for it is out of date
 *   checked         kigi mcp fails unless it becomes ready
 *   consent, sign_out  the person has asked to sign in, or out
 *   origin          its name in auth.json
 *   outward         it can act beyond the sandbox, at a service of its own
 *   secret          repeated: what is struck from all that it says
 *   own_cache, apart   for its cell, and for the job serve
 *   client.*        for its client: oauth, brief, output_limit, startup_ms, call_ms,
 *                   call_ms.TOOL and the repeated root
 */
#pragma once

#include "lib/frame.h"

/* The handler of SUP_MCP_RESOLVE. It ends the process. */
bool resolve_on_order(void *context, struct msg *msg);
