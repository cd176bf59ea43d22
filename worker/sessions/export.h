/* A whole session, compacted parts included, as Markdown or as ACP updates, one a line. */
#pragma once

void export_session(const char *directory);
