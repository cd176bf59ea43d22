/* Signing in to an MCP server: finding its issuer, and becoming a client there. Failure is fatal.
 */
#pragma once

#include "lib/strv.h"

/* Adds to the settings of SUP_LOGIN all that oauth_browser() needs. */
void resource_discover(struct strv *settings, const char *redirect_uri);

/* A parameter of a WWW-Authenticate header, or NULL. The caller frees it. */
char *resource_challenge_field(const char *challenge, const char *name);
/*
 * Whether a server may send kigi to this address: one on its own host that is no less secure, or
 * a named host by https.
 */
bool resource_may_name(const char *server, const char *url);
