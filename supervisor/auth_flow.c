#include "supervisor/auth_flow.h"

#include <event2/event.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/log.h"
#include "supervisor/child.h"
#include "supervisor/environment.h"
#include "supervisor/launch.h"
#include "supervisor/provider.h"
#include "supervisor/ui.h"
#include "supervisor/uplink.h"

#define RENEWAL_SECS 60
#define SIGN_IN_SECS 1800

struct flow {
	const struct strv *model, *old;
	struct child login;
	struct uplink uplink;
	struct event *deadline, *exited;
	pid_t command;
	flow_done *done;
	void *context;
};

/* The person's variables, without keys, and without the places on PATH that a tool can write. */
static void build_environment(struct strv *variables)
{
	AUTO_STRV struct strv all = { 0 }, places = { 0 }, safe = { 0 };
	strv_split(
	    &places, launch_variable("PATH") ? launch_variable("PATH") : "/usr/bin:/bin", ":");
	STRV_EACH (place, &places) {
		AUTO_FREE char *real = *place == '/' ? realpath(place, NULL) : NULL;
		if (real &&
		    (path_within(launch.home, launch.workspace) ||
			(!path_within(place, launch.workspace) &&
			    !path_within(real, launch.workspace))))
			strv_add(&safe, real);
	}
	AUTO_FREE char *path = strv_join(&safe, ":");
	strv_adopt(variables, xasprintf("PATH=%s", path));
	environment_for_tools(false, &all);
	STRV_EACH (variable, &all)
		if (!has_prefix(variable, "PATH=") && !has_prefix(variable, "KIGI_AUTH_EXPIRED="))
			strv_add(variables, variable);
}

/* Unconfined, because the person configured it; and outside the workspace, which tools write. */
static pid_t run_shell(const char *script, const char *variable, int output, int errors)
{
	AUTO_STRV struct strv variables = { 0 };
	build_environment(&variables);
	strv_add_all(&variables, WORDS(variable));
	pid_t pid = fork();
	if (pid < 0)
		fatal("fork: %m");
	if (pid > 0)
		return pid;
	int null = open("/dev/null", O_RDWR);
	signal(SIGPIPE, SIG_DFL);
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || chdir("/") < 0 ||
	    dup2(null, 0) < 0 || dup2(output < 0 ? null : output, 1) < 0 ||
	    dup2(errors < 0 ? null : errors, 2) < 0)
		_exit(126);
	closefrom(3);
	execve("/bin/sh", (char *const *)WORDS("sh", "-c", script), variables.item);
	_exit(127);
}

static void on_child_exited(evutil_socket_t signal, short what, void *context)
{
	struct flow *flow = context;
	int status = 0;
	if (flow->command == 0 || waitpid(flow->command, &status, WNOHANG) <= 0)
		return;
	flow->command = 0;
	chan_send(flow->login.chan, SUP_EXITED, NUM(status));
}

static void start_command(struct flow *flow, int streams[2])
{
	int output[2], errors[2];
	flow->exited = evsignal_new(launch.loop, SIGCHLD, on_child_exited, flow);
	if (pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
	    event_add(flow->exited, NULL) < 0)
		fatal("cannot run the token command: %m");
	flow->command = run_shell(pairs_text(flow->model, "auth_provider_command"),
	    flow->old ? "KIGI_AUTH_EXPIRED=1" : NULL, output[1], errors[1]);
	close(output[1]);
	close(errors[1]);
	streams[0] = output[0];
	streams[1] = errors[0];
}

/* Other users can connect, but kigi-login takes nothing from a request without its secret state. */
static int listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
		.sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		fatal("cannot listen for the browser: %m; try kigi login --device-auth");
	return fd;
}

static bool on_wants_uplink(void *context, struct msg *msg)
{
	struct flow *flow = context;
	const char *method = msg_text(msg), *url = msg_text(msg);
	/* A refresh token goes only to where it came from. */
	if (flow->exited || word_index(WORDS("GET", "POST"), method) < 0 ||
	    (flow->old && !streq(url, pairs_get(flow->old, "token_endpoint"))))
		return false;
	AUTO_STRV struct strv route = { 0 }, headers = { 0 };
	strv_add(&route, "request");
	strv_adopt(&route, xasprintf("%s %s", method, url));
	strv_add(&headers, "Accept: application/json");
	uplink_stop(&flow->uplink);
	strv_add_all(&flow->uplink.options, WORDS("confidential", "true", "idle_secs", "30"));
	provider_add_tls(flow->model, &flow->uplink.options);
	AUTO_CLOSE int client = uplink_start(&flow->uplink, &route, &headers, -1);
	chan_send(flow->login.chan, SUP_UPLINK, FD(client));
	return true;
}

