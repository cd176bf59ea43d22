/* Modal editing on top of an editor. Zero is insert mode. */
#pragma once

#include "ui/tui/text/editor.h"

struct vim {
    bool normal;
    bool linewise; /* what was last cut or copied is whole lines */
    char operator; /* d, c or y, until its motion comes */
    char prefix;   /* f, F, t, T, r, g, i or a, until the next key comes */
    int count;
};

/* Returns whether it took the key. In insert mode it takes only Esc. */
bool vim_key(struct vim *vim, struct editor *editor, const struct key *key);
