/* The table of jobs. */
#include "worker/checkpoint/checkpoint.h"
#include "worker/tools/agents/catalog.h"
#include "worker/tools/call.h"
#include "worker/tools/library/library.h"
#include "worker/tools/lsp/serve.h"
#include "worker/tools/serve.h"
#include "worker/tools/worktree/worktree.h"

static void changes_run(struct call *call) {
    AUTO_STRV struct strv notices = { 0 };
    call->cell->changed_autorun(&notices);
    STRV_EACH (notice, &notices)
        call_notice(call, "%s", notice);
}

static const struct {
    const char *name;
    void (*run)(struct call *call);
} jobs[] = {
    { "run_terminal_command", shell_run },
    { "read_file", read_run },
    { "search_replace", edit_replace },
    { "write", edit_write },
    { "list_dir", list_run },
    { "grep", grep_run },
    { "project", project_run },
    { "rules", rules_run },
    { "skills", library_run_skills },
    { "library", library_run_report },
    { "plugins", library_run_plugins },
    { "plugin_needs", manage_run_needs },
    { "plugin", manage_run },
    { "files", files_run },
    { "changes", changes_run },
    { "scripts", scripts_run },
    { "difference", difference_run },
    { "hook", hook_run },
    { "agent-type", catalog_resolve },
    { "agent-types", catalog_show },
    { "worktree", worktree_manage },
    { "worktree-create", worktree_create },
    { "worktree-settle", worktree_settle },
    { "checkpoint", checkpoint_run },
    { "rewind", rewind_run },
    { "diff", patch_run },
    { "serve", serve_run },
    { "lsp_serve", lsp_serve },
    { "spill", spill_run },
    { "project_config", project_config_run },
};

void job_run(const char *name, int socket, const struct job_context *context) {
    struct call call;
    call_begin(&call, socket, context);
    for (size_t i = 0; i < NITEMS(jobs); i++)
        if (streq(jobs[i].name, name)) {
            jobs[i].run(&call);
            call_finish(&call, 0);
        }
    call_fail(&call, "There is no tool named %s.", name);
}
