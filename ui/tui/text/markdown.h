/* Markdown as rows. */
#pragma once

#include "ui/tui/text/sheet.h"

/* base is the style of ordinary text. As in a chat, the end of a line ends the row. */
void markdown_render(struct sheet *sheet, struct bytes text, int width, struct style base);
/* The same for a document, whose paragraphs are filled. */
void markdown_render_page(struct sheet *sheet, struct bytes text, int width);
/* How much of a text that is still growing consists of blocks that nothing later can change. */
size_t markdown_settled(struct bytes text);
