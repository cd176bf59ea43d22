#include "supervisor/includes.h"

struct living {
    LIST_ENTRY(living) link;
    struct child child;
};

static LIST_HEAD(, living) living = LIST_HEAD_INITIALIZER(living);

/* Its end of the channel closes only as it exits, so this does not wait. */
static void reap(void *context, const char *cause) {
    AUTO_FREE struct living *ended = context;
    LIST_REMOVE(ended, link);
    child_stop(&ended->child, true);
}

int offspring_start(const struct offspring *offspring) {
    static const struct peer peer = { CHILD_SUPERVISOR, child_no_routes, reap };
    AUTO_CLOSE int theirs = -1;
    int ours = child_socketpair(&theirs);
    struct strv *flags = PAIRS_ADD(temp_copy(offspring->flags), "kigi-home", launch.kigi_home,
        "cwd", either(offspring->directory, launch.workspace));
    struct living *started = xcalloc(1, sizeof(*started));
    started->child = child_start(&peer, started);
    LIST_INSERT_HEAD(&living, started, link);
    if (offspring->inherited)
        heir_send_settings(started->child.chan);
    chan_send(started->child.chan, SUP_OFFSPRING, LIST(flags), LIST(offspring->operands),
        LIST(offspring->environment ? offspring->environment : &launch.environment),
        LIST(offspring->inherited), NUM(offspring->front), FD(theirs));
    return ours;
}

void offspring_stop_all(void) {
    LIST_EACH (living, each, &living)
        if (each->child.pid > 0)
            kill(each->child.pid, SIGTERM);
    LIST_EACH (living, each, &living)
        reap(each, NULL);
}

static void on_launch(void *context, struct msg *msg) {
    strv_append(&launch.flags, msg_list(msg));
    strv_split(&launch.operands, pairs_text(&launch.flags, "subcommand"), " ");
    strv_append(&launch.operands, msg_list(msg));
    strv_append(&launch.environment, msg_list(msg));
    strv_append(&launch.inherited, msg_list(msg));
    if (launch_flag("umask"))
        umask((mode_t)pairs_num(&launch.flags, "umask", 0));
    enum front_end front = (enum front_end)msg_num(msg);
    ui_start(front, msg_fd(msg));
}

bool offspring_adopt(const char *program) {
    static const struct route routes[] = { { SUP_HEIR_SETTING, ANY_STATE, .take = heir_on_setting },
        { SUP_OFFSPRING, ANY_STATE, .take = on_launch }, { 0 } };
    static const struct peer peer = { "kigi", routes };
    static struct chan *parent; /* open until the exit, which is how the parent learns of that */
    if (!streq(program, CHILD_SUPERVISOR))
        return false;
    role_start(CHILD_SUPERVISOR, SIGTERM);
    parent = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (ui.chan == NULL)
        fatal_if(!chan_wait(parent, -1), "the parent has gone");
    return true;
}
