/* A long-lived server. Its secrets are struck from its output, and from its errors, which are
 * logged. */
#include "worker/tools/serve.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/text.h"
#include "worker/tools/library/pin.h"
#include "worker/tools/output.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"
#include "worker/tools/project.h"
#include "worker/tools/store.h"

#define LOG_LIMIT (4U << 20)
#define LINE_LIMIT ((size_t)65536)
#define QUOTED_LIMIT 600
#define SHORTEST_SECRET 8

enum { SERVER_INPUT, SERVER_OUTPUT, SERVER_LOG };

struct sieve {
    struct strv secrets;
    struct buf held;
};

struct server {
    struct call *call;
    struct sieve output, errors;
    struct buf last_words;
    size_t logged;
};

/* Nothing parses its errors, so there every variable can be taken for a secret. */
static void learn_secrets(struct server *server) {
    PAIRS_EACH (name, value, &server->call->arguments) {
        const char *equals = streq(name, "env") ? strchr(value, '=') : NULL;
        if (equals && equals[1] != '/' && strlen(equals + 1) >= SHORTEST_SECRET)
            strv_add(&server->errors.secrets, equals + 1);
        if (streq(name, "secret")) {
            strv_add(&server->output.secrets, value);
            strv_add(&server->errors.secrets, value);
        }
    }
}

static size_t secret_length(const struct sieve *sieve, const char *text) {
    size_t longest = 0;
    STRV_EACH (secret, &sieve->secrets)
        if (*secret == *text && has_prefix(text, secret))
            longest = MAX(longest, strlen(secret));
    return longest;
}

/* Passes on whole lines, and the start of a long one. With no data, all that is held. */
static void sift(struct sieve *sieve, const char *data, size_t len, struct buf *clean) {
    struct buf *held = &sieve->held;
    buf_add(held, data, len);
    const char *text = buf_text(held), *newline = memrchr(text, '\n', held->len);
    size_t end = len == 0 ? held->len : newline ? (size_t)(newline - text) + 1 : 0;
    size_t at = 0, copied = 0;
    if (held->len - end > 2 * LINE_LIMIT)
        end = held->len - LINE_LIMIT;
    for (size_t secret = 0; at < end; at += MAX(secret, 1)) {
        if ((secret = secret_length(sieve, text + at)) == 0)
            continue;
        buf_add(clean, text + copied, at - copied);
        buf_puts(clean, "[redacted]");
        copied = at + secret;
    }
    buf_add(clean, text + copied, at - copied);
    buf_consume(held, at);
}

static void log_errors(struct server *server, const char *data, size_t len) {
    AUTO_BUF struct buf clean = { 0 };
    sift(&server->errors, data, len, &clean);
    file_write_fd(server->call->streams[SERVER_LOG], buf_text(&clean), clean.len);
    server->logged += clean.len;
    text_add_visible(&server->last_words, buf_text(&clean), clean.len);
    if (server->last_words.len > QUOTED_LIMIT)
        buf_consume(&server->last_words, server->last_words.len - QUOTED_LIMIT);
}

static bool on_output(void *context, int stream, const char *data, size_t len) {
    struct server *server = context;
    int output = server->call->streams[SERVER_OUTPUT];
    AUTO_BUF struct buf clean = { 0 };
    if (stream == STREAM_ERRORS) {
        if (server->logged < LOG_LIMIT)
            log_errors(server, data, len);
        return true;
    }
    if (server->output.secrets.len == 0)
        return file_write_fd(output, data, len);
    sift(&server->output, data, len, &clean);
    return file_write_fd(output, buf_text(&clean), clean.len);
}

/* PATH, NODE_PATH, VIRTUAL_ENV and their like all name code, so every variable is sifted. */
static void inherit(const struct call *call, const char *entry, struct strv *variables) {
    AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
    const char *value = entry + strlen(name) + 1;
    AUTO_STRV struct strv parts = { 0 }, kept = { 0 };
    if (!pairs_get(&call->arguments, "apart") || !strstr(value, call->cell->workspace) ||
        path_within(call->cell->home, call->cell->workspace)) {
        pairs_add(variables, name, value);
        return;
    }
    strv_split(&parts, value, ":");
    STRV_EACH (part, &parts)
        if (!path_within(part, call->cell->workspace))
            strv_add(&kept, part);
    AUTO_FREE char *joined = strv_join(&kept, ":");
    pairs_add(variables, name, *joined ? joined : NULL);
}

static char *locate(const struct call *call, const char *path, const char *base) {
    if (has_prefix(path, "~/") || streq(path, "~"))
        return xasprintf("%s%s", call->cell->home, path + 1);
    return *path == '/' ? xstrdup(path) : path_join(base, path);
}

static char *find_program(
    const struct call *call, const char *name, const char *search, const char *cwd) {
    AUTO_STRV struct strv directories = { 0 };
    if (strchr(name, '/'))
        return locate(call, name, cwd);
    strv_split(&directories, *search ? search : "/usr/bin:/bin", ":");
    STRV_EACH (directory, &directories) {
        AUTO_FREE char *path = path_join(directory, name);
        if (*path == '/' && access(path, X_OK) == 0)
            return xstrdup(path);
    }
    fatal("there is no program %s on PATH, as the sandbox shows it", name);
}

