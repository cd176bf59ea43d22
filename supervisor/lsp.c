#include "supervisor/includes.h"

static struct server {
    struct server *next;
    char *name, *definition;
    const struct cell *cell;
    struct chan *job;
} * servers;

/* A later lsp.json replaces a server of the same name, and a plugin's only fills a gap. */
static const struct setting *choose(const char *extension) {
    const struct setting *chosen = NULL;
    CONFIG_EACH (server, extension ? FROM_TRUSTED : 0, NULL) {
        if (!has_prefix(server->name, "lsp_servers.") || !pairs_get(&server->detail, extension))
            continue;
        const struct setting *own =
            config_find(FROM_TRUSTED, "lsp_servers.%s", server->key.item[1]);
        chosen = server == own || (!own && !chosen) ? server : chosen;
    }
    return chosen;
}

static void stop(void *context, const char *cause) {
    struct server *server = context;
    chan_free(server->job);
    server->job = NULL;
}

struct chan *lsp_start(struct job *job, char **cause) {
    static const struct route routes[] = { { JOB_NOTICE, ANY_STATE, cell_on_notice }, { 0 } };
    static const struct peer peer = { "a language server's job", routes, stop };
    const char *path = pairs_text(job->arguments, "file_path");
    const struct setting *setting = choose(strrchr(path, '.'));
    if (setting == NULL) {
        fail(cause, "No language server is set up for %s; lsp.json names them.", path);
        return NULL;
    }
    struct server **link = &servers;
    while (*link && !streq((*link)->name, setting->name))
        link = &(*link)->next;
    struct server *server = *link = *link ? *link : xcalloc(1, sizeof(*server));
    struct cell *cell = annex_cell(setting->name, &setting->detail, CELL_SERVES, cause);
    AUTO_FREE char *definition = strv_join(&setting->detail, "\n");
    if (cell == NULL)
        return NULL;
    if (!server->job || cell != server->cell || !streq(definition, server->definition)) {
        stop(server, NULL);
        xreplace(&server->name, setting->name);
        xreplace(&server->definition, definition);
        server->cell = cell;
        server->job = cell_job(cell, "lsp_serve", &setting->detail, NULL, &peer, server);
    }
    approval_exclusions(path, &job->options);
    struct chan *chan = child_spawn_job(server->job, job->name, job->peer, job->context);
    chan_send(chan, SUP_JOB, LIST(job->arguments), LIST(&job->options));
    return chan;
}
