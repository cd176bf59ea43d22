/* The jobs for servers that kigi talks to. */
#pragma once

#include "worker/tools/call.h"

/*
 * Runs a server until it ends or the supervisor hangs up. The arguments are command, arg, env and
 * secret (all three repeated), cwd, and apart, which keeps it from loading code from the workspace.
 * SUP_STREAMS brings its input, its output, and a log or -1. Its end is reported as CHILD_FAILED.
 */
void serve_run(struct call *call);
/* Saves the argument text in a file, and gives the fact text: at most limit bytes, and the path. */
void spill_run(struct call *call);
/* Gives the facts path and text of the workspace's config.toml, or replaces text by new_text. */
void project_config_run(struct call *call);
