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

static struct field list_or_none(const struct strv *list) {
    static const struct strv none;
    return LIST(list ? list : &none);
}

int offspring_start(const struct offspring *offspring) {
    static const struct route none[] = { { 0 } };
    static const struct peer peer = { CHILD_SUPERVISOR, none, reap };
    AUTO_STRV struct strv flags = { 0 };
    int ends[2];
    child_socketpair(ends);
    AUTO_CLOSE int theirs = ends[0];
    struct living *started = xcalloc(1, sizeof(*started));
    strv_add_all(&flags, strv_items(offspring->flags));
    pairs_add(&flags, "cwd", offspring->directory ? offspring->directory : launch.workspace);
    pairs_add(&flags, "kigi-home", launch.kigi_home);
    started->child = child_start(&peer, started, false);
    LIST_INSERT_HEAD(&living, started, link);
    if (offspring->inherited)
        heir_send_settings(started->child.chan);
    chan_send(started->child.chan, SUP_OFFSPRING, LIST(&flags), list_or_none(offspring->operands),
        LIST(offspring->environment ? offspring->environment : &launch.environment),
        list_or_none(offspring->inherited), NUM(offspring->front), FD(theirs));
    return ends[1];
}

void offspring_stop_all(void) {
    struct living *each = NULL, *next = NULL;
    LIST_FOREACH (each, &living, link)
        if (each->child.pid > 0)
            kill(each->child.pid, SIGTERM);
    LIST_FOREACH_SAFE (each, &living, link, next)
        reap(each, NULL);
}

static bool on_launch(void *context, struct msg *msg) {
    strv_add_all(&launch.flags, strv_items(msg_list(msg)));
    strv_split(&launch.operands, pairs_text(&launch.flags, "subcommand"), " ");
    strv_add_all(&launch.operands, strv_items(msg_list(msg)));
    strv_add_all(&launch.environment, strv_items(msg_list(msg)));
    strv_add_all(&launch.inherited, strv_items(msg_list(msg)));
    if (launch_flag("umask"))
        umask((mode_t)pairs_num(&launch.flags, "umask", 0));
    enum front_end front = (enum front_end)msg_num(msg);
    ui_adopt(front, msg_fd(msg));
    return true;
}

bool offspring_adopt(const char *program) {
    static const struct route routes[] = { { SUP_HEIR_SETTING, ANY_STATE, heir_on_setting },
        { SUP_OFFSPRING, ANY_STATE, on_launch }, { 0 } };
    static const struct peer peer = { "kigi", routes };
    static struct chan *parent; /* open until the exit, which is how the parent learns of that */
    if (!streq(program, CHILD_SUPERVISOR))
        return false;
    role_start(CHILD_SUPERVISOR, SIGTERM);
    parent = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (ui_chan() == NULL)
        if (!chan_wait(parent, -1))
            fatal("the parent has gone");
    return true;
}
