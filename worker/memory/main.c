/*
 * kigi-memory: does one job on the files of memory, confined to what that job needs. The supervisor
 * starts a write to the global file only for the person, or with their approval.
 */
#include <signal.h>

#include "lib/role.h"
#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"

static const struct job {
    const char *name;
    void (*run)(void);
    enum slice slice;
    bool persons_only;
} jobs[] = {
    /* The model's tools. */
    { "memory_search", search_run, SLICE_INDEX },
    { "memory_get", browse_get, SLICE_NOTHING },
    { "memory_write", note_write, SLICE_PROJECT },
    /* query, room (in bytes): what to tell the model unasked, or nothing. */
    { "memory_recall", search_recall, SLICE_INDEX },
    /* query: the file that says much the same, or nothing. */
    { "memory_known", search_known, SLICE_INDEX },
    /* heading, text, replaces (an entry with that heading): adds to this session's log. */
    { "memory_log", note_log, SLICE_LOGS },
    /* room, if_due: JSON with the text to consolidate and its sources, or nothing. */
    { "memory_gather", dream_gather, SLICE_PROJECT },
    /* sources, text: archives the sources, and makes the text the project's file. */
    { "memory_merge", dream_merge, SLICE_PROJECT },
    /* on or off, then a line for each file: source, name and path between tabs. */
    { "memory_list", browse_list, SLICE_NOTHING, true },
    /* path: removes a log. */
    { "memory_delete", browse_delete, SLICE_LOGS, true },
};

static enum slice slice_of(const struct job *job) {
    AUTO_STRV struct strv files = { 0 };
    if (job->run == note_write && streq(task_argument("path"), "global"))
        return SLICE_EVERYTHING;
    if (job->run != dream_gather && job->slice != SLICE_INDEX)
        return job->slice;
    /* Looking at an empty memory leaves no trace. */
    store_list(&files);
    return files.len > 0 ? job->slice : SLICE_NOTHING;
}

int main(void) {
    role_start("kigi-memory", SIGKILL);
    umask(077);
    task_receive();
    store_locate();
    const char *name = pairs_text(&task.options, "job");
    bool by_person = pairs_get(&task.options, "by_person") != NULL;
    if (streq(name, "memory") && by_person) {
        clear_run();
        task_succeed();
    }
    for (const struct job *job = jobs; job < jobs + NITEMS(jobs); job++)
        if (streq(job->name, name) && (by_person || !job->persons_only)) {
            store_confine(slice_of(job));
            job->run();
            task_succeed();
        }
    task_fail("there is no job named %s", name);
}
