#include "supervisor/includes.h"

/* Unless strict, a root that holds the whole home does not count: nothing would be left. */
static bool is_writable(const char *path, const struct sandbox *sandbox, bool strict) {
    const char *real = *path == '/' ? temp_real(path) : NULL;
    STRV_EACH (root, strv_append(temp_words(WORDS(launch.workspace)), &sandbox->read_write))
        if ((strict || !path_within(launch.home, root)) &&
            (path_within(path, root) || (real && path_within(real, root))))
            return true;
    return false;
}

/* PATH, PYTHONPATH, BASH_ENV and their like all name code, so every variable is sifted. */
static void export_variables(bool strict) {
    STRV_EACH (variable, &launch.environment) {
        char *rest = temp(xstrdup(variable)), *name = strsep(&rest, "=");
        struct strv *kept = temp_list();
        for (const char *part; (part = strsep(&rest, ":"));)
            if (!is_writable(part, boundary_now, strict && streq(name, "PATH")))
                strv_add(kept, part);
        if (kept->len > 0 && !model_is_key_variable(name) && !streq(name, "KIGI_AUTH_EXPIRED"))
            setenv(name, temp_join(kept, ":"), 0);
    }
}

pid_t auth_shell_run(const char *script, const struct strv *variables, const int streams[3]) {
    pid_t pid = fork();
    fatal_if(pid < 0, "fork: %m");
    if (pid > 0)
        return pid;
    export_variables(streams == NULL);
    PAIRS_EACH (name, value, variables)
        setenv(name, value, 1);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; streams && fd <= 3; fd++)
        dup2(fd == 0 || streams[fd - 1] < 0 ? null : streams[fd - 1], fd);
    closefrom(4);
    signal(SIGPIPE, SIG_DFL);
    if ((!streams || (setsid() > 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)) && chdir("/") == 0)
        execl("/bin/sh", "sh", "-c", script, NULL);
    _exit(127);
}

/* An interpreter loads modules from beside its script, so a folder of the workspace goes whole. */
static void seal_file(const char *path, bool is_script, struct sandbox *sandbox) {
    strv_add_once(&sandbox->sealed, path);
    if (is_script && is_writable(temp_path("../..", path), sandbox, false))
        strv_add_once(&sandbox->sealed, temp_path("..", path));
}

/* A word is looked for where the shell would, and in each directory that was named before it. */
static void seal_command(const struct strv *command, struct sandbox *sandbox) {
    struct stat info;
    struct strv *bases = temp_split(launch_variable("PATH"), ":");
    strv_add(bases, "/");
    STRV_EACH (name, pairs_values(command, "word"))
        for (size_t i = 0, count = bases->len; i < count; i++) {
            const char *path = temp_path(name, bases->item[i]);
            bool exists = stat(path, &info) == 0;
            if (exists && S_ISDIR(info.st_mode))
                strv_add_once(bases, path);
            else if (exists ? S_ISREG(info.st_mode)
                            : strspn(name, "/~") && is_writable(path, sandbox, false))
                seal_file(path, strchr(name, '/'), sandbox);
        }
}

void auth_shell_seal(struct sandbox *sandbox) {
    struct strv *settings = environment_proxy_options();
    CONFIG_EACH (setting, FROM_PERSON, "*")
        pairs_add(settings, setting->key.item[setting->key.len - 1], setting->value);
    /* Without a command, no parser is started to split one. */
    if (launch_variable("BROWSER") || launch_variable("KIGI_AUTH_PROVIDER_COMMAND") ||
        pairs_get(settings, "auth_provider_command"))
        ENTRY_EACH (command, "command")
            seal_command(command, sandbox);
    PAIRS_EACH (name, value, settings) {
        /* The last two may hold the client's key. */
        int file = word_index(WORDS("ca_file", "ca_path", "client_cert", "client_key"), name);
        struct strv *paths = file < 2 ? &sandbox->sealed : &sandbox->secret;
        if (file >= 0 && *value)
            strv_add_once(paths, temp_path(value, launch.kigi_home));
    }
}
