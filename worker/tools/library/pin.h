/*
 * A project's plugin lies where tools can write, so its hooks and servers run from a copy in their
 * own cell. The copy is made only of files that have the digest that the person trusted.
 */
#pragma once

#include "worker/tools/call.h"

/* Variables in the settings of a project's plugin, and so part of what is trusted. */
#define PIN_ROOT "KIGI_PLUGIN_ROOT"
#define PIN_DIGEST "KIGI_PLUGIN_DIGEST"

/*
 * Makes the copy, unless this cell has it, and has the values of pairs lead there in place of root.
 * The call's approved scripts stand in for their files; any other change makes it fail.
 */
bool pin_plugin(
    struct call *call, const char *root, const char *digest, struct strv *pairs, char **cause);
/* The same for the arguments of a server, if it is of a project's plugin. A failure is fatal. */
void pin_server(struct call *call);
/* A hook's command, with the plugin's directory named by PIN_ROOT and not from the project's. */
char *pin_command(const char *command, const char *root, const char *project);
