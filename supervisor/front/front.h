/* The front ends, and the ways in which a launch reaches a session. */

/*
 * ui.c
 *
 * The front end: what it is told, and the questions that only it can answer.
 */

#define ui_row(section, pairs) chan_send(ui.chan, SUP_ROW, TEXT(section), LIST(pairs))
#define UI_ROW(section, ...) ui_row(section, PAIRS(__VA_ARGS__))
#define ui_inform(...) ui_tell(NOTICE_INFO, temp_text(__VA_ARGS__))
#define ui_warn(...) ui_tell(NOTICE_WARNING, temp_text(__VA_ARGS__))
#define ui_warn_once(...) ui_tell_once(temp_text(__VA_ARGS__))

/* The first three are programs. The next are descriptors from a parent: see offspring.c. */
enum front_end {
    FRONT_TUI,
    FRONT_HEADLESS,
    FRONT_CTL,
    FRONT_ATTENDED,   /* may send what the interface may, but for the terminal's services */
    FRONT_UNATTENDED, /* prompts, cancels and quits, and is asked nothing */
    FRONT_REMOTE,     /* also approves single calls and gives commands, within guest.c */
    FRONT_NONE
};
/* The states of its channel. */
enum { UI_STARTING = 1, UI_BLANK, UI_IDLE = 4, UI_BUSY = 8, UI_SETTING_UP = 16, UI_ATTACHED = 32 };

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

/*
 * command.c
 *
 * What the person can tell a live session, each a row in a table.
 */

/* Sets what the present command tells the person. Its value is true. */
#define command_succeed(...) ((command_reply = temp_text(__VA_ARGS__)) != NULL)

extern const char *command_reply;

/* The handler of UI_COMMAND. It answers with SUP_COMMAND_DONE. */
bool command_on_message(void *context, struct msg *msg);

/*
 * service.c
 *
 * What the confined interface cannot do for itself. lib/protocol/ui.def lists the services.
 */

#define SERVICE_REPLY(id, state, name, number, data) \
    chan_send(ui.chan, SUP_REPLY, NUM(id), NUM(state), TEXT(name), NUM(number), data)

#define SERVICE_END(succeeded) ((succeeded) ? SERVICE_DONE : SERVICE_FAILED)

struct service_request {
    int64_t id;
    const char *const *words;
    struct bytes data;
};

/* Sends the interface its settings. With no model, it stays here for the set-up. */
void service_start(bool on_terminal);
bool service_on_request(void *context, struct msg *msg);
/* Whether a service is for the kigi that has the terminal, wherever the session runs. */
bool service_is_local(const char *name);
/* Ends a request, with the text as its result or its cause. */
#define service_finish(id, ok, text) SERVICE_REPLY(id, SERVICE_END(ok), "", 0, STRING(text))
/* Once every child has gone: becomes the next session, if the person asked for one. */
void service_restart(void);

/* Before the interface starts. Returns whether there is a terminal. */
bool service_save_terminal(void);
/* After the interface has crashed. */
void service_restore_terminal(void);
void service_run_program(const struct service_request *request);

/*
 * report.c
 *
 * The subcommands, each a row in a table. Each sends rows to kigi-ctl.
 */

struct subcommand {
    const char *name, *operands;
    int least, most;   /* operands; most is -1 for a command with flags of its own */
    void (*run)(void); /* exits by itself if it fails */
    /* What is loaded first. With nothing, it works even when the configuration is broken. */
    enum { NEEDS_NOTHING = -1, NEEDS_CONFIG, NEEDS_PROJECT, NEEDS_SANDBOX } needs;
    const char *job; /* for errand_run(), afterwards. With neither, kigi-ctl answers alone. */
};

/* The one whose name is the most of the first launch.operands, or NULL. */
const struct subcommand *subcommand_find(void);
/* The same, or NULL for a session. It takes the name off the operands, and checks the rest. */
const struct subcommand *subcommand_choose(bool is_adopted);
_Noreturn void subcommand_run(const struct subcommand *command);

/*
 * run.c
 *
 * kigi sandbox run: one command in the cell, with no model.
 */

void run_command(void);

/*
 * gateway.c
 *
 * `kigi agent`: starts kigi-acp, and a supervisor for each session that it asks for. This process
 * decides what a client may ask of a launch, and reads no session's traffic.
 */

/* Keeps the value of a flag that may hold a secret, and wipes it from the argument list. */
void gateway_conceal(const char *flag, char *argument);
void gateway_run(void);

/*
 * guest.c
 *
 * A session whose front end is remote. Its supervisor holds it under a ceiling, the sandbox and the
 * permission mode that the server was launched with, whatever that front end sends.
 */

/* In the server: settles the launch's policy, and adds it to the flags that sessions inherit. */
void guest_fix_ceiling(void);
/* Each is true of anything in a session that is not remote. */
bool guest_may_have(const struct sandbox *snapshot);
bool guest_may_run(const char *command, const struct strv *words);

/*
 * attach.c
 *
 * The leader's client: it finds or starts the leader, and relays between it and a front end.
 */

/* A connection that has said hello (see CLIENT_HELLO), or -1. */
int attach_dial(const char *verb, const struct strv *flags);
/* Relays for the front end until the leader's side ends, and exits. */
_Noreturn void attach_run(const char *verb);
/* Takes what a front end sends meanwhile. */
bool attach_on_message(void *context, struct msg *msg);
/* The last SUP_STATUS of the attached session. */
extern struct strv attach_status;

/* Subcommands. */
void attach_leader(void);
void attach_dashboard(void);

/*
 * leader.c
 *
 * The leader: like sshd's listener, it starts sessions and hands clients to them.
 */

#define LEADER_PROGRAM "kigi-leader"
#define LEADER_SOCKET "leader.sock"
#define LEADER_LOCK "leader.lock"

/* What a leader is started with. Its standard error is its log. */
enum { LEADER_LISTENER_FD = 3, LEADER_LOCK_FD };

/* Whether the other end of a connection is this user's. */
bool leader_is_own(int fd);
_Noreturn void leader_run(void);

/*
 * offspring.c
 *
 * One supervisor starting another: for a subagent, an editor's session or one of the leader's.
 */

/* A NULL list is empty, except that a NULL environment or directory is this launch's. */
struct offspring {
    enum front_end front; /* FRONT_ATTENDED, FRONT_UNATTENDED or FRONT_REMOTE */
    const char *directory;
    const struct strv *flags; /* pairs, as launch.flags; they are not checked again */
    /* The operands are a first prompt; or with the flag subcommand, that one's words. */
    const struct strv *operands, *environment;
    const struct strv *inherited; /* a subagent's sandbox, which the settings go along with */
};

/*
 * Starts a fresh kigi that shares this one's kigi home. Returns the socket of its front end, to
 * which it reports everything from a bad directory to SUP_EXIT. It quits in order when that hangs
 * up or this process dies.
 */
int offspring_start(const struct offspring *offspring);
/* Has them all quit, and waits. Hang up first on those whose front end this process is. */
void offspring_stop_all(void);
/* If this process is an offspring: fills launch, starts its front end and returns true. */
bool offspring_adopt(const char *program);
