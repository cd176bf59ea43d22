#include "supervisor/includes.h"

static struct chan *start_in_shell_cell(struct job *job, char **cause) {
    return job_in_cell(job, job->cell ? job->cell : boundary_cell(job->inspect_only, cause));
}

/* The first row whose pattern matches the job's name starts it. */
static const struct {
    const char *names;
    struct chan *(*start)(struct job *job, char **cause);
} places[] = {
    { "memory?(_*)", memory_start },
    { "spawn_subagent", subagent_start },
    { "sessions", archive_start_job },
    { "agent-types", agent_type_list },
    { "worktree?(-discard)", worktree_start_job },
    { "@(rewind|diff)", checkpoint_start_job },
    { "plugin", plugin_start },
    { "@(use_tool|mcp_prompt)", mcp_start_job },
    { "web_@(fetch|search)", web_start },
    { "lsp", lsp_start },
    { "*", start_in_shell_cell },
};

struct chan *job_start(struct job *job, char **cause) {
    size_t row = 0;
    while (fnmatch(places[row].names, job->name, FNM_EXTMATCH) != 0)
        row++;
    pairs_add(&job->options, "rg", home_ripgrep());
    pairs_add(&job->options, "by_person", job->by_person ? "true" : NULL);
    struct chan *chan = places[row].start(job, cause);
    strv_free(&job->options);
    return chan;
}

struct chan *job_in_cell(struct job *job, struct cell *cell) {
    return cell ? cell_job(cell, job->name, job->arguments, &job->options, job->peer, job->context)
                : NULL;
}

static void reap(evutil_socket_t pidfd, short what, void *unused) {
    waitid(P_PIDFD, (id_t)pidfd, &(siginfo_t){ 0 }, WEXITED);
    close(pidfd);
}

struct chan *job_in_helper(struct job *job, const char *program) {
    struct child helper = child_start_as(program, job->peer, job->context, false);
    event_base_once(launch.loop, pidfd_open(helper.pid, 0), EV_READ, reap, NULL, NULL);
    pairs_add(&job->options, "job", job->name);
    chan_send(helper.chan, SUP_JOB, LIST(job->arguments), LIST(&job->options));
    return helper.chan;
}

void job_add_settings(struct job *job, unsigned origins, const char *pattern) {
    CONFIG_EACH (setting, origins, NULL)
        if (fnmatch(pattern, setting->name, FNM_EXTMATCH) == 0)
            pairs_add(&job->options, setting->name, setting->value);
}
