/* The dashboard: the leader's sessions, with those that need an answer first. */
#pragma once

#include "lib/strv.h"

/* Takes the pairs of SUP_SETTINGS. */
void dashboard_configure(const struct strv *settings);
/* Commands. */
void dashboard_open(const char *unused);
void dashboard_detach(const char *unused);
