#include "supervisor/login.h"

#include <ctype.h>

#include "lib/log.h"
#include "supervisor/auth_file.h"
#include "supervisor/auth_flow.h"
#include "supervisor/launch.h"
#include "supervisor/provider.h"
#include "supervisor/session.h"
#include "supervisor/ui.h"

enum method { BY_DEFAULT = -1, BY_BROWSER, BY_DEVICE, BY_KEY };

static const char *const method_flags[] = { "--oauth", "--device-auth", "--api-key", NULL };

static struct {
	struct strv model;
	enum method method;
	struct flow *flow;
	bool awaits_key, is_subcommand;
} login;

void login_cancel(void)
{
	ui_withdraw(&login);
	flow_free(login.flow);
	strv_free(&login.model);
	login.flow = NULL;
	login.awaits_key = false;
}

static void finish(const struct strv *entry, const char *failure)
{
	AUTO_FREE char *cause = NULL;
	const char *account = pairs_text(&login.model, "account"),
		   *origin = pairs_text(&login.model, "origin");
	bool stored = entry && auth_file_write(origin, entry, NULL, &cause);
	AUTO_FREE char *text = stored ? xasprintf("signed in to %s (%s)", account, origin)
				      : xasprintf("cannot sign in%s%s: %s", *account ? " to " : "",
					    account, cause ? cause : failure);
	if (stored && pairs_get(&login.model, "key"))
		ui_notice(
		    NOTICE_WARNING, "the model's own api_key or env_key outranks this sign-in");
	login_cancel();
	if (stored && login.is_subcommand)
		ui_notice(NOTICE_INFO, "%s", text);
	if (login.is_subcommand)
		session_exit(!stored, stored ? NULL : text);
	chan_send(ui_chan(), SUP_COMMAND_DONE, TEXT("sign-in"), NUM(stored), TEXT(text));
}

bool login_on_secret(void *context, struct msg *msg)
{
	AUTO_STRV struct strv words = { 0 }, entry = { 0 };
	strv_split(&words, msg_text(msg), " \t\r\n");
	if (!login.awaits_key)
		return true;
	const char *key = words.len == 1 ? words.item[0] : "", *end = key;
	while (isgraph((unsigned char)*end))
		end++;
	strv_add_all(&entry, WORDS("kind", "key", "access_token", key));
	finish(*key && !*end ? &entry : NULL,
	    words.len ? "that is not a key, which is one word in ASCII" : "no key was given");
	return true;
}

static void on_flow_done(void *context, const struct strv *entry, const char *cause)
{
	if (entry || login.method != BY_DEFAULT || !pairs_get(&login.model, "oidc.client_id")) {
		finish(entry, cause);
		return;
	}
	ui_notice(NOTICE_WARNING, "%s; trying the browser", cause);
	flow_free(login.flow);
	login.method = BY_BROWSER;
	login.flow = flow_start("browser", &login.model, NULL, on_flow_done, NULL);
}

static void sign_in(void *context, const char *name, const char *unused)
{
	AUTO_STRV struct strv present = { 0 };
	AUTO_FREE char *cause = NULL;
	if (streq(name, "no") || !provider_resolve(name, &login.model, &cause) ||
	    !auth_file_read("", &present, &cause)) {
		finish(NULL, cause ?: "no provider was chosen");
		return;
	}
	bool has_issuer = pairs_get(&login.model, "oidc.client_id");
	if (login.method == BY_DEFAULT && !pairs_get(&login.model, "auth_provider_command"))
		login.method = has_issuer ? BY_BROWSER : BY_KEY;
	if (login.method == BY_KEY) {
		AUTO_FREE char *prompt = xasprintf("API key for %s at %s",
		    pairs_text(&login.model, "account"), pairs_text(&login.model, "origin"));
		login.awaits_key = true;
		chan_send(ui_chan(), SUP_ASK_SECRET, TEXT(prompt));
	} else if (login.method != BY_DEFAULT && !has_issuer) {
		finish(NULL,
		    "it has no issuer: set issuer and client_id under [kigi_com_config.oidc] or "
		    "[platforms.ID.oidc]");
	} else {
		login.flow = flow_start(WORDS("command", "browser", "device")[login.method + 1],
		    &login.model, NULL, on_flow_done, NULL);
	}
}

/* Asks, unless the company's sign-in is for one endpoint beyond doubt. */
static void choose_account(void)
{
	AUTO_STRV struct strv names = { 0 }, choices = { 0 };
	provider_sections("model", &names);
	provider_list(&names);
	STRV_EACH (name, &names) {
		AUTO_STRV struct strv model = { 0 };
		AUTO_FREE char *cause = NULL;
		if (!provider_resolve(name, &model, &cause) ||
		    pairs_get(&choices, pairs_get(&model, "account")))
			continue;
		if (pairs_get(&model, "is_company") &&
		    (pairs_get(&model, "auth_provider_command") ||
			pairs_get(&model, "oidc.client_id"))) {
			sign_in(NULL, name, NULL);
			return;
		}
		strv_add(&choices, pairs_text(&model, "account"));
		strv_adopt(&choices,
		    xasprintf("%-12s %s", pairs_text(&model, "account"),
			pairs_get(&model, "auth_provider_label") ?: pairs_text(&model, "origin")));
	}
	ui_ask("provider", "Sign in to which provider?", (struct bytes){ "", 0 },
	    strv_items(&choices), sign_in, &login);
}

bool login_begin(const struct strv *words, char **reply)
{
	const char *name = NULL;
	login_cancel();
	login.method = BY_DEFAULT;
	STRV_EACH (word, words)
		if (word_index(method_flags, word) >= 0)
			login.method = word_index(method_flags, word);
		else
			name = word;
	if (name)
		sign_in(NULL, name, NULL);
	else
		choose_account();
	return true;
}

bool login_forget(const struct strv *words, char **reply)
{
	AUTO_STRV struct strv model = { 0 };
	if ((words->len > 0 && !provider_resolve(words->item[0], &model, reply)) ||
	    !auth_file_write(pairs_get(&model, "origin"), NULL, NULL, reply))
		return false;
	*reply = xasprintf(
	    "signed out of %s", words->len > 0 ? pairs_text(&model, "account") : "every provider");
	return true;
}

int login_subcommand(void)
{
	for (const char *const *flag = method_flags; *flag; flag++)
		if (launch_flag(*flag + strlen("--")))
			strv_add(&launch.operands, *flag);
	login.is_subcommand = true;
	login_begin(&launch.operands, NULL);
	session_wait(&(bool){ false });
	return 1;
}

int logout_subcommand(void)
{
	AUTO_FREE char *reply = NULL;
	if (!login_forget(&launch.operands, &reply))
		fatal("%s", reply);
	ui_notice(NOTICE_INFO, "%s", reply);
	return 0;
}
