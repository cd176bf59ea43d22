/* /goal: an objective that the model is sent back to, until it is met or its tokens are spent. */
#pragma once

#include "worker/agent/fault.h"

/* Returns the reason to end the turn, or NULL to work on the goal. */
const char *goal_command(const char *argument, struct fault *fault);
bool goal_is_active(void);
/* Appends what the model must know of an active goal. */
void goal_describe(struct buf *out);
/* The update_goal tool. */
bool goal_update(const cJSON *arguments, char **text);
/* Before a request: counts what was spent. Returns false if that ends the work. */
bool goal_charge(void);
/* The model has stopped. Returns whether it was sent back to work. */
bool goal_continue(void);
/* The turn is over, so a goal that is still active is paused. */
void goal_end_turn(void);
