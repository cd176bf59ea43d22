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

static bool may_ask(const char *name, const char *value, bool remote) {
    /* A type's file goes to the model, even if the server offers no tool to read one. */
    bool is_file = streq(name, "agent") && (strchr(value, '/') || has_suffix(value, ".md"));
    const char *allowed = remote ? "@(" REMOTE_FLAGS ")" : "@(" EDITOR_FLAGS ")";
    return !(remote && is_file) && matches(allowed, temp_text("%s=%s", name, value));
}

static void on_open(void *context, struct msg *msg) {
    const struct strv *asked = msg_list(msg);
    bool remote = transport.pid != 0;
    PAIRS_EACH (name, value, asked)
        if (!may_ask(name, value, remote)) {
            chan_send(translator.chan, SUP_ACP_OPENED, TEXT(name), FD(-1));
            return;
        }
    /* Trust is for the files as they were at launch. A remote session resumes under a ceiling. */
    bool resumes = remote && pairs_get(asked, "resume");
    struct strv *flags = pairs_pick(
        &launch.flags, resumes ? "!(trust|sandbox|network|add-dir|allow-host)" : "!(trust)");
    strv_append(flags, pairs_pick(asked, "*")); /* whole pairs only, as those were checked */
    AUTO_CLOSE int front = offspring_start(&(struct offspring){
        remote ? FRONT_REMOTE : FRONT_ATTENDED, pairs_get(asked, "cwd"), flags, msg_list(msg) });
    chan_send(translator.chan, SUP_ACP_OPENED, TEXT(""), FD(front));
}

static void on_ended(void *child, const char *cause) {
    bool clean = child_stop(child, true) == 0;
    session_exit(!clean, clean || cause ? cause : "a part of `kigi agent` ended unexpectedly");
}

/* Returns the socket on which kigi-ws talks to kigi-acp. */
static int start_transport(const char *mode) {
    static const struct peer peer = { "kigi-ws", child_no_routes, on_ended };
    if (streq(config_required(temp_text("acp.allow_%s", mode)), "false"))
        fatal("`kigi agent %s` is turned off in /etc/kigi/requirements.toml", mode);
    PAIRS_ADD(&concealed, "secret", launch_variable("KIGI_AGENT_SECRET"), "mode", mode);
    strv_append(&concealed, &launch.flags);
    strv_append(&concealed, streq(mode, "headless") ? environment_proxy_options() : NULL);
    guest_fix_ceiling();
    AUTO_CLOSE int theirs = -1;
    int link = child_socketpair(&theirs);
    transport = child_start(&peer, &transport);
    chan_send(transport.chan, SUP_ACP_SETUP, LIST(&concealed), FD(theirs));
    return link;
}

void gateway_run(void) {
    static const struct route routes[] = { { ACP_OPEN, ANY_STATE, .take = on_open }, { 0 } };
    static const struct peer peer = { "kigi-acp", routes, on_ended };
    const char *mode = temp(xstrdup(launch.operands.item[0]));
    strv_free(&launch.operands);
    if (launch_flag("reauth"))
        login_subcommand();
    int link = streq(mode, "stdio") ? -1 : start_transport(mode);
    pairs_add(&launch.flags, "acp", launch.workspace);
    translator = child_run(peer.name, &peer, &translator, true);
    chan_send(translator.chan, SUP_ACP_SETUP, LIST(&launch.flags), FD(link));
    session_serve();
}
