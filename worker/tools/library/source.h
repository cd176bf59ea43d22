/* Where a plugin is installed from: a directory, or a git repository. */
#pragma once

#include "worker/tools/call.h"

#define AUTO_SOURCE __attribute__((cleanup(source_free)))

struct source {
    char *text;      /* as it is recorded, to be read again for an update */
    char *url;       /* or for a directory, its path */
    char *directory; /* on this machine, to be read; or NULL */
    char *host;      /* host:port to be reached, or NULL */
    char *ref, *inner;
    bool is_git;
    /* Once fetched. */
    char *top, *commit;
};

/* Reads PATH, or OWNER/REPO or a git URL with an optional @REF; and an optional #INNER. */
bool source_parse(const struct call *call, const char *text, struct source *source, char **cause);
bool source_fetch(struct call *call, struct source *source, char **cause);
/* Runs git in top, without hooks. output gets what it printed, less the last line break. */
bool source_git(struct call *call, const char *top, const char *const *words, char **output);
/* Also removes what was fetched. */
void source_free(struct source *source);
