/* The live session's sandbox: its snapshot, the cells that enforce it, and changes to it. */

/* Reads the project's files through a provisional cell. A fault is fatal. */
void boundary_survey(void);
/* Then chooses the sandbox and builds its cell. Policy that cannot be enforced is fatal. */
void boundary_choose(void);
/* Before the session starts: for the caller to narrow, and then to call boundary_renew(). */
extern struct sandbox boundary_snapshot;
/* Before the session starts: applies what the person has since allowed. */
void boundary_renew(void);
/* Stops the launch if the workspace holds the home directory, unless the person means that. */
void boundary_check_workspace(void);
/* All of these in turn, with the question of trust, for a launch that runs commands. */
void boundary_settle(void);
/* Writes the snapshot of a session that is starting. */
void boundary_save(void);

/* What is enforced: the snapshot, with the floor, the deny rules and the seals. */
extern const struct sandbox *const boundary_now;
/* Pairs: enabled, profile, network, tier, source, planning. */
struct strv *boundary_status(void);
/* The shell's cell, or the one in which nothing can change. Rebuilt if it died. */
struct cell *boundary_cell(bool inspect_only);
/* A turn ends: tells the person which files that other programs run unasked have changed. */
void boundary_report_changes(void);
/* Ends whatever runs in a cell that can write, and names it. */
void boundary_stop_commands(void);

/* A copy of the snapshot, for the caller to alter and hand to boundary_change(). */
struct sandbox *boundary_draft(void);
/*
 * Makes the draft the session's sandbox, from the next call. On failure nothing has changed.
 * Whatever still runs with more is stopped and named.
 */
bool boundary_change(const struct sandbox *draft, const char *event);
