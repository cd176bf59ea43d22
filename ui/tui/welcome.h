/* The first entry of every session, and the set-up that comes when there is no model. */
#pragma once

#include "ui/tui/text/sheet.h"

void welcome_draw(struct sheet *sheet, int width);
void welcome_begin_setup(void);
/* A sign-in of the set-up is over. */
void welcome_on_signed_in(bool succeeded);
