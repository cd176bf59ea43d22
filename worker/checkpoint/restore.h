/* Making the workspace, which is the working directory, what a checkpoint says. */
#pragma once

#include "worker/checkpoint/tree.h"
#include "worker/tools/job.h"

/*
 * changes lead from a checkpoint that was taken just now. Appends a line to faults for each path
 * that could not be changed, and goes on with the rest. Returns the number of files changed.
 */
size_t restore_changes(
    const struct job_context *cell, const struct changes *changes, struct strv *faults);
