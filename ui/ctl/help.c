#include "ui/ctl/help.h"

#include "lib/log.h"

struct sentence {
    const char *name, *text;
};

static const struct sentence subcommands[] = {
    { "help", "show this help" },
    { "version", "show the version" },
    { "completions", "print completions for bash, zsh or fish" },
    { "models", "list the models that you can use" },
    { "login", "store a key, or sign in" },
    { "logout", "forget its credential, or all of them" },
    { "sessions", "list, search WORDS, export ID, rename ID TITLE or delete ID" },
    { "sessions rewind", "list its prompts, or go back to before one" },
    { "sessions diff", "show how files have changed since a prompt" },
    { "memory clear", "delete what kigi remembers" },
    { "leader", "the process that keeps sessions alive" },
    { "dashboard", "show the leader's sessions, and who needs an answer" },
    { "worktree", "list, apply NAME or remove NAME" },
    { "agent", "serve editors and other ACP clients" },
    { "plugin", "list, install, details, update, enable, disable, uninstall, validate, tag" },
    { "import-claude", "copy Claude Code's permission rules and MCP servers" },
    { "mcp", "MCP servers: list, add, remove, doctor, login or logout" },
    { "sandbox status", "show the sandbox that a new session gets" },
    { "sandbox on", "confine sessions in this directory" },
    { "sandbox off", "do not confine them" },
    { "sandbox reset", "forget this directory's choice" },
    { "sandbox explain", "say whether tools reach it" },
    { "sandbox log", "show the audit log" },
    { "sandbox run", "confine any command" },
    { "permissions", "list remembered grants" },
    { "permissions revoke", "forget one, or this project's" },
    { "trust", "review and trust this project's files" },
    { "trust revoke", "stop trusting them" },
    { "inspect", "show every setting, rule and hook, with its source" },
    { "doctor", "check this machine and the configuration" },
    { NULL },
};

static const struct sentence flags[] = {
    { "single", "do one task without the interface, then exit" },
    { "prompt-file", "the same, with the prompt from a file" },
    { "prompt-json", "the same, with the prompt as content blocks" },
    { "verbatim", "send the prompt alone, without piped input" },
    { "output-format", "how to print the answer" },
    { "cwd", "work in this directory" },
    { "model", "a configured model, or provider/model" },
    { "effort", "how hard the model thinks" },
    { "max-turns", "stop after this many model replies" },
    { "tools", "offer only these tools" },
    { "disallowed-tools", "withhold these tools" },
    { "rules", "add to the system prompt" },
    { "system-prompt-override", "replace the system prompt" },
    { "continue", "resume this directory's latest session" },
    { "resume", "resume that session; with no ID, as -c" },
    { "session-id", "give a new session this id" },
    { "fork-session", "with -c or -r: go on in a copy of the session" },
    { "leader", "run the session in the leader, where it outlives the terminal" },
    { "no-leader", "no effect: only --leader uses the leader" },
    { "no-auto-update", "no effect: kigi never updates itself" },
    { "worktree", "work in a git worktree of its own" },
    { "ref", "start that worktree from this branch, tag or commit" },
    { "agent", "be this type of agent, or the one that this file defines" },
    { "agents", "define more types of agent" },
    { "disable-web-search", "offer neither web_search nor web_fetch" },
    { "no-subagents", "let the model start no subagent" },
    { "yolo", "approve every call; the sandbox still holds" },
    { "permission-mode", "what runs unasked" },
    { "no-plan", "never use plan mode, and end it in a resumed session" },
    { "check", "have the model verify its work before it answers" },
    { "experimental-memory", "keep notes from one session for the next" },
    { "no-memory", "do not, whatever else says so" },
    { "allow", "approve calls that match, such as 'Bash(git *)'" },
    { "deny", "refuse calls that match" },
    { "trust", "trust this project's hooks, rules and profiles as they are" },
    { "plugin-dir", "load the plugin in this directory, for this run" },
    { "sandbox", "workspace, read-only, strict, devbox, off, or your own" },
    { "network", "what tools may connect to" },
    { "allow-host", "allow a host, *.domain, address or CIDR block" },
    { "allow-credential", "let tools use the credential configured for it" },
    { "ssh-agent", "let tools ask you for signatures from your SSH agent" },
    { "publish", "let your browser reach a sandboxed server" },
    { "add-dir", "let tools write another directory" },
    { "allow-home", "accept the home directory or / as the workspace" },
    { "min-tier", "the weakest sandbox to accept" },
    { "oauth", "login: in the browser, with the configured issuer" },
    { "device-auth", "login: with a code, on another device" },
    { "api-key", "login: by pasting a key" },
    { "reauth", "agent: sign in first" },
    { "bind", "agent serve: where to listen (127.0.0.1:2419)" },
    { "secret", "agent serve, headless: what a client must present" },
    { "allow-origin", "agent serve: accept web pages from there" },
    { "kigi-ws-url", "agent headless: the relay to connect to" },
    { "minimal", "print into the terminal's own scrollback" },
    { "fullscreen", "use the whole screen" },
    { "limit", "sessions: show at most this many (20)" },
    { "all", "sessions: of every directory; memory clear: both kinds" },
    { "workspace", "memory clear: this project's (the default)" },
    { "global", "memory clear: what every project shares" },
    { "yes", "do not ask for confirmation" },
    { "keep-data", "plugin uninstall: leave its data" },
    { "push", "plugin tag: push the tag to origin" },
    { "force", "plugin tag: despite changes, or a tag of that name" },
    { "dry-run", "plugin tag: only say what it would do" },
    { "json", "print a subcommand's report as JSON" },
    { "help", "show this help" },
    { "version", "show the version" },
    { NULL },
};

