/* The jobs about skills and plugins, which lib/protocol/job.def describes. */
#pragma once

#include "worker/tools/call.h"

void library_run_skills(struct call *call);
void library_run_report(struct call *call);
void library_run_plugins(struct call *call);
void manage_run_needs(struct call *call);
void manage_run(struct call *call);
