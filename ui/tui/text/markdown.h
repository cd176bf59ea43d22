/* Markdown as rows. */
#pragma once

#include "ui/tui/text/sheet.h"

/* base is the style of ordinary text. */
void markdown_render(struct sheet *sheet, struct bytes text, int width, struct style base);
/* How much of a text that is still growing consists of blocks that nothing later can change. */
size_t markdown_settled(struct bytes text);
