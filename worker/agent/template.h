/* The placeholders in a skill's text. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/*
 * Appends text with $ARGUMENTS, $ARGUMENTS[N] and $N filled in, and with ${KIGI_NAME} and
 * ${CLAUDE_NAME} for each pair of variables. Returns whether it has a place for the arguments.
 */
bool template_fill(
    struct buf *out, const char *text, const char *arguments, const struct strv *variables);
