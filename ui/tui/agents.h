/* Agent types, subagents' transcripts, and worktrees. */
#pragma once

#include "lib/frame.h"
#include "ui/tui/entry.h"
#include "ui/tui/extension.h"

extern const struct extension_tab agents_tab, personas_tab;

/* Takes the rows of those two tabs. */
void agents_on_row(const char *section, const struct strv *row);

/* Commands. */
void agents_show(const char *unused);
void agents_show_personas(const char *unused);
void agents_manage_worktrees(const char *words);

/* Given a subagent's output: opens its transcript. Returns false if that names no subagent. */
bool agents_open_transcript(const struct entry *entry);
