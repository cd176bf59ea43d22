/* Checkpoints of the workspace: when they are taken, and the only cell that sees their store. */

/* The state of a channel to a job in that cell, which alone may ask for a rewind. */
#define CHECKPOINT_JOB (CHAN_FIRST_STATE << 1)

struct chan *checkpoint_start_job(struct job *job);
void checkpoint_begin_turn(void);
/* Whether a call that can write may start. If not, call_resume_held() follows when it may. */
bool checkpoint_admit(void);
/* Adds what the turn changed to its receipt, and then calls back. */
void checkpoint_end_turn(void (*ended)(void));
/* For kigi sessions rewind and diff: opens the session that the first operand names. */
void checkpoint_open_session(void);
