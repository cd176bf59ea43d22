/* The child that reads the person's settings, and what its filters share. */
#include "worker/cell/net/copy.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/file.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "lib/role.h"
#include "lib/text.h"
#include "policy/glob.h"
#include "policy/host.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/spread.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/view.h"

#define FILE_LIMIT (8U << 20)
#define PATIENCE_MS 10000
#define TOKEN_LENGTH 16
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct copy copy;
static struct chan *reader;
static pid_t reader_pid;

bool copy_may_read(const char *path) {
    STRV_EACH (rule, &plan.deny)
        if (glob_covers(rule, path))
            return false;
    return true;
}

void copy_read(const char *path, struct strv *lines) {
    AUTO_BUF struct buf text = { 0 };
    if (copy_may_read(path) && file_read(AT_FDCWD, path, FILE_LIMIT, &text))
        strv_split(lines,
            buf_text(&text) + (has_prefix(buf_text(&text), TEXT_BOM) ? strlen(TEXT_BOM) : 0),
            "\r\n");
}

void copy_add(const char *name, const struct buf *text) {
    pairs_add(&copy.results, name, text->len ? text->data : NULL);
}

char *copy_trim(char *text) {
    text += strspn(text, " \t");
    for (size_t len = strlen(text); len && isblank((unsigned char)text[len - 1]);)
        text[--len] = '\0';
    return text;
}

void copy_cut_comment(char *value, const char *marks) {
    while (*value && !(isblank((unsigned char)value[0]) && value[1] && strchr(marks, value[1])))
        value++;
    *value = '\0';
}

/* What follows the user and password. These may hold a slash, but a scope's @ follows a host's. */
static char *skip_user(char *url) {
    char *host = url;
    for (char *at = url; (at = strchr(at, '@')); at++) {
        struct host named;
        size_t len = strcspn(host, "/");
        if (at > host && at[-1] == '/' && host_parse(&named, host, len, 0))
            continue;
        host = at + 1;
    }
    return host;
}

/* Some registries take their token as a part of the path. It is longer than a word with a digit. */
static void add_path(struct buf *out, const char *path) {
    for (size_t len; *path; path += len) {
        len = MAX(strspn(path, LETTERS DIGITS), 1);
        if (len >= TOKEN_LENGTH && strspn(path, LETTERS) < len && strspn(path, DIGITS) < len)
            buf_puts(out, "hidden-by-kigi");
        else
            buf_add(out, path, len);
    }
}

static void add_url(struct buf *out, char *url, bool keeps_user) {
    char *host = skip_user(url), *query = url + strcspn(url, "?#");
    /* With an @ after a ?, there is no telling a password from a query. */
    if (query < host)
        return;
    *query = '\0';
    const char *start = keeps_user && !memchr(url, ':', (size_t)(host - url)) ? url : host;
    const char *path = strchrnul(host, '/');
    buf_add(out, start, (size_t)(path - start));
    add_path(out, path);
}

void copy_without_secrets(struct buf *out, const char *text) {
    for (const char *mark; (mark = strstr(text, "://"));) {
        const char *start = mark + strlen("://");
        /* A quote may be part of a password, unless it is the last of the word. */
        size_t len = strcspn(start, " \t\n");
        len -= len > 0 && strchr("\"'", start[len - 1]);
        AUTO_FREE char *url = xstrndup(start, len);
        buf_add(out, text, (size_t)(start - text));
        add_url(out, url, mark - text >= 3 && has_prefix(mark - 3, "ssh"));
        text = start + len;
    }
    buf_puts(out, text);
}

/* Loopback keeps its names. Any other entry would lead a program past the name server. */
static void copy_hosts(void) {
    AUTO_STRV struct strv lines = { 0 };
    AUTO_BUF struct buf text = { 0 };
    copy_read("/etc/hosts", &lines);
    buf_puts(&text, "# Other names are answered by kigi.\n");
    STRV_EACH (line, &lines) {
        const char *start = line + strspn(line, " \t");
        AUTO_FREE char *address = xstrndup(start, strcspn(start, " \t"));
        if (word_index(WORDS("127.0.0.1", "127.0.1.1", "::1"), address) >= 0)
            buf_printf(&text, "%s\n", line);
    }
    copy_add("hosts", &text);
}

