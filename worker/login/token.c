#include "worker/login/token.h"

#include <ctype.h>
#include <poll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/text.h"
#include "worker/login/http.h"

#define COMMAND "the token command"
#define OUTPUT_LIMIT 65536
#define READ_SIZE 4096
#define SECONDS_LIMIT (INT64_C(1) << 32)

enum { OUTPUT, ERRORS, STATUS, STREAMS };

int64_t token_default_lifetime = 30L * 24 * 3600;

int64_t token_seconds(const cJSON *reply, const char *name, int64_t fallback) {
    const char *text = json_text(reply, name);
    int64_t seconds =
        isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : json_int(reply, name, fallback);
    return seconds < 0 || seconds > SECONDS_LIMIT ? fallback : seconds;
}

static bool is_one_word(const char *text) {
    while (isgraph((unsigned char)*text))
        text++;
    return *text == '\0';
}

static bool add_access_token(
    const char *text, const char *source, struct strv *token, char **cause) {
    if (is_empty(text))
        return fail(cause, "%s gave no token", source);
    if (!is_one_word(text))
        return fail(cause,
            "%s gave something other than one token: it holds a space, a line "
            "break or a character outside ASCII",
            source);
    pairs_add(token, "access_token", text);
    return true;
}

void token_from_paste(const char *text, struct strv *token) {
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, text, " \t\r\n");
    if (words.len == 0)
        fatal("no key was given");
    if (words.len > 1 || !is_one_word(words.item[0]))
        fatal("that is not a key, which is one word in ASCII");
    pairs_add(token, "access_token", words.item[0]);
}

static void add_expiry(int64_t lifetime, struct strv *token) {
    pairs_add_num(token, "expires_at", time(NULL) + MIN(lifetime, SECONDS_LIMIT));
}

void token_from_json(const cJSON *reply, const char *source, struct strv *token) {
    char *cause = NULL;
    if (!add_access_token(json_string(reply, "access_token"), source, token, &cause))
        fatal("%s", cause);
    add_expiry(token_seconds(reply, "expires_in", token_default_lifetime), token);
}

/* At the end of the stream, takes it out of the poll. */
static void read_more(struct pollfd *stream, struct buf *text) {
    ssize_t got = read(stream->fd, buf_reserve(text, READ_SIZE), READ_SIZE);
    if (got > 0)
        buf_commit(text, (size_t)got);
    else
        stream->fd = -1;
}

static void pass_on_lines(struct buf *said, bool all) {
    while (said->len > 0) {
        size_t len = strcspn(said->data, "\r\n");
        if (len == said->len && !all && len < OUTPUT_LIMIT)
            return;
        AUTO_FREE char *line = xstrndup(said->data, len);
        if (len > 0)
            chan_send(supervisor, LOGIN_NOTICE, TEXT(line));
        buf_consume(said, len + (len < said->len));
    }
}

static bool parse_output(struct buf *printed, struct strv *token, char **cause) {
    if (strlen(buf_text(printed)) != printed->len)
        return fail(cause, COMMAND " printed a NUL byte");
    while (printed->len > 0 && isspace((unsigned char)printed->data[printed->len - 1]))
        buf_truncate(printed, printed->len - 1);
    const char *text = buf_text(printed);
    text += has_prefix(text, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    text += strspn(text, " \t\r\n");
    AUTO_JSON cJSON *json = *text == '{' ? json_parse(text, strlen(text), NULL) : NULL;
    if (*text == '{' && json == NULL)
        return fail(cause, COMMAND " printed malformed JSON");
    if (!add_access_token(json ? json_string(json, "access_token") : text, COMMAND, token, cause))
        return false;
    add_expiry(token_seconds(json, "expires_in", token_default_lifetime), token);
    return true;
}

static void start_command(struct pollfd streams[STREAMS]) {
    int ends[STREAMS][2];
    for (int i = 0; i < STREAMS; i++)
        if (pipe2(ends[i], 0) < 0)
            fatal("cannot run " COMMAND ": %m");
    chan_send(supervisor, LOGIN_WANTS_COMMAND, FD(ends[OUTPUT][1]), FD(ends[ERRORS][1]),
        FD(ends[STATUS][1]));
    for (int i = 0; i < STREAMS; i++) {
        close(ends[i][1]);
        streams[i] = (struct pollfd){ ends[i][0], POLLIN, 0 };
    }
}

bool token_from_command(struct strv *token, char **cause) {
    AUTO_BUF struct buf printed = { 0 }, said = { 0 }, status = { 0 };
    struct pollfd streams[STREAMS];
    start_command(streams);
    /* What it leaves running may hold the other pipes, so its exit is the end of the output. */
    while (streams[STATUS].fd >= 0 && poll(streams, STREAMS, -1) > 0) {
        if (streams[OUTPUT].revents)
            read_more(&streams[OUTPUT], &printed);
        else if (streams[ERRORS].revents)
            read_more(&streams[ERRORS], &said);
        else
            read_more(&streams[STATUS], &status);
        if (printed.len > OUTPUT_LIMIT)
            return fail(cause, COMMAND " printed more than %d KiB", OUTPUT_LIMIT / 1024);
        pass_on_lines(&said, false);
    }
    pass_on_lines(&said, true);
    if (status.len == 0)
        return fail(cause, COMMAND " was killed");
    if (!streq(status.data, "0\n"))
        return fail(cause, COMMAND " exited with status %ld", strtol(status.data, NULL, 10));
    return parse_output(&printed, token, cause);
}
