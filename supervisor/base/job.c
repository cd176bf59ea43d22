#include "supervisor/includes.h"

static struct chan *start_in_shell_cell(struct job *job) {
    return cell_job(job->cell ? job->cell : boundary_cell(job->inspect_only), job);
}

/* The first row whose pattern matches the job's name starts it. */
static const struct {
    const char *names;
    struct chan *(*start)(struct job *job);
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

struct chan *job_start(struct job *job) {
    size_t row = 0;
    while (!matches(places[row].names, job->name))
        row++;
    PAIRS_ADD(job->options, "rg", home_ripgrep, "by_person", IF_SET(job->by_person));
    return places[row].start(job);
}

struct chan *job_spawn(const struct job *job, struct chan *host) {
    AUTO_CLOSE int theirs = -1;
    struct chan *chan = chan_new(child_socketpair(&theirs), job->peer, job->context, launch_loop());
    chan_send(host, SUP_SPAWN, TEXT(job->name), FD(theirs));
    chan_send(chan, SUP_JOB, LIST(job->arguments), LIST(job->options));
    return chan;
}

static void reap(evutil_socket_t pidfd, short what, void *unused) {
    waitid(P_PIDFD, (id_t)pidfd, &(siginfo_t){ 0 }, WEXITED);
    close(pidfd);
}

struct chan *job_in_helper(struct job *job, const char *program) {
    struct child helper = child_run(program, job->peer, job->context, false);
    loop_once(pidfd_open(helper.pid, 0), EV_READ, reap, NULL, NULL);
    pairs_add(job->options, "job", job->name);
    chan_send(helper.chan, SUP_JOB, LIST(job->arguments), LIST(job->options));
    return helper.chan;
}
