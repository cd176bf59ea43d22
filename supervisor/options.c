#include "supervisor/includes.h"

#include <getopt.h>

#define FIRST_LONG 256
#define OPTIONAL_NAME "[=NAME]"

/* A value written a|b|c must be one of those, and N a positive number. */
static const struct flag {
    const char *name, *alias;
    char letter;
    const char *value, *help;
} flags[] = {
    { "single", NULL, 'p', "PROMPT", "do one task without the interface, then exit" },
    { "prompt-file", NULL, 0, "PATH", "the same, with the prompt from a file" },
    { "prompt-json", NULL, 0, "JSON", "the same, with the prompt as content blocks" },
    { "verbatim", NULL, 0, NULL, "send the prompt alone, without piped input" },
    { "output-format", NULL, 0, "plain|json|streaming-json", "how to print the answer" },
    { "cwd", NULL, 0, "PATH", "work in this directory" },
    { "model", NULL, 'm', "MODEL", "a configured model, or provider/model" },
    { "effort", "reasoning-effort", 0, MODEL_EFFORTS, "how hard the model thinks" },
    { "max-turns", NULL, 0, "N", "stop after this many model replies" },
    { "tools", NULL, 0, "A,B", "offer only these tools" },
    { "disallowed-tools", NULL, 0, "A,B", "withhold these tools" },
    { "rules", "append-system-prompt", 0, "TEXT", "add to the system prompt" },
    { "system-prompt-override", "system-prompt", 0, "TEXT", "replace the system prompt" },
    { "continue", NULL, 'c', NULL, "resume this directory's latest session" },
    { "resume", NULL, 'r', "ID", "resume that session; with no ID, as -c" },
    { "session-id", NULL, 's', "UUID", "give a new session this id" },
    { "fork-session", NULL, 0, NULL, "with -c or -r: go on in a copy of the session" },
    { "leader", NULL, 0, NULL, "run the session in the leader, where it outlives the terminal" },
    { "no-leader", NULL, 0, NULL, "no effect: only --leader uses the leader" },
    { "no-auto-update", NULL, 0, NULL, "no effect: kigi never updates itself" },
    { "worktree", NULL, 'w', OPTIONAL_NAME, "work in a git worktree of its own" },
    { "ref", "worktree-ref", 0, "REF", "start that worktree from this branch, tag or commit" },
    { "agent", "agent-profile", 0, "NAME",
        "be this type of agent, or the one that this file defines" },
    { "agents", NULL, 0, "JSON", "define more types of agent" },
    { "disable-web-search", NULL, 0, NULL, "offer neither web_search nor web_fetch" },
    { "no-subagents", NULL, 0, NULL, "let the model start no subagent" },
    { "yolo", "always-approve", 0, NULL, "approve every call; the sandbox still holds" },
    { "permission-mode", NULL, 0, "default|acceptEdits|dontAsk|auto|bypassPermissions|plan",
        "what runs unasked" },
    { "no-plan", NULL, 0, NULL, "never use plan mode, and end it in a resumed session" },
    { "check", "self-verify", 0, NULL, "have the model verify its work before it answers" },
    { "experimental-memory", NULL, 0, NULL, "keep notes from one session for the next" },
    { "no-memory", NULL, 0, NULL, "do not, whatever else says so" },
    { "allow", NULL, 0, "RULE", "approve calls that match, such as 'Bash(git *)'" },
    { "deny", NULL, 0, "RULE", "refuse calls that match" },
    { "trust", NULL, 0, NULL, "trust this project's hooks, rules and profiles as they are" },
    { "plugin-dir", NULL, 0, "PATH", "load the plugin in this directory, for this run" },
    { "sandbox", NULL, 0, "PROFILE", "workspace, read-only, strict, devbox, off, or your own" },
    { "network", NULL, 0, "deny|allowlist|allow", "what tools may connect to" },
    { "allow-host", NULL, 0, "ENTRY", "allow a host, *.domain, address or CIDR block" },
    { "allow-credential", NULL, 0, "HOST", "let tools use the credential configured for it" },
    { "ssh-agent", NULL, 0, NULL, "let tools ask you for signatures from your SSH agent" },
    { "publish", NULL, 0, "[HOST_PORT:]PORT", "let your browser reach a sandboxed server" },
    { "add-dir", NULL, 0, "PATH", "let tools write another directory" },
    { "allow-home", NULL, 0, NULL, "accept the home directory or / as the workspace" },
    { "min-tier", NULL, 0, "landlock|full", "the weakest sandbox to accept" },
    { "oauth", NULL, 0, NULL, "login: in the browser, with the configured issuer" },
    { "device-auth", "device-code", 0, NULL, "login: with a code, on another device" },
    { "api-key", NULL, 0, NULL, "login: by pasting a key" },
    { "reauth", NULL, 0, NULL, "agent: sign in first" },
    { "bind", NULL, 0, "ADDRESS:PORT", "agent serve: where to listen (127.0.0.1:2419)" },
    { "secret", NULL, 0, "SECRET", "agent serve, headless: what a client must present" },
    { "allow-origin", NULL, 0, "ORIGIN", "agent serve: accept web pages from there" },
    { "kigi-ws-url", NULL, 0, "URL", "agent headless: the relay to connect to" },
    { "minimal", "no-alt-screen", 0, NULL, "print into the terminal's own scrollback" },
    { "fullscreen", NULL, 0, NULL, "use the whole screen" },
    { "limit", NULL, 0, "N", "sessions: show at most this many (20)" },
    { "all", NULL, 0, NULL, "sessions: of every directory; memory clear: both kinds" },
    { "workspace", NULL, 0, NULL, "memory clear: this project's (the default)" },
    { "global", NULL, 0, NULL, "memory clear: what every project shares" },
    { "yes", "confirm", 'y', NULL, "do not ask for confirmation" },
    { "keep-data", NULL, 0, NULL, "plugin uninstall: leave its data" },
    { "push", NULL, 0, NULL, "plugin tag: push the tag to origin" },
    { "force", NULL, 0, NULL, "plugin tag: despite changes, or a tag of that name" },
    { "dry-run", NULL, 0, NULL, "plugin tag: only say what it would do" },
    { "json", NULL, 0, NULL, "print a subcommand's report as JSON" },
    { "help", NULL, 'h', NULL, "show this help" },
    { "version", NULL, 'V', NULL, "show the version" },
};

