/* The approval view of a plan: its lines as written, with the person's comments between them. */
#pragma once

#include "ui/tui/view/view.h"

/* answered gets the choice and the comments, just before the view closes. */
struct view *review_open(
    const char *title, struct bytes plan, void (*answered)(const char *choice, const char *words));
