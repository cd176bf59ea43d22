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
    CONFIG_EACH (server, extension ? FROM_TRUSTED : 0, "lsp_servers.*") {
        const char *name = temp_text("lsp_servers.%s", server->key.item[1]);
        const struct setting *own = config_find(FROM_TRUSTED, name);
        if (pairs_get(&server->detail, extension) && (server == own || (!own && !chosen)))
            chosen = server;
    }
    return chosen;
}

static void stop(void *context, const char *cause) {
    chan_drop(&((struct server *)context)->job);
}

struct chan *lsp_start(struct job *job) {
    static const struct peer peer = { "a language server's job", cell_notice_routes, stop };
    const char *path = pairs_text(job->arguments, "file_path");
    const struct setting *setting = choose(strrchr(path, '.'));
    if (setting == NULL)
        return failure("No language server is set up for %s; lsp.json names them.", path);
    struct server **link = &servers;
    while (*link && !streq((*link)->name, setting->name))
        link = &(*link)->next;
    struct server *server = *link = *link ? *link : xcalloc(1, sizeof(*server));
    const struct strv *detail = &setting->detail;
    struct cell *cell = annex_cell(server->name = setting->name, detail, CELL_SERVES);
    const char *definition = temp_join(detail, "\n");
    if (!server->job || cell != server->cell || !streq(definition, server->definition)) {
        stop(server, NULL);
        xreplace(&server->definition, definition);
        server->cell = cell;
        server->job = cell_job(cell, &(struct job){ "lsp_serve", detail, NULL, &peer, server });
    }
    approval_exclusions(path, job->options);
    return cell ? job_spawn(job, server->job) : NULL;
}
