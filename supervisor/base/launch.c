#include "supervisor/includes.h"

#include <pwd.h>

struct launch launch = { .log_fd = -1 };

void launch_take_environment(void) {
    for (char **entry = environ; *entry; entry++) {
        strv_add(&launch.environment, *entry);
        explicit_bzero(*entry, strlen(*entry));
    }
    clearenv();
}

struct event_base *launch_loop(void) {
    static struct event_base *loop;
    fatal_if(!loop && !(loop = event_base_new()), "cannot create the event loop");
    return loop;
}

const char *launch_flag(const char *name) {
    const char *last = NULL;
    PAIRS_EACH (flag, value, &launch.flags)
        if (streq(flag, name))
            last = value;
    return last;
}

const char *launch_variable(const char *name) {
    size_t len = strlen(name);
    STRV_EACH (entry, &launch.environment)
        if (has_prefix(entry, name) && entry[len] == '=' && entry[len + 1])
            return entry + len + 1;
    return NULL;
}

int launch_open(const char *path, int flags) {
    const char *whole = temp_path(path, launch.workspace);
    mode_t mode = flags & O_CREAT ? 0600 : 0;
    if (streq(launch.workspace, "/") || !path_within(whole, launch.workspace))
        return open(whole, flags | O_CLOEXEC | O_NOCTTY, mode);
    const char *relative = temp_text(".%s", whole + strlen(launch.workspace));
    return file_open(AT_FDCWD, relative, flags | O_NOCTTY, mode, RESOLVE_BENEATH);
}

const char *launch_xdg(const char *variable, const char *usual) {
    const char *value = launch_variable(variable);
    return temp_path(value && value[0] == '/' ? value : usual, launch.home);
}

void launch_locate(void) {
    const char *home = launch_variable("HOME"), *cwd = launch_flag("cwd");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    if (home == NULL || home[0] != '/')
        fatal("cannot find your home directory: set HOME to an absolute path");
    launch.home = path_normal(home, "/", "/");

    const char *origin = launch_flag("kigi-home") ? cwd : temp(getcwd(NULL, 0));
    if (origin == NULL || (cwd && chdir(cwd) < 0) || !(launch.workspace = getcwd(NULL, 0)))
        fatal("cannot work in %s: %m", either(cwd, "the current directory"));
    /* A flag's path is relative to where kigi was started, as the shell completed it. */
    for (size_t i = 0; i < launch.flags.len; i += 2)
        if (matches("@(prompt-file|add-dir|plugin-dir)", launch.flags.item[i]))
            xreplace(&launch.flags.item[i + 1], temp_path(launch.flags.item[i + 1], origin));
    /* Only a parent gives that flag: its home, and the sockets there, must be hidden here too. */
    const char *share = either(launch_flag("kigi-home"), launch_variable("KIGI_SHARE_DIR"));
    launch.kigi_home = path_normal(either(share, "~/.kigi"), origin, launch.home);

    const char *self = temp_real("/proc/self/exe");
    fatal_if(self == NULL, "cannot find the running program through /proc: %m");
    launch.programs = path_normal("../../libexec/kigi", self, "/");
    launch.self = path_normal("../../bin/kigi", self, "/");

    const char *log = launch_variable("KIGI_LOG_FILE");
    int flags = O_WRONLY | O_CREAT | O_APPEND;
    if (log && (launch.log_fd = launch_open(temp_path(log, origin), flags)) < 0)
        fatal("cannot open KIGI_LOG_FILE %s: %m", log);
}