/* For pip, uv, Go and others. A line cannot name a port, but the presenter minds that. */
static void make_netrc(void) {
    AUTO_BUF struct buf text = { 0 };
    STRV_EACH (host, &copy.hosts)
        buf_printf(&text, "machine %.*s login kigi password %s\n", (int)strcspn(host, ":"), host,
            CREDENTIAL_PLACEHOLDER);
    copy_add("netrc", &text);
}

static bool holds_keys(const char *path) {
    const char *name = path_name(path);
    AUTO_FREE char *public = xasprintf("%s.pub", path);
    return !has_suffix(name, ".pub") &&
        (has_prefix(name, "id_") || has_suffix(name, ".pem") || has_suffix(name, ".key") ||
            has_prefix(name, "credentials") || access(public, F_OK) == 0);
}

static void allow_files(int ruleset, const char *directory, const char *names) {
    AUTO_FREE char *pattern = path_join(directory, names);
    glob_t found = { 0 };
    glob(pattern, GLOB_BRACE | GLOB_MARK | GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!has_suffix(found.gl_pathv[i], "/") && !holds_keys(found.gl_pathv[i]))
            landlock_allow(ruleset, found.gl_pathv[i], LANDLOCK_ACCESS_FS_READ_FILE);
    globfree(&found);
}

/* It can list any directory, for Include's wildcards, but open only files of settings. */
static void confine_to_settings(void) {
    int ruleset = landlock_new(LANDLOCK_ALL, true);
    landlock_allow(ruleset, "/", LANDLOCK_ACCESS_FS_READ_DIR);
    allow_files(ruleset, "/etc",
        "{hosts,ssh/ssh_config,ssh/ssh_config.d/*,crypto-policies/back-ends/openssh.config}");
    if (copy.home) {
        allow_files(ruleset, copy.home, "{.npmrc,.pip/pip.conf,.gitconfig*,.ssh/*,.ssh/*/*}");
        allow_files(ruleset, copy.config, "{pip/pip.conf,git/*}");
        allow_files(ruleset, copy.cargo, "{config,config.toml}");
    }
    landlock_enforce(ruleset);
    restrict_calls_to(&filter_reading);
}

static _Noreturn void run_child(int host, int socket) {
    static const struct route routes[] = { { 0 } };
    static const struct peer peer = { "the cell's keeper", routes };
    if (dup3(socket, ROLE_FD, O_CLOEXEC) < 0)
        _exit(1);
    if (host >= 0 && !tier_is_landlock())
        view_enter(host);
    close_range(ROLE_LOG_FD + 1, ~0U, 0);
    confine_to_settings();

    copy_hosts();
    copy_ssh();
    copy_git();
    /* Where the real files are visible, they count. */
    if (plan.sandbox.reads != READ_BUT_KIGI) {
        make_netrc();
        copy_npm();
        copy_pip();
        copy_cargo();
    }
    struct chan *keeper = chan_new(ROLE_FD, &peer, NULL, NULL);
    PAIRS_EACH (name, text, &copy.results)
        chan_send(keeper, JOB_FACT, TEXT(name), TEXT(text));
    _exit(0);
}

static bool on_result(void *context, struct msg *msg) {
    const char *name = msg_text(msg);
    if (strchr(name, '/') && !streq(name, COPY_AUTHORITIES))
        return false;
    pairs_add(&copy.results, name, msg_text(msg));
    return true;
}

static void on_ended(void *context, const char *cause) {
    if (cause)
        log_debug("the network settings were not copied: %s", cause);
}

/* The child may be born among the cell's processes, but is gone before the first command. */
void copy_begin(int host) {
    static const struct route routes[] = { { JOB_FACT, ANY_STATE, on_result }, { 0 } };
    static const struct peer peer = { "the reader of settings", routes, on_ended };
    int pair[2];
    if (reader)
        return;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
        (reader_pid = spread_fork()) < 0)
        fatal("cannot start a process to read the network settings: %m");
    if (reader_pid == 0)
        run_child(host, pair[1]);
    close(pair[1]);
    reader = chan_new(pair[0], &peer, NULL, NULL);
}

void copy_finish(void) {
    while (chan_wait(reader, PATIENCE_MS))
        continue;
    copy_cancel();
}

void copy_cancel(void) {
    if (reader == NULL)
        return;
    chan_free(reader);
    reader = NULL;
    kill(reader_pid, SIGKILL);
    waitpid(reader_pid, NULL, 0);
}
