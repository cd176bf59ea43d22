/* The two rows at the bottom: what the supervisor enforces, and which keys matter now. */
#pragma once

#include "ui/tui/text/sheet.h"

void status_draw(struct sheet *sheet, int width);
