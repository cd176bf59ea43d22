/* Which session a launch with -c, -r, -s or --fork-session gets. It reads no record. */
#pragma once

/* Adds id to the facts, and forked if it has made a fork. A failure is fatal. */
void choose_session(void);
