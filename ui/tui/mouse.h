/* The wheel, clicks, and dragging over text to copy it. */
#pragma once

#include "ui/tui/term/key.h"
#include "ui/tui/text/sheet.h"

void mouse_dispatch(const struct key *key);
/* Inverts what is being dragged over. */
void mouse_mark(struct sheet *frame);
