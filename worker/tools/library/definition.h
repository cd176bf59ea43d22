/* Skills, commands and agents: Markdown files of the project, the user and plugins. */
#pragma once

#include "worker/tools/library/plugin.h"

enum definition_kind { DEFINE_SKILLS, DEFINE_AGENTS };

/*
 * fields are pairs, in which the first of a name counts:
 *   name         by which it is called: its own, or if a stronger one has that, the qualified one
 *   qualified    SCOPE:NAME, where the scope is local, repo, user or a plugin's name
 *   source       project, user, bundled, config, or "plugin: NAME"
 *   path, plugin-root (or "")
 *   state        enabled or disabled
 *   description  on one line
 *   body
 *   own          false for a project's, or that of a project's plugin; else true
 * and then its front matter, as front_parse() gives it.
 */
typedef void definition_found(struct call *call, const struct strv *fields, void *context);

/* Finds them, the strongest first. One that is faulty gets a notice and is left out. */
void definition_find_all(
    struct call *call, enum definition_kind kind, definition_found *found, void *context);
/* The same for one plugin, enabled or not. Returns how many were faulty. */
size_t definition_find_in(struct call *call, const struct plugin *plugin, enum definition_kind kind,
    definition_found *found, void *context);
