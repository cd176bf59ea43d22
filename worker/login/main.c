/* kigi-login: reads what issuers, browsers and token commands say, and hands back one token. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/login/http.h"
#include "worker/login/oauth.h"
#include "worker/login/token.h"

enum { AWAITING_ORDER = CHAN_FIRST_STATE, WORKING = 2 };

static struct {
	char *flow;
	struct strv settings;
	int fd[2];
} order;

static bool on_login(void *context, struct msg *msg)
{
	order.flow = xstrdup(msg_text(msg));
	strv_add_all(&order.settings, strv_items(msg_list(msg)));
	token_default_lifetime = pairs_num(&order.settings, "ttl", token_default_lifetime);
	order.fd[0] = msg_fd(msg);
	order.fd[1] = msg_fd(msg);
	chan_set_state(supervisor, WORKING);
	return true;
}

static bool on_exited(void *context, struct msg *msg)
{
	int status = (int)msg_num(msg);
	if (WIFSIGNALED(status))
		fatal("the token command was ended by signal %d", WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		fatal("the token command exited with status %d", WEXITSTATUS(status));
	return true;
}

static void on_ended(void *context, const char *cause)
{
	_exit(cause != NULL);
}

static const struct route routes[] = {
	{ SUP_LOGIN, AWAITING_ORDER, on_login },
	{ SUP_UPLINK, WORKING, http_on_uplink },
	{ SUP_EXITED, WORKING, on_exited },
	{ 0 },
};
static const struct peer supervisor_peer = { "the supervisor", routes, on_ended };

int main(void)
{
	role_start("kigi-login", SIGKILL);
	confine(&(struct confinement){ .accepts = true });
	supervisor = chan_new(ROLE_FD, &supervisor_peer, NULL, NULL);
	while (order.flow == NULL)
		chan_wait(supervisor, -1);

	AUTO_STRV struct strv token = { 0 };
	if (streq(order.flow, "browser"))
		oauth_browser(&order.settings, order.fd[0], &token);
	else if (streq(order.flow, "device"))
		oauth_device(&order.settings, &token);
	else if (streq(order.flow, "refresh"))
		oauth_refresh(&order.settings, &token);
	else
		token_from_command(order.fd[0], order.fd[1], &token);
	chan_send(supervisor, LOGIN_TOKEN, LIST(&token));
	return 0;
}
