/*
 * The job lsp_serve: the client of one language server, in that server's cell. Its arguments are
 * those of serve_run(), name, each extension (with its dot) and its language, and what lsp.json
 * calls initializationOptions, settings, startupTimeout, diagnosticsTimeout, diagnostics,
 * restartOnCrash and maxRestarts. Its own jobs come by SUP_SPAWN, one at a time, and speak job.def.
 * Each is the tool lsp; or with the option edited, what to add to the result of an edit of
 * file_path.
 */
#pragma once

#include "worker/tools/call.h"

void lsp_serve(struct call *call);