static int show_help(void);

static const struct subcommand subcommands[] = {
    { "help", "", "show this help", 0, 0, show_help, true },
    { "version", "", "show the version", 0, 0, report_version, true },
    { "completions", "SHELL", "print completions for bash, zsh or fish", 1, 1, show_help, true },
    { "models", "[PROVIDER]", "list the models that you can use", 0, 1, model_report },
    { "login", "[PROVIDER]", "store a key, or sign in", 0, 1, login_subcommand },
    { "logout", "[PROVIDER]", "forget its credential, or all of them", 0, 1, logout_subcommand },
    { "sessions", "[VERB]", "list, search WORDS, export ID, rename ID TITLE or delete ID", 0, 99,
        archive_subcommand },
    { "sessions rewind", "ID [N|undo]", "list its prompts, or go back to before one", 1, 3,
        checkpoint_rewind },
    { "sessions diff", "ID [N]", "show how files have changed since a prompt", 1, 2,
        checkpoint_diff },
    { "memory clear", "", "delete what kigi remembers", 0, 0, memory_subcommand },
    { "leader", "start|status|stop", "the process that keeps sessions alive", 1, 1, attach_leader,
        true },
    { "dashboard", "", "show the leader's sessions, and who needs an answer", 0, 0,
        attach_dashboard },
    { "worktree", "[VERB]", "list, apply NAME or remove NAME", 0, 2, worktree_subcommand },
    { "agent", "stdio|serve|headless", "serve editors and other ACP clients", 1, 1, gateway_run },
    { "plugin", "[VERB]",
        "list, install, details, update, enable, disable, uninstall, validate, tag", 0, 2,
        plugin_subcommand },
    { "import-claude", "", "copy Claude Code's permission rules and MCP servers", 0, 0,
        import_subcommand },
    { "mcp", "[VERB]", "MCP servers: list, add, remove, doctor, login or logout", 0, -1,
        mcp_subcommand },
    { "sandbox status", "", "show the sandbox that a new session gets", 0, 0, report_sandbox },
    { "sandbox on", "[PROFILE]", "confine sessions in this directory", 0, 1, report_turn_on },
    { "sandbox off", "", "do not confine them", 0, 0, report_turn_off },
    { "sandbox reset", "", "forget this directory's choice", 0, 0, report_reset },
    { "sandbox explain", "PATH|HOST", "say whether tools reach it", 1, 1, report_explain },
    { "sandbox log", "", "show the audit log", 0, 0, report_log },
    { "sandbox run", "-- COMMAND...", "confine any command", 1, -1, run_command },
    { "permissions", "", "list remembered grants", 0, 0, report_grants },
    { "permissions revoke", "GRANT|all", "forget one, or this project's", 1, 1, report_revoke },
    { "trust", "", "review and trust this project's files", 0, 0, report_trust },
    { "trust revoke", "", "stop trusting them", 0, 0, report_distrust },
    { "inspect", "", "show every setting, rule and hook, with its source", 0, 0, report_inspect },
    { "doctor", "", "check this machine and the configuration", 0, 0, report_doctor },
};

