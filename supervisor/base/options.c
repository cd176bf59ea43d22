#include "supervisor/includes.h"

#include <getopt.h>

#define FIRST_LONG 256

/* The sentences that `kigi help` adds are in ui/ctl/help.c. */
const char options_syntax[] =
    "p single=PROMPT;prompt-file=PATH;prompt-json=JSON;verbatim;"
    "output-format=plain|json|streaming-json;cwd=PATH;m model=MODEL;"
    "effort reasoning-effort=none|minimal|low|medium|high|xhigh|max;max-turns=N;tools=A,B;"
    "disallowed-tools=A,B;rules append-system-prompt=TEXT;"
    "system-prompt-override system-prompt=TEXT;c continue;r resume=ID;s session-id=UUID;"
    "fork-session;leader;no-leader;no-auto-update;w worktree[=NAME];ref worktree-ref=REF;"
    "agent agent-profile=NAME;agents=JSON;disable-web-search;no-subagents;yolo always-approve;"
    "permission-mode=default|acceptEdits|dontAsk|auto|bypassPermissions|plan;no-plan;"
    "check self-verify;experimental-memory;no-memory;allow=RULE;deny=RULE;trust;plugin-dir=PATH;"
    "sandbox=PROFILE;network=deny|allowlist|allow;allow-host=ENTRY;allow-credential=HOST;"
    "ssh-agent;publish=[HOST_PORT:]PORT;add-dir=PATH;allow-home;min-tier=landlock|full;oauth;"
    "device-auth device-code;api-key;reauth;bind=ADDRESS:PORT;secret=SECRET;allow-origin=ORIGIN;"
    "kigi-ws-url=URL;minimal no-alt-screen;fullscreen;limit=N;all;workspace;global;y yes confirm;"
    "keep-data;push;force;dry-run;json;h help;V version;";

bool options_allow(const char *form, const char *word) {
    return !strchr(form, '|') || strv_has(temp_split(form, "|"), word);
}

static int letter_of(const char *flag) {
    return flag[1] == ' ' ? flag[0] : 0;
}

static void add_flag(const char *flag, char *given) {
    flag += letter_of(flag) ? 2 : 0;
    const char *name = temp_until(flag, " [=");
    const char *form = strchr(flag, '=') ? strchr(flag, '=') + 1 : "";
    const char *value = either(given, "true");
    fatal_if(!options_allow(form, value), "--%s takes one of %s, not \"%s\"", name, form, value);
    if (streq(form, "N") && (value[strspn(value, "0123456789")] || strtol(value, NULL, 10) < 1))
        fatal("--%s takes a positive number, not \"%s\"", name, value);
    /* Plan mode lies over the permission mode, which holds again afterwards. */
    if (streq(name, "permission-mode") && streq(value, "plan"))
        pairs_add(&launch.flags, "plan", value);
    else if (streq(name, "secret") || streq(name, "kigi-ws-url"))
        gateway_conceal(name, given);
    else
        pairs_add(&launch.flags, name, value);
    if (streq(name, "yolo"))
        pairs_add(&launch.flags, "permission-mode", "bypassPermissions");
}

void options_parse(int argc, char **argv) {
    struct option options[FIRST_LONG] = { 0 };
    const char *by_code[FIRST_LONG + NITEMS(options)] = { 0 };
    AUTO_STRV struct strv names = { 0 };
    AUTO_BUF struct buf letters = { 0 };
    buf_puts(&letters, "-:");
    STRV_EACH (flag, temp_split(options_syntax, ";")) {
        size_t first = names.len;
        int letter = letter_of(flag), code = letter ? letter : FIRST_LONG + (int)first;
        int takes = strstr(flag, "[=") ? optional_argument : strchr(flag, '=') != NULL;
        strv_split(&names, temp_until(flag, "[=") + (letter != 0), " ");
        for (size_t i = first; i < names.len; i++)
            options[i] = (struct option){ names.item[i], takes, NULL, code };
        if (letter)
            buf_printf(&letters, "%c%s", letter, takes == required_argument ? ":" : "");
        by_code[code] = flag;
    }
    for (int code; (code = getopt_long(argc, argv, letters.data, options, NULL)) != -1;) {
        /* With no id after it, -r is -c. */
        bool took_flag = code == 'r' && optarg == argv[optind - 1] && *optarg == '-';
        const struct subcommand *command = subcommand_find();
        optind -= took_flag;
        if (took_flag || (code == ':' && optopt == 'r'))
            pairs_add(&launch.flags, "continue", "true");
        else if (by_code[code])
            add_flag(by_code[code], optarg);
        else if (code == 1)
            strv_add(&launch.operands, optarg);
        else
            fatal("%s %s (see kigi --help)", argv[optind - 1],
                code == ':' ? "needs a value" : "is not a flag");
        if (code == 1 && command && command->most < 0)
            break;
    }
    strv_add_all(&launch.operands, (const char *const *)argv + optind);
}
