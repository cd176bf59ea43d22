/* The debug log (KIGI_LOG_FILE) and fatal errors. Never log a credential. */
#pragma once

#include "lib/util.h"

/* Logs go to fd, or nowhere if it is -1. fatal() calls report, or else writes to stderr. */
void log_init(const char *program, int fd, void (*report)(const char *message));
void log_debug(const char *format, ...) PRINTF(1, 2);
void fatal(const char *format, ...) PRINTF(1, 2) __attribute__((noreturn));
#define fatal_if(condition, ...) ((condition) ? fatal(__VA_ARGS__) : (void)0)
/* Writes "kigi: message" to stderr with control characters made visible. */
void log_to_stderr(const char *message);
