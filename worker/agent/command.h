/* Prompts that are commands to the agent, such as /compact. They work in every front end. */
#pragma once

#include "worker/agent/fault.h"

/*
 * Takes up a prompt, which is a JSON array of blocks. Returns the reason to end the turn, or NULL
 * if the model is to answer.
 */
const char *command_take_prompt(const struct buf *prompt, struct fault *fault);
