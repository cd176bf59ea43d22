/*
 * The types of agent: built in, defined in Markdown or by --agents, and the roles and personas of
 * the configuration. The jobs get settings and flags as arguments, of which the last counts.
 */
#pragma once

#include "worker/tools/call.h"

/*
 * Each type is pairs, named as in a definition's front matter, and name, source, description and
 * body. The first of a name counts, so what is stronger comes first.
 */
struct catalog {
    struct strv *type;
    size_t len;
};

void catalog_load(struct call *call, struct catalog *catalog);
/* Each has only name, source and description. */
void catalog_list_personas(const struct call *call, struct catalog *personas);
void catalog_free(struct catalog *catalog);
/* By its name or its qualified name, in any letter case. NULL if there is none. */
const struct strv *catalog_find(const struct catalog *catalog, const char *name);
/* Fills type from the definition in a file. Failure fails the job. */
void catalog_read_file(struct call *call, const char *path, struct strv *type);
/* Why the type cannot be spawned, or NULL. */
const char *catalog_obstacle(const struct call *call, const char *name);
/* The last argument of that name, or NULL. */
const char *catalog_setting(const struct call *call, const char *format, ...) PRINTF(2, 3);
/* The name of the persona that applies to a type, or NULL. */
const char *catalog_persona(const struct call *call, const struct strv *type);
/* The strongest file that says anything of a persona, or NULL. */
const char *catalog_persona_file(const struct call *call, const char *persona);
/* A persona's own instructions, or those of a bundled one that no file replaces, or NULL. */
const char *catalog_instructions(const struct call *call, const char *persona);
/* Appends a line for each input and output that a persona declares. */
void catalog_add_contract(const struct call *call, const char *persona, struct buf *out);
/* Appends a file that a definition names, with LF line ends. Failure fails the job. */
void catalog_read_text(struct call *call, const char *path, struct buf *out);

/* Part of the rules job: tells the model of the types beyond the built-in ones, if there are any.
 */
void catalog_advertise(struct call *call);
/* agent-types: rows of the sections agents and personas, for the interface. */
void catalog_show(struct call *call);
/*
 * agent-type: the facts model, effort, max-turns, withheld, deny, read-only, worktree, role,
 * qualified and spawn.place, and those that a subagent is given back when it is resumed.
 */
void catalog_resolve(struct call *call);
