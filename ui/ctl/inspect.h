/* `kigi inspect`: the supervisor's settings, sorted into sections and worded. */
#pragma once

#include "ui/ctl/report.h"

/* setting has the pairs name, value, file, line and state, then a hook's other fields. */
void inspect_add(struct report *report, const struct strv *setting);
