/* Tokens as an issuer or a token command gives them. Failure is fatal. */
#pragma once

#include "lib/json.h"

/* In seconds, for a token that states none. */
extern int64_t token_default_lifetime;

/* A count of seconds, which some issuers send as a string. */
int64_t token_seconds(const cJSON *reply, const char *name, int64_t fallback);
/* Adds access_token and expires_at. source is who sent the reply, for errors. */
void token_from_json(const cJSON *reply, const char *source, struct strv *token);
/* Reads a command's output to its end, passing on its standard error as notices. */
void token_from_command(int output, int errors, struct strv *token);