static _Noreturn void report_end(struct server *server, const struct process *process) {
    struct buf *words = &server->last_words;
    log_errors(server, "", 0);
    while (words->len > 0 && words->data[words->len - 1] == '\n')
        buf_truncate(words, words->len - 1);
    bool may_be_hidden = server->call->cell->enabled &&
        (strstr(buf_text(words), "No such file") || strstr(buf_text(words), "NOT_FOUND"));
    const struct strv *arguments = &server->call->arguments;
    bool moved = pairs_get(arguments, "apart") && !pairs_get(arguments, "cwd");
    fatal("it %s %d%s%s%s%s",
        process->ending == ENDED_SIGNAL ? "was killed by signal" : "exited with code",
        process->code, words->len ? ": " : "", buf_text(words),
        may_be_hidden ? "\n(if the sandbox hides that file, name it in the server's read_only)"
                      : "",
        moved ? "\n(having a secret or a grant, it started in /; cwd = \".\" starts it in the "
                "project)"
              : "");
}

/* It also tells the keeper not to wait for this job's end with its checks. */
static void check_git(struct call *call) {
    AUTO_STRV struct strv notices = { 0 };
    call->cell->check_git(&notices);
    STRV_EACH (notice, &notices)
        call_notice(call, "%s", notice);
}

void serve_run(struct call *call) {
    AUTO_STRV struct strv variables = { 0 }, environment = { 0 }, argv = { 0 };
    pin_server(call);
    const char *named = pairs_get(&call->arguments, "cwd");
    AUTO_FREE char *cwd = named
        ? locate(call, named, call->cell->workspace)
        : xstrdup(pairs_get(&call->arguments, "apart") ? "/" : call->cell->workspace);
    while (!call->has_streams)
        chan_wait(call->chan, -1);
    for (const char *const *entry = call->cell->environment; *entry; entry++)
        inherit(call, *entry, &variables);
    pairs_set(&variables, "PWD", cwd);
    pairs_set(&variables, "CLAUDE_PROJECT_DIR", call->cell->workspace);
    strv_add(&argv, pairs_text(&call->arguments, "command"));
    PAIRS_EACH (name, value, &call->arguments) {
        AUTO_FREE char *variable = xstrndup(value, strcspn(value, "="));
        if (streq(name, "arg"))
            strv_adopt(&argv, has_prefix(value, "~/") ? locate(call, value, cwd) : xstrdup(value));
        else if (streq(name, "env") && strchr(value, '='))
            pairs_set(&variables, variable, strchr(value, '=') + 1);
    }
    PAIRS_EACH (name, value, &variables)
        strv_adopt(&environment, xasprintf("%s=%s", name, value));

    AUTO_FREE char *program = find_program(call, argv.item[0], pairs_text(&variables, "PATH"), cwd);
    AUTO_CLOSE int directory = open(cwd, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        fatal("it cannot start in %s: %m", cwd);
    /* Python finds its virtual environment by this name. */
    xreplace(&argv.item[0], program);
    struct server server = { call };
    struct process process = {
        .program = program,
        .argv = strv_items(&argv),
        .environment = strv_items(&environment),
        .input = &call->streams[SERVER_INPUT],
        .directory = &directory,
        .errors_apart = true,
        .timeout_ms = INT64_MAX,
        .read = on_output,
        .context = &server,
    };
    learn_secrets(&server);
    check_git(call);
    process_run(call, &process);
    report_end(&server, &process);
}

void spill_run(struct call *call) {
    const char *text = call_text(call, "text");
    struct output output;
    AUTO_BUF struct buf shown = { 0 };
    pairs_add(&call->options, "output_limit", call_text(call, "limit"));
    output_init(&output, call);
    output_add(&output, text, strlen(text));
    output_render(&output);
    text_add_valid(&shown, buf_text(&call->text), call->text.len);
    chan_send(call->chan, JOB_FACT, TEXT("text"), TEXT(buf_text(&shown)));
}

void project_config_run(struct call *call) {
    const char *name = ".kigi/config.toml", *new_text = pairs_get(&call->arguments, "new_text");
    struct target target = { .fd = -1 };
    AUTO_BUF struct buf content = { 0 };
    if (project_is_users(call, call->cell->workspace, name)) {
        if (new_text)
            call_fail(call, "this directory is no project; leave out --scope project");
        chan_send(call->chan, JOB_FACT, TEXT("path"), TEXT(name));
        return;
    }
    target_find(call, name, &target);
    if (target.fd >= 0)
        target_load(call, &target);
    if (new_text == NULL) {
        chan_send(call->chan, JOB_FACT, TEXT("path"), TEXT(target.path));
        chan_send(call->chan, JOB_FACT, TEXT("text"), TEXT(buf_text(&target.content)));
        return;
    }
    if (!streq(buf_text(&target.content), pairs_text(&call->arguments, "text")))
        target_fail_changed(call, &target);
    buf_puts(&content, new_text);
    store_file(call, &target, &content);
}
