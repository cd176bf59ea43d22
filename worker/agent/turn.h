/* A turn: a prompt, then replies and their tool calls until the model has none left. */
#pragma once

/* Runs the turn that SUP_PROMPT began, through to AGENT_TURN_END. */
void turn_run(void);
