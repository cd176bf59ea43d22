/* The whole screen, put together from its parts. */
#pragma once

#include "ui/tui/text/sheet.h"

/* Opens the terminal in the mode that the flags, the settings and the terminal call for. */
void frame_open(void);
void frame_draw(void);
/* What is on the screen. */
const struct sheet *frame_last(void);
void frame_set_minimal(bool minimal);
bool frame_toggle_plan(void);
/* Closes the terminal. In minimal mode, whatever had not been printed yet is. */
void frame_close(void);
