/* A language server's life: the handshake, its questions, its restarts, and waiting for it. */
#pragma once

#include "worker/tools/lsp/document.h"

/* Starts the server if need be, and shows it the wanted files. Fails if it is not ready in time. */
bool session_prepare(struct call *call, char **cause);
/* Whether it has ended for good. */
bool session_is_over(void);
/* Waits for the diagnostics of the file's present text. */
bool session_await_diagnostics(struct document *document, char **cause);
/* Takes params. Returns the result for the caller to free, or NULL with the cause. */
cJSON *session_ask(const char *method, cJSON *params, char **cause);
