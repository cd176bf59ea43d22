/* Commands that show or hand over information. */
#pragma once

#include "lib/json.h"

void report_context(const char *unused);
/* The agent's answer to that. */
void report_on_context(const cJSON *sizes);
void report_session(const char *unused);
void report_usage(const char *unused);
void report_terminal(const char *unused);
void report_help(const char *unused);
void report_copy(const char *number);
void report_export(const char *path);
