/*
 * OAuth 2. settings are the pairs of SUP_LOGIN, and token gets those of
 * LOGIN_TOKEN. Failure is fatal.
 */
#pragma once

#include "lib/strv.h"

/* The authorization code grant with PKCE (RFC 7636). */
void oauth_browser(struct strv *settings, int listener, struct strv *token);
/* The device authorization grant (RFC 8628). */
void oauth_device(struct strv *settings, struct strv *token);
void oauth_refresh(const struct strv *settings, struct strv *token);
