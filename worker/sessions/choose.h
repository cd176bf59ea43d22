/* Which session a launch with -c, -r, -s or --fork-session gets. It reads only names. */
#pragma once

/* Adds id to the facts, and forked if it has made a fork. A failure is fatal. */
void choose_session(void);
