/* Finding plugins, and reading what they hold. */
#pragma once

#include "lib/json.h"
#include "worker/tools/library/bundle.h"

/* Beside an installed plugin's files: version (1), source, url, commit, resolved. */
#define PLUGIN_RECORD ".kigi-install.json"
#define PLUGIN_FORBIDDEN "/etc/kigi/requirements.toml does not allow plugins from there"

enum plugin_scopes { PLUGINS_OF_USER = 1, PLUGINS_OF_PROJECT = 2, PLUGINS_ALL = 3 };

struct plugin {
    struct plugin *next;
    char *name;
    char *entry;                 /* its directory, as it was found */
    const struct bundle *bundle; /* if set, its settings are read from here */
    char *root;                  /* resolved */
    char *shelf;                 /* of a project's: the .kigi or .claude that holds it */
    const char *scope;           /* cli, user, claude, custom path or project */
    const char *state;           /* enabled, disabled, forbidden or broken */
    char *fault;                 /* why it is broken */
    cJSON *manifest, *record;    /* either may be NULL */
};

/* Reads the plugin in a directory. Its name is fallback, unless its manifest has one. bundle may be
 * NULL. */
struct plugin *plugin_open(
    struct call *call, const char *directory, const char *fallback, const struct bundle *bundle);
/* The plugins, the strongest first, with one for each name. */
struct plugin *plugin_find_all(struct call *call, enum plugin_scopes scopes);
void plugin_free_all(struct plugin *plugins);
/* Whether the requirements file lets a plugin come from that URL or directory. */
bool plugin_source_is_allowed(const struct call *call, const char *source);
/* Appends the paths of a part: the usual one, and those that the manifest has under key. */
void plugin_paths(
    const struct plugin *plugin, const char *key, const char *usual, struct strv *paths);
/* A JSON object in one of its files. NULL, with a cause unless the file is absent. */
cJSON *plugin_read_json(
    struct call *call, const struct plugin *plugin, const char *file, char **cause);
