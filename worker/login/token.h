/* Tokens as an issuer or a token command gives them. Failure is fatal. */
#pragma once

#include "lib/json.h"

/* In seconds, for a token that states none. */
extern int64_t token_default_lifetime;

/* A count of seconds, which some issuers send as a string. */
int64_t token_seconds(const cJSON *reply, const char *name, int64_t fallback);
/* Adds access_token and expires_at. source is who sent the reply, for errors. */
void token_from_json(const cJSON *reply, const char *source, struct strv *token);
/* Adds access_token from a key that the person pasted. */
void token_from_paste(const char *text, struct strv *token);
/* Has the token command run, and passes on its standard error. This failure is not fatal. */
bool token_from_command(struct strv *token, char **cause);
