/* A session from start to exit: its status, its turns' receipts, signals and shutdown. */

/* Installs the signal handlers. */
void session_catch_signals(void);
/* Runs the event loop until *done. If kigi is told to quit meanwhile, it exits from here. */
void session_wait(const bool *done);
/* The same for good, once the launch's temporaries are freed. */
_Noreturn void session_serve(void);
/* Chooses the session. Returns the facts of a resumed one (see ARCHIVE_FACTS), or NULL. */
struct strv *session_open(void);
/* Records a rewind, and starts the agent and the display afresh from what is left. */
void session_rewind(const struct strv *facts);
void session_run(void) __attribute__((noreturn));
/* Asks for an exit, once the turn in progress has been cancelled. */
void session_quit(int status);
/* Ends every child and exits now. error may be NULL. */
void session_exit(int status, const char *error) __attribute__((noreturn));

void session_send_status(void);
void session_begin_turn(void);
/* kind is edited, contacted or blocked. Returns whether this is new in the turn. */
bool session_add_to_receipt(const char *kind, const char *what);
void session_end_turn(const char *stop, const char *error, const struct strv *spend);