static const char *find(const struct sentence *sentence, const char *name) {
    for (; sentence->name; sentence++)
        if (streq(sentence->name, name))
            return sentence->text;
    fatal("there is no help for \"%s\"", name);
}

static void add(struct report *report, const char *section, const char *name, const char *help) {
    AUTO_STRV struct strv row = { 0 };
    strv_add_all(&row, WORDS("name", name, "help", help));
    report_add(report, section, &row);
}

void help_add_usage(struct report *report) {
    add(report, "Usage", "kigi [FLAGS] [PROMPT]", "open a session in this directory");
    add(report, "Usage", "kigi -p PROMPT [FLAGS]", "do one task and print the answer");
}

void help_add_subcommand(struct report *report, const struct strv *syntax) {
    PAIRS_EACH (name, operands, syntax) {
        AUTO_FREE char *usage = xasprintf("kigi %s%s%s", name, *operands ? " " : "", operands);
        add(report, "Commands", usage, find(subcommands, name));
    }
}

static void add_flag(struct report *report, const char *syntax) {
    AUTO_STRV struct strv spellings = { 0 };
    AUTO_BUF struct buf usage = { 0 };
    AUTO_FREE char *names = xstrndup(syntax, strcspn(syntax, "[="));
    const char *value = syntax + strlen(names);
    bool is_choice = strchr(value, '|') != NULL;
    strv_split(&spellings, names, " ");
    const char *sentence = find(flags, spellings.item[spellings.item[0][1] == '\0']);
    STRV_EACH (spelling, &spellings)
        buf_printf(&usage, "%s%s%s", usage.len ? ", " : "", spelling[1] ? "--" : "-", spelling);
    if (*value == '=')
        buf_printf(&usage, " %s", is_choice ? "WORD" : value + 1);
    else
        buf_puts(&usage, value);
    AUTO_FREE char *help =
        xasprintf("%s%s%s", sentence, is_choice ? ": " : "", is_choice ? value + 1 : "");
    add(report, "Flags", usage.data, help);
}

void help_add_flags(struct report *report, const struct strv *syntax) {
    STRV_EACH (flag, syntax)
        add_flag(report, flag);
}
