/* The front end: what it is told, and the questions that only it can answer. */

#define ui_row(section, pairs) chan_send(ui.chan, SUP_ROW, TEXT(section), LIST(pairs))
#define UI_ROW(section, ...) ui_row(section, PAIRS(__VA_ARGS__))
#define ui_inform(...) ui_tell(NOTICE_INFO, temp_text(__VA_ARGS__))
#define ui_warn(...) ui_tell(NOTICE_WARNING, temp_text(__VA_ARGS__))
#define ui_warn_once(...) ui_tell_once(temp_text(__VA_ARGS__))

/* The first three are programs. The next are descriptors from a parent: see offspring.h. */
enum front_end {
    FRONT_TUI,
    FRONT_HEADLESS,
    FRONT_CTL,
    FRONT_ATTENDED,   /* may send what the interface may, but for the terminal's services */
    FRONT_UNATTENDED, /* prompts, cancels and quits, and is asked nothing */
    FRONT_REMOTE,     /* also approves single calls and gives commands, within guest.h */
    FRONT_NONE
};
/* The states of its channel. */
enum { UI_STARTING = 1, UI_IDLE = 2, UI_BUSY = 4, UI_SETTING_UP = 8, UI_ATTACHED = 16 };

/* reason is the person's own words, or "". */
typedef void ui_answered(void *context, const char *choice, const char *reason);

extern struct child ui;
extern enum front_end ui_kind;

/* fd is for one that is no program. Until then, notices and errors go to standard error. */
void ui_start(enum front_end which, int fd);

/* Sends the flags, the subcommand's name or NULL, and a file to read or -1. */
void ui_setup(const char *command, int fd);

void ui_tell(enum notice_level level, const char *text);
void ui_tell_once(const char *warning);
/* Tells the front end the outcome and waits until it has gone. Returns the exit status. */
int ui_stop(int status, const char *error);

/* Whether a person is there to answer. */
bool ui_can_ask(void);
/*
 * Queues a question. choices are pairs of id and label, and "no" is added as the last. If nobody is
 * there, that is the answer, at once.
 */
void ui_ask(const char *kind, const char *title, struct bytes request, const char *const *choices,
    ui_answered *answered, void *context);
/* Drops the questions with this context, unanswered. */
void ui_withdraw(const void *context);
/* Asks for a yes or no and waits. Not for use inside a handler. */
bool ui_confirm(const char *kind, const char *title, const char *request, const char *yes);