static int show_help(void) {
    UI_ROW("Usage", "name", "kigi [FLAGS] [PROMPT]", "help", "open a session in this directory");
    UI_ROW("Usage", "name", "kigi -p PROMPT [FLAGS]", "help", "do one task and print the answer");
    for (const struct subcommand *row = subcommands; row < subcommands + NITEMS(subcommands);
         row++) {
        AUTO_FREE char *name =
            xasprintf("kigi %s%s%s", row->name, *row->operands ? " " : "", row->operands);
        UI_ROW("Commands", "name", name, "help", row->help);
    }
    for (const struct flag *flag = flags; flag < flags + NITEMS(flags); flag++) {
        AUTO_BUF struct buf name = { 0 };
        bool choice = flag->value && strchr(flag->value, '|');
        if (flag->letter)
            buf_printf(&name, "-%c, ", flag->letter);
        buf_printf(&name, "--%s%s%s", flag->name, flag->alias ? ", --" : "",
            flag->alias ? flag->alias : "");
        if (flag->value)
            buf_printf(&name, streq(flag->value, OPTIONAL_NAME) ? "%s" : " %s",
                choice ? "WORD" : flag->value);
        AUTO_FREE char *help =
            xasprintf("%s%s%s", flag->help, choice ? ": " : "", choice ? flag->value : "");
        UI_ROW("Flags", "name", name.data, "help", help);
    }
    return 0;
}

static void add_flag(const struct flag *flag, const char *value) {
    AUTO_STRV struct strv choices = { 0 };
    if (word_index(WORDS("secret", "kigi-ws-url"), flag->name) >= 0) {
        gateway_conceal(flag->name, optarg);
        return;
    }
    strv_split(&choices, flag->value ? flag->value : "", "|");
    if (choices.len > 1 && !strv_has(&choices, value))
        fatal("--%s takes one of %s, not \"%s\"", flag->name, flag->value, value);
    if (streq(flag->value, "N") &&
        (value[strspn(value, "0123456789")] || strtol(value, NULL, 10) < 1))
        fatal("--%s takes a positive number, not \"%s\"", flag->name, value);
    /* Plan mode lies over the permission mode, which holds again afterwards. */
    bool plan = streq(flag->name, "permission-mode") && streq(value, "plan");
    pairs_add(&launch.flags, plan ? "plan" : flag->name, value);
    if (streq(flag->name, "yolo"))
        pairs_add(&launch.flags, "permission-mode", "bypassPermissions");
}

/* The subcommand whose name is the most of the leading operands. */
static const struct subcommand *find_subcommand(const struct strv *words) {
    const struct subcommand *found = NULL;
    AUTO_FREE char *two =
        words->len > 1 ? xasprintf("%s %s", words->item[0], words->item[1]) : NULL;
    for (size_t i = 0; i < NITEMS(subcommands) && words->len > 0; i++)
        if (streq(subcommands[i].name, two) ||
            (!found && streq(subcommands[i].name, words->item[0])))
            found = &subcommands[i];
    return found;
}

static void read_arguments(int argc, char **argv, struct strv *words) {
    struct option options[NITEMS(flags) * 2 + 1] = { 0 }, *option = options;
    AUTO_BUF struct buf letters = { 0 };
    buf_puts(&letters, "-:");
    for (size_t i = 0; i < NITEMS(flags); i++) {
        int code = flags[i].letter ? flags[i].letter : FIRST_LONG + (int)i;
        int takes =
            streq(flags[i].value, OPTIONAL_NAME) ? optional_argument : flags[i].value != NULL;
        *option++ = (struct option){ flags[i].name, takes, NULL, code };
        if (flags[i].alias)
            *option++ = (struct option){ flags[i].alias, takes, NULL, code };
        if (flags[i].letter)
            buf_printf(&letters, "%c%s", code, takes == required_argument ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters.data, options, NULL)) != -1;) {
        /* With no id after it, -r is -c. */
        bool took_flag = code == 'r' && optarg == argv[optind - 1] && *optarg == '-';
        optind -= took_flag;
        code = took_flag || (code == ':' && optopt == 'r') ? 'c' : code;
        if (code == '?' || code == ':')
            fatal("%s %s (see kigi --help)", argv[optind - 1],
                code == ':' ? "needs a value" : "is not a flag");
        for (size_t i = 0; i < NITEMS(flags); i++)
            if (code == flags[i].letter || code == FIRST_LONG + (int)i)
                add_flag(&flags[i], optarg && flags[i].value ? optarg : "true");
        if (code != 1)
            continue;
        const struct subcommand *command = find_subcommand(words);
        strv_add(words, optarg);
        if (command && command->most < 0)
            break;
    }
    strv_add_all(words, (const char *const *)argv + optind);
}

const struct subcommand *options_parse(int argc, char **argv) {
    AUTO_STRV struct strv words = { 0 };
    read_arguments(argc, argv, &words);
    if (launch_flag("help") || launch_flag("version"))
        return &subcommands[launch_flag("help") ? 0 : 1];
    if (words.len == 1 && streq(words.item[0], "sandbox"))
        strv_add(&words, "status");

    const struct subcommand *command = find_subcommand(&words);
    if (command == NULL && words.len > 1)
        fatal("\"%s %s\" is not a command (see kigi --help); a prompt needs quotes", words.item[0],
            words.item[1]);
    strv_add_all(&launch.operands,
        strv_items(&words) +
            (!command                            ? 0
                    : strchr(command->name, ' ') ? 2
                                                 : 1));
    int count = (int)launch.operands.len;
    if (command && (count < command->least || (command->most >= 0 && count > command->most)))
        fatal("usage: kigi %s %s", command->name, command->operands);
    return command;
}
