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

static void add_flag(struct report *report, const char *syntax, const char *sentence) {
    AUTO_STRV struct strv spellings = { 0 };
    AUTO_BUF struct buf usage = { 0 };
    AUTO_FREE char *names = xstrndup(syntax, strcspn(syntax, "[="));
    const char *value = syntax + strlen(names);
    bool is_choice = strchr(value, '|') != NULL;
    strv_split(&spellings, names, " ");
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

void help_add_flags(struct report *report) {
#define FLAG(syntax, help) add_flag(report, syntax, help);
#include "lib/flags.def"
}
