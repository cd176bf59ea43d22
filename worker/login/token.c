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

int64_t token_default_lifetime = 30L * 24 * 3600;

int64_t token_seconds(const cJSON *reply, const char *name, int64_t fallback)
{
	const char *text = json_text(reply, name);
	int64_t seconds = isdigit((unsigned char)*text) ? strtoll(text, NULL, 10)
							: json_int(reply, name, fallback);
	return seconds < 0 || seconds > SECONDS_LIMIT ? fallback : seconds;
}

static void add_access_token(const char *text, const char *source, struct strv *token)
{
	if (is_empty(text))
		fatal("%s gave no token", source);
	for (const char *at = text; *at; at++)
		if (!isgraph((unsigned char)*at))
			fatal("%s gave something other than one token: it holds a space, a line "
			      "break or a character outside ASCII",
			    source);
	pairs_add(token, "access_token", text);
}

static void add_expiry(int64_t lifetime, struct strv *token)
{
	pairs_add_num(token, "expires_at", time(NULL) + MIN(lifetime, SECONDS_LIMIT));
}

void token_from_json(const cJSON *reply, const char *source, struct strv *token)
{
	add_access_token(json_string(reply, "access_token"), source, token);
	add_expiry(token_seconds(reply, "expires_in", token_default_lifetime), token);
}

/* At the end of the stream, takes it out of the poll. */
static void read_more(struct pollfd *stream, struct buf *text)
{
	ssize_t got = read(stream->fd, buf_reserve(text, READ_SIZE), READ_SIZE);
	if (got > 0)
		buf_commit(text, (size_t)got);
	else
		stream->fd = -1;
}

static void pass_on_lines(struct buf *said, bool all)
{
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

static void parse_output(struct buf *printed, struct strv *token)
{
	if (strlen(buf_text(printed)) != printed->len)
		fatal(COMMAND " printed a NUL byte");
	while (printed->len > 0 && isspace((unsigned char)printed->data[printed->len - 1]))
		buf_truncate(printed, printed->len - 1);
	const char *text = buf_text(printed);
	text += has_prefix(text, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
	text += strspn(text, " \t\r\n");
	if (*text != '{') {
		add_access_token(text, COMMAND, token);
		add_expiry(token_default_lifetime, token);
		return;
	}
	AUTO_JSON cJSON *json = json_parse(text, strlen(text), NULL);
	if (json == NULL)
		fatal(COMMAND " printed malformed JSON");
	token_from_json(json, COMMAND, token);
}

void token_from_command(int output, int errors, struct strv *token)
{
	AUTO_BUF struct buf printed = { 0 }, said = { 0 };
	struct pollfd streams[] = { { output, POLLIN, 0 }, { errors, POLLIN, 0 },
		{ chan_fd(supervisor), POLLIN, 0 } };
	/* What it leaves running may hold the pipes, so its exit is the end of the output. */
	while (poll(streams, NITEMS(streams), -1) > 0) {
		if (streams[0].revents)
			read_more(&streams[0], &printed);
		else if (streams[1].revents)
			read_more(&streams[1], &said);
		else
			break;
		if (printed.len > OUTPUT_LIMIT)
			fatal(COMMAND " printed more than %d KiB", OUTPUT_LIMIT / 1024);
		pass_on_lines(&said, false);
	}
	pass_on_lines(&said, true);
	chan_wait(supervisor, -1);
	parse_output(&printed, token);
}
