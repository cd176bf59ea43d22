/* The dashboard: the leader's sessions, with those that need an answer first. */
#pragma once

/* Commands. */
void dashboard_open(const char *unused);
void dashboard_detach(const char *unused);
