/* What this launch was given: flags, operands, environment and directories. */

struct launch {
    struct strv flags;    /* pairs named as the long flags; one without a value is "true" */
    struct strv operands; /* what follows the subcommand */
    struct strv environment;
    struct strv inherited; /* pairs from the supervisor that started this one */
    char *workspace, *home, *kigi_home;
    char *programs, *self; /* the directory of the helper programs, and kigi beside it */
    int log_fd;
    struct event_base *loop;
};

extern struct launch launch;

/* Events of the loop: one that is never removed, and one that comes once. */
#define loop_watch(...) event_add(event_new(launch.loop, __VA_ARGS__), NULL)
#define loop_once(...) event_base_once(launch.loop, __VA_ARGS__)

/* Moves the environment out of /proc's sight. */
void launch_take_environment(void);
/* Enters the workspace and finds the other directories. */
void launch_locate(void);
/* The last value given for a flag, or NULL. */
const char *launch_flag(const char *name);
#define launch_values(flag) pairs_values(&launch.flags, flag)
/* The flags with such names: see pairs_pick(). */
#define launch_pick(names) pairs_pick(&launch.flags, names)
/* A variable of the original environment, or NULL if it is unset or empty. */
const char *launch_variable(const char *name);
/* Opens a file that the person named, by no link that leads out of the workspace. */
int launch_open(const char *path, int flags);
/* The directory that an XDG variable names, else its usual place under the home. */
const char *launch_xdg(const char *variable, const char *usual);
