/* The web tools, and the search that a model's provider runs when there is no search endpoint. */
#pragma once

#include "lib/json.h"

/* clang-format off */
#define WEB_TOOLS \
    { "web_fetch", "fetch", "Fetch", "url", \
        "Get a web page or text file as readable text. Scripts are not run.", \
        { { "url", PARAMETER_STRING, REQUIRED, "An http or https URL." }, \
            { "offset", PARAMETER_INTEGER, OPTIONAL, "Where to go on in a long text." } }, \
        .is_of_use = web_is_open }, \
    { "web_search", "fetch", "Search the web for", "query", \
        "Search the web, for what is recent or not in the project.", \
        { { "query", PARAMETER_STRING, REQUIRED, "What to look for." } }, \
        .is_of_use = web_can_search }
/* clang-format on */

bool web_is_open(void);
bool web_can_search(void);
/* Given a call that the supervisor has ended: runs the provider's search, if it is that and may. */
void web_complete(const cJSON *call, cJSON *result);
/* While such a search is under way: its tool, as JSON. Else NULL. */
const char *web_side_tool(void);
/* Collects the sources that an event of that search names. */
void web_note_event(const cJSON *event);