static bool on_visit(void *context, struct msg *msg)
{
	const char *url = msg_text(msg), *code = msg_text(msg);
	if (!has_prefix(url, "https://") && !has_prefix(url, "http://"))
		return false;
	ui_notice(NOTICE_INFO, "to sign in, open %s", url);
	if (*code) {
		ui_notice(NOTICE_INFO, "and confirm the code %s", code);
	} else if (launch_variable("BROWSER") || launch_variable("DISPLAY") ||
	    launch_variable("WAYLAND_DISPLAY")) {
		AUTO_FREE char *variable = xasprintf("KIGI_URL=%s", url);
		waitpid(
		    run_shell("${BROWSER:-xdg-open} \"$KIGI_URL\" &", variable, -1, -1), NULL, 0);
	}
	return true;
}

/* Not ui_notice(), which logs: a command that is being traced prints its token here. */
static bool on_notice(void *context, struct msg *msg)
{
	chan_send(ui_chan(), SUP_NOTICE, NUM(NOTICE_INFO), TEXT(msg_text(msg)));
	return true;
}

static bool on_token(void *context, struct msg *msg)
{
	struct flow *flow = context;
	AUTO_STRV struct strv entry = { 0 };
	pairs_add(&entry, "kind", flow->exited ? "command" : "oauth");
	strv_add_all(&entry, strv_items(msg_list(msg)));
	if (!pairs_get(&entry, "access_token") ||
	    (flow->old &&
		!streq(
		    pairs_text(&entry, "token_endpoint"), pairs_text(flow->old, "token_endpoint"))))
		return false;
	flow->done(flow->context, &entry, NULL);
	return true;
}

static void on_ended(void *context, const char *cause)
{
	struct flow *flow = context;
	flow->done(flow->context, NULL, cause ? cause : "kigi-login ended unexpectedly");
}

static void on_deadline(evutil_socket_t fd, short what, void *flow)
{
	on_ended(flow, "it did not finish in time");
}

static const struct route routes[] = {
	{ LOGIN_WANTS_UPLINK, ANY_STATE, on_wants_uplink },
	{ LOGIN_VISIT, ANY_STATE, on_visit },
	{ LOGIN_NOTICE, ANY_STATE, on_notice },
	{ LOGIN_TOKEN, ANY_STATE, on_token },
	{ 0 },
};
static const struct peer peer = { "kigi-login", routes, on_ended };

struct flow *flow_start(const char *kind, const struct strv *model, const struct strv *old,
    flow_done *done, void *context)
{
	struct flow *flow = xcalloc(1, sizeof(*flow));
	*flow = (struct flow){ model, old, child_start(&peer, flow, false), .done = done,
		.context = context };
	flow->deadline = evtimer_new(launch.loop, on_deadline, flow);
	evtimer_add(
	    flow->deadline, &(struct timeval){ .tv_sec = old ? RENEWAL_SECS : SIGN_IN_SECS });
	log_debug("auth: %s flow for %s", kind, pairs_text(model, "origin"));

	AUTO_STRV struct strv settings = { 0 };
	PAIRS_EACH (name, value, old ? old : model)
		if (old ? !streq(name, "access_token") : has_prefix(name, "oidc."))
			pairs_add(&settings, name + (old ? 0 : strlen("oidc.")), value);
	pairs_add(&settings, "ttl", pairs_get(model, "auth_token_ttl"));
	int fds[2] = { streq(kind, "browser") ? listen_on_loopback() : -1, -1 };
	if (streq(kind, "command"))
		start_command(flow, fds);
	chan_send(flow->login.chan, SUP_LOGIN, TEXT(kind), LIST(&settings), FD(fds[0]), FD(fds[1]));
	cleanup_fd(&fds[0]);
	cleanup_fd(&fds[1]);
	return flow;
}

void flow_advance(struct flow *flow)
{
	chan_wait(flow->uplink.child.chan, 0);
	chan_wait(flow->login.chan, 10);
}

void flow_free(struct flow *flow)
{
	if (flow == NULL)
		return;
	if (flow->command)
		kill(-flow->command, SIGKILL);
	child_stop(&(struct child){ .pid = flow->command }, false);
	child_stop(&flow->login, false);
	uplink_stop(&flow->uplink);
	if (flow->exited)
		event_free(flow->exited);
	event_free(flow->deadline);
	free(flow);
}
