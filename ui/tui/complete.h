/*
 * The list beside the prompt: commands after a slash, their arguments, and files after an at sign.
 */
#pragma once

#include "ui/tui/text/editor.h"

enum completion { COMPLETION_IGNORED, COMPLETION_TOOK_KEY, COMPLETION_SUBMITS };

/* The draft or its cursor has changed. */
void complete_update(const struct editor *editor);
/* The commands have changed. */
void complete_renew_commands(void);
void complete_dismiss(void);
bool complete_is_open(void);
enum completion complete_key(struct editor *editor, const struct key *key);
void complete_select(int index);
void complete_draw(struct sheet *sheet, int width, int height);
/* The workspace may have changed. */
void complete_forget_files(void);
