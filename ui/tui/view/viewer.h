/* One entry or document, whole, on the whole screen. */
#pragma once

#include "ui/tui/entry.h"

/* The entry may go on growing. */
void viewer_open_entry(const struct entry *entry);
void viewer_open_markdown(const char *title, const char *markdown);
/* The document of that title, if it is open, for the caller to rewrite. */
struct entry *viewer_document(const char *title);
