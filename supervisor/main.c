/* kigi: the supervisor. It alone holds configuration, credentials and the power to decide. */
#include "supervisor/includes.h"

static bool is_adopted;

static void exit_with(const char *message) {
    session_exit(1, message);
}

static void preload(const char *const *programs) {
    /* The leader's client needs none of them. */
    for (; *programs && (is_adopted || !launch_flag("leader")); programs++)
        child_preload(*programs);
}

/* Returns whether it is one in the interface, on a terminal. */
static bool start_session(void) {
    const char *file = is_adopted ? NULL : launch_flag("prompt-file");
    int prompts = !!launch_flag("single") + !!launch_flag("prompt-json") + !!file;
    bool on_terminal = !prompts && service_save_terminal();
    /* The uplink takes longest to load, so it goes first, unless a person awaits the prompt. */
    preload(on_terminal ? WORDS("kigi-parse") : WORDS("kigi-uplink", "kigi-parse", "kigi-worker"));
    if (!is_adopted)
        ui_start(prompts ? FRONT_HEADLESS : FRONT_TUI, -1);
    preload(WORDS(on_terminal ? NULL : "kigi-agent",
        launch_pick("resume|continue")->len ? "kigi-sessions" : NULL));
    session_catch_signals();
    AUTO_CLOSE int fd = file ? launch_open(file, O_RDONLY | O_NONBLOCK) : -1;
    const char *cause = errno == EXDEV ? "it is a link out of the workspace" : strerror(errno);
    ui_setup(NULL, fd);
    fatal_if(file && fd < 0, "cannot read the prompt in %s: %s", file, cause);
    if (prompts && launch.operands.len > 0)
        fatal("give one prompt: with -p, --prompt-file or --prompt-json, in quotes");
    return on_terminal;
}

static void start_subcommand(const struct subcommand *command) {
    if (command->run == run_command) {
        child_preload("kigi-worker");
        return;
    }
    if (!is_adopted)
        ui_start(command->run == attach_dashboard ? FRONT_TUI : FRONT_CTL, -1);
    session_catch_signals();
    ui_setup(command->name, -1);
}

int main(int argc, char **argv) {
    fatal_if(prctl(PR_SET_DUMPABLE, 0) < 0, "prctl: %m");
    /* A closed standard stream would otherwise be taken by the next file that is opened. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        fatal_if(fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0, "/dev/null: %m");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    launch_take_environment();
    if ((is_adopted = offspring_adopt(argv[0])))
        log_init("kigi", -1, exit_with);
    else
        options_parse(argc, argv);
    const struct subcommand *command = subcommand_choose(is_adopted);
    launch_locate();
    log_init("kigi", launch.log_fd, exit_with);
    /* Without it, not even a front end would live to tell. */
    landlock_require();
    if (streq(argv[0], LEADER_PROGRAM))
        leader_run();

    bool on_terminal = !command && start_session();
    if (command)
        start_subcommand(command);
    if (!command || command->needs != NEEDS_NOTHING)
        home_prepare();
    /* A subagent has been sent its parent's settings. */
    if (command ? command->needs != NEEDS_NOTHING : !launch_flag("subagent"))
        config_load();
    if (command)
        subcommand_run(command);
    service_start(on_terminal);
    if (launch_flag("leader") && !is_adopted)
        attach_run(ui_can_ask() ? "open" : "single");
    /* The prompt shares the processors with nothing that it does not need. */
    if (on_terminal && child_wait(ui.chan, UI_BLANK, -1))
        preload(WORDS("kigi-uplink", "kigi-worker", "kigi-agent"));
    session_run();
}
