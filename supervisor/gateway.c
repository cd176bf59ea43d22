#include "supervisor/includes.h"

/* What a client may add to a launch. An editor is the person; a remote client can only narrow. */
#define REMOTE_FLAGS \
    "@(resume|rules|system-prompt-override|agent|agents|json|limit)=*|" \
    "subcommand=sessions @(list|rename)"
#define EDITOR_FLAGS \
    REMOTE_FLAGS "|@(cwd|all|sandbox|add-dir|plugin-dir|mcp-servers)=*|subcommand=sessions delete"

static struct child translator, transport;
static struct strv concealed;

void gateway_conceal(const char *flag, char *argument) {
    pairs_set(&concealed, flag, argument);
    explicit_bzero(argument, strlen(argument));
}

static bool on_open(void *context, struct msg *msg) {
    const struct strv *asked = msg_list(msg);
    bool remote = transport.pid != 0;
    AUTO_STRV struct strv flags = { 0 };
    /* Trust is for the files as they were at launch. A remote session resumes under a ceiling. */
    PAIRS_EACH (name, value, &launch.flags)
        if (!streq(name, "trust") &&
            !(remote && pairs_get(asked, "resume") &&
                word_index(WORDS("sandbox", "network", "add-dir", "allow-host"), name) >= 0))
            pairs_add(&flags, name, value);
    PAIRS_EACH (name, value, asked) {
        AUTO_FREE char *flag = xasprintf("%s=%s", name, value);
        /* A type's file goes to the model, even if the server offers no tool to read one. */
        bool is_file = streq(name, "agent") && (strchr(value, '/') || has_suffix(value, ".md"));
        if ((remote && is_file) ||
            fnmatch(remote ? "@(" REMOTE_FLAGS ")" : "@(" EDITOR_FLAGS ")", flag, FNM_EXTMATCH)) {
            chan_send(translator.chan, SUP_ACP_OPENED, TEXT(name), FD(-1));
            return true;
        }
        pairs_add(&flags, name, value);
    }
    AUTO_CLOSE int front = offspring_start(&(struct offspring){
        remote ? FRONT_REMOTE : FRONT_ATTENDED, pairs_get(asked, "cwd"), &flags, msg_list(msg) });
    chan_send(translator.chan, SUP_ACP_OPENED, TEXT(""), FD(front));
    return true;
}

static void on_ended(void *child, const char *cause) {
    bool clean = child_stop(child, true) == 0;
    session_exit(!clean, clean || cause ? cause : "a part of `kigi agent` ended unexpectedly");
}

/* Returns the socket on which kigi-ws talks to kigi-acp. */
static int start_transport(const char *mode) {
    static const struct route none[] = { { 0 } };
    static const struct peer peer = { "kigi-ws", none, on_ended };
    if (streq(config_value(config_find(FROM_REQUIREMENTS, "acp.allow_%s", mode)), "false"))
        fatal("`kigi agent %s` is turned off in /etc/kigi/requirements.toml", mode);
    pairs_add(&concealed, "secret", launch_variable("KIGI_AGENT_SECRET"));
    pairs_add(&concealed, "mode", mode);
    strv_add_all(&concealed, strv_items(&launch.flags));
    if (streq(mode, "headless"))
        environment_add_proxy_options(&concealed);
    guest_fix_ceiling();
    int ends[2];
    child_socketpair(ends);
    AUTO_CLOSE int theirs = ends[0];
    transport = child_start(&peer, &transport, false);
    chan_send(transport.chan, SUP_ACP_SETUP, LIST(&concealed), FD(theirs));
    return ends[1];
}

int gateway_run(void) {
    static const struct route routes[] = { { ACP_OPEN, ANY_STATE, on_open }, { 0 } };
    static const struct peer peer = { "kigi-acp", routes, on_ended };
    AUTO_FREE char *mode = xstrdup(launch.operands.item[0]);
    strv_free(&launch.operands);
    if (launch_flag("reauth"))
        login_subcommand();
    AUTO_CLOSE int link = streq(mode, "stdio") ? -1 : start_transport(mode);
    strv_add_all(&launch.flags, WORDS("acp", launch.workspace));
    translator = child_start(&peer, &translator, true);
    chan_send(translator.chan, SUP_ACP_SETUP, LIST(&launch.flags), FD(link));
    session_wait(&(bool){ false });
    return 1;
}
