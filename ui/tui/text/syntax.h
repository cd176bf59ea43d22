/* Highlighting of code, a line at a time: comments, strings, numbers, keywords and calls. */
#pragma once

#include "ui/tui/text/sheet.h"

struct syntax {
    const struct language *language; /* NULL leaves the text plain */
    const char *closing;             /* what ends the comment or string that is open */
    bool in_comment;
};

/* By a fence's language or a file's name. */
struct syntax syntax_for(const char *name);
void syntax_line(struct syntax *syntax, struct row *row, struct bytes line);
