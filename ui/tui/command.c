#include "ui/tui/command.h"

#include "ui/tui/agents.h"
#include "ui/tui/app.h"
#include "ui/tui/desktop.h"
#include "ui/tui/frame.h"
#include "ui/tui/history.h"
#include "ui/tui/keys.h"
#include "ui/tui/library.h"
#include "ui/tui/manual.h"
#include "ui/tui/mcp.h"
#include "ui/tui/offered.h"
#include "ui/tui/plan.h"
#include "ui/tui/prompt.h"
#include "ui/tui/report.h"
#include "ui/tui/rewind.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/tasks.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/dashboard.h"
#include "ui/tui/view/memory.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/remember.h"
#include "ui/tui/welcome.h"

#define EFFORTS "none minimal low medium high xhigh max"

static void toggle_mode(const char *mode) {
    link_command(WORDS("mode", streq(pairs_get(&app.status, "mode"), mode) ? "default" : mode));
}

static void always_approve(const char *unused) {
    toggle_mode("bypassPermissions");
}

static void auto_approve(const char *unused) {
    toggle_mode("auto");
}

static void add_directory(const char *path) {
    link_command(WORDS("add-dir", path));
}

static void on_model_chosen(const char *name) {
    if (name)
        link_command(WORDS("model", name));
}

static void choose_model(const char *argument) {
    AUTO_STRV struct strv efforts = { 0 };
    const char *space = strrchr(argument, ' ');
    strv_split(&efforts, EFFORTS, " ");
    bool with_effort = space && strv_has(&efforts, space + 1);
    AUTO_FREE char *name =
        xstrndup(argument, with_effort ? (size_t)(space - argument) : strlen(argument));
    if (*name == '\0') {
        picker_open("Model", on_model_chosen)->takes_query = true;
        link_command(WORDS("models"));
        return;
    }
    on_model_chosen(name);
    if (with_effort)
        link_command(WORDS("effort", space + 1));
}

/* The agent takes its commands as prompts. */
static void tell_agent(const char *name, const char *argument) {
    AUTO_FREE char *text = xasprintf("/%s%s%s", name, *argument ? " " : "", argument);
    turn_submit(text);
}

static void compact(const char *focus) {
    tell_agent("compact", focus);
}

static void goal(const char *argument) {
    tell_agent("goal", argument);
}

static void loop(const char *argument) {
    tell_agent("loop", argument);
}

static void flush(const char *focus) {
    tell_agent("flush", focus);
}

static void dream(const char *unused) {
    tell_agent("dream", "");
}

static void go_minimal(const char *unused) {
    frame_set_minimal(true);
}

static void go_fullscreen(const char *unused) {
    frame_set_minimal(false);
}

static void find(const char *text) {
    if (app.minimal)
        app_toast("Use the terminal's own search, or /fullscreen");
    else if (*text)
        scrollback_search(text);
    else
        view_ask_line("Find in the conversation", "", "", false, scrollback_search);
}

/*
 * A command runs its function, or toggles its setting, or else is the supervisor's of the same
 * name. An argument in angle brackets is required.
 */
static const struct command {
    const char *name, *aliases, *argument, *help;
    void (*run)(const char *argument);
    const char *choices, *setting;
} commands[] = {
    { "new", "clear", "[--worktree]", "Start a new session", session_new },
    { "resume", "", "[id]", "Go back to an earlier session", session_resume },
    { "model", "m", "[name] [effort]", "Switch the model", choose_model },
    { "effort", "", "<level>", "Set how hard the model thinks", NULL, EFFORTS },
    { "sandbox", "", "[on|off|profile]", "Switch the sandbox, here and for new sessions", NULL,
        "on off workspace read-only strict devbox" },
    { "network", "", "<mode> [host|port]", "Set what tools may connect to", NULL,
        "allowlist deny allow publish unpublish" },
    { "add-dir", "", "<path>", "Let tools write another directory", add_directory },
    { "auto", "", "", "Stop asking about what the sandbox confines", auto_approve },
    { "always-approve", "yolo", "", "Stop asking altogether; the sandbox still holds",
        always_approve },
    { "plan", "", "[task|off]", "Plan first: tools change nothing until you approve",
        plan_command },
    { "view-plan", "show-plan plan-view", "", "Show the plan", plan_show },
    { "goal", "", "[objective|status|resume|clear]", "Keep working until an objective is met",
        goal },
    { "loop", "", "[interval] [prompt]", "Repeat a prompt, as in /loop 5m check the build", loop },
    { "tasks", "", "", "Show background tasks and schedules", tasks_open_pane },
    { "btw", "", "<message>", "Tell the model something without stopping it", turn_add_aside },
    { "compact", "", "[focus]", "Summarise the conversation to free the context", compact },
    { "remember", "", "[note]", "Save a note for later sessions", remember_command },
    { "memory", "mem", "[on|off]", "Browse memory, or switch it for this session", memory_command,
        "on off" },
    { "flush", "", "[focus]", "Save what this session has learnt to memory", flush },
    { "dream", "", "", "Merge the logs of past sessions into the project's memory", dream },
    { "context", "", "", "Show what fills the context window", report_context },
    { "usage", "cost", "", "Show the tokens spent", report_usage },
    { "session-info", "status", "", "Show this session's details", report_session },
    { "rewind", "", "[n|undo] [files|conversation]", "Go back to before a prompt, files included",
        rewind_command, "undo" },
    { "diff", "", "[n]", "Show how files have changed, or since the nth prompt", rewind_diff },
    { "fork", "", "[--worktree] [prompt]", "Go on in a copy of this session", session_fork },
    { "worktree", "worktrees", "[list|apply|remove] [name]", "Manage this project's worktrees",
        agents_manage_worktrees, "list apply remove" },
    { "agents", "config-agents", "", "See and switch the types of subagent", agents_show },
    { "personas", "", "", "Add, edit and remove personas", agents_show_personas },
    { "rename", "title", "<title>", "Name this session", session_rename },
    { "copy", "", "[n]", "Copy the last answer, or the nth from last", report_copy },
    { "export", "", "[file]", "Write the conversation to a file, or copy it", report_export },
    { "find", "search", "[text]", "Search the conversation", find },
    { "history", "", "", "Search earlier prompts", prompt_search_history },
    { "editor", "", "", "Write the prompt in $EDITOR", prompt_open_editor },
    { "multiline", "ml", "", "Swap the keys for sending and for a new line",
        prompt_toggle_multiline },
    { "vim-mode", "", "", "Toggle vim keys in the scrollback", .setting = "ui.vim_mode" },
    { "timestamps", "", "", "Toggle the times of messages", .setting = "ui.show_timestamps" },
    { "compact-mode", "", "", "Toggle the denser layout", .setting = "ui.compact_mode" },
    { "theme", "t", "[name]", "Choose the colours", settings_choose_theme,
        "kiginight kigiday tokyonight rosepine oscura auto" },
    { "settings", "config preferences prefs", "", "Change settings", settings_open },
    { "minimal", "", "", "Print into the terminal's own scrollback", go_minimal },
    { "fullscreen", "full", "", "Use the whole screen", go_fullscreen },
    { "hooks", "hooks-list", "[trust|untrust]", "List hooks, or review the project's",
        library_hooks, "trust untrust" },
    { "hooks-trust", "", "", "Review and trust this project's files" },
    { "hooks-untrust", "", "", "Stop trusting them" },
    { "plugins", "plugin", "[verb] [name]", "List, install or remove plugins", library_plugins,
        "install update uninstall enable disable details" },
    { "skills", "", "", "List skills, and switch them on or off", library_skills },
    { "mcps", "mcp", "[verb] [name]", "List, add or sign in to MCP servers", mcp_slash_command,
        "add remove login logout enable disable restart reload" },
    { "import-claude", "", "", "Copy Claude Code's rules and MCP servers to kigi's settings" },
    { "login", "", "[provider]", "Sign in, or paste a key" },
    { "logout", "", "[provider]", "Forget stored credentials" },
    { "terminal-setup", "terminal-check terminal-info", "", "Check what this terminal can do",
        report_terminal },
    { "docs", "howto guides", "[page]", "Read the manual", manual_open },
    { "help", "keys", "", "Show every key and command", report_help },
    { "dashboard", "agents-dashboard sessions", "", "Show the leader's sessions", dashboard_open },
    { "detach", "", "", "Leave, while the session goes on in the leader", dashboard_detach },
    { "home", "welcome", "", "Leave for the welcome screen", session_new },
    { "quit", "exit", "", "Leave kigi", session_quit },
};

static bool is_hidden(const struct command *command) {
    return (command->run == library_hooks || command->run == library_plugins) &&
        setting_flag("pager.disable_plugins");
}

static const struct command *find_command(const char *name) {
    for (const struct command *command = commands; command < commands + NITEMS(commands);
         command++) {
        AUTO_STRV struct strv names = { 0 };
        strv_add(&names, command->name);
        strv_split(&names, command->aliases, " ");
        STRV_EACH (known, &names)
            if (strcasecmp(known, name) == 0 && !is_hidden(command))
                return command;
    }
    return NULL;
}

bool command_run(const char *line) {
    AUTO_FREE char *name = xstrndup(line, strcspn(line, " \t\n"));
    line += strlen(name);
    AUTO_FREE char *argument = xstrdup(line + strspn(line, " \t\n"));
    for (size_t len = strlen(argument); len > 0 && strchr(" \t\n", argument[len - 1]);)
        argument[--len] = '\0';
    const struct command *command = find_command(name);
    if (command == NULL && offered_has(name)) {
        tell_agent(name, argument);
        return true;
    }
    if (command == NULL) {
        offered_refresh();
        app_toast("There is no /%s. To send this as a message, begin with a space", name);
        return false;
    }
    if ((*command->argument == '<' && !*argument) || (!*command->argument && *argument)) {
        app_toast("Use it as: /%s %s", command->name, command->argument);
        return false;
    }
    AUTO_STRV struct strv words = { 0 };
    strv_add(&words, command->name);
    strv_split(&words, argument, " \t\n");
    history_note_command(command->name);
    if (command->run)
        command->run(argument);
    else if (command->setting)
        setting_toggle(command->setting);
    else
        link_command(strv_items(&words));
    return true;
}

bool command_needs_argument(const char *name) {
    return find_command(name) && *find_command(name)->argument == '<';
}

static void add_to_menu(struct menu *menu, const struct command *command, bool with_keys) {
    const char *key = with_keys ? keys_for_command(command->name) : "";
    AUTO_FREE char *label =
        xasprintf("/%s%s%s", command->name, *command->argument ? " " : "", command->argument);
    AUTO_FREE char *detail =
        xasprintf("%s%s%.*s", command->help, *key ? " · " : "", (int)strcspn(key, " "), key);
    AUTO_FREE char *terms =
        xasprintf("/%s %s %s", command->name, command->aliases, with_keys ? command->help : "");
    if (command->run != (app.minimal ? go_minimal : go_fullscreen) && !is_hidden(command))
        menu_add(menu, label, detail, command->name, terms);
}

static bool is_builtin(const char *name) {
    return find_command(name) != NULL;
}

void command_list(struct menu *menu, bool with_keys) {
    STRV_EACH (name, history_commands())
        if (find_command(name))
            add_to_menu(menu, find_command(name), with_keys);
    for (const struct command *command = commands; command < commands + NITEMS(commands); command++)
        if (!strv_has(history_commands(), command->name))
            add_to_menu(menu, command, with_keys);
    offered_list(menu, is_builtin);
}

void command_list_arguments(struct menu *menu, const char *name) {
    const struct command *command = find_command(name);
    AUTO_STRV struct strv choices = { 0 };
    strv_split(&choices, command && command->choices ? command->choices : "", " ");
    STRV_EACH (choice, &choices)
        menu_add(menu, choice, NULL, NULL, NULL);
}

void command_describe(struct buf *markdown) {
    buf_puts(markdown, "\n| Commands | |\n|---|---|\n");
    for (const struct command *command = commands; command < commands + NITEMS(commands);
         command++) {
        buf_printf(markdown, "| `/%s` ", command->name);
        for (const char *letter = command->argument; *letter; letter++)
            buf_printf(markdown, *letter == '|' ? "\\%c" : "%c", *letter);
        buf_printf(markdown, " | %s%s%s%s |\n", command->help, *command->aliases ? " (also: " : "",
            command->aliases, *command->aliases ? ")" : "");
    }
}

const char *command_mode_label(void) {
    const char *mode = pairs_text(&app.status, "mode");
    if (plan_label())
        return plan_label();
    int index = word_index(WORDS("default", "acceptEdits", "dontAsk", "bypassPermissions"), mode);
    return index < 0 ? mode : WORDS("ask", "accept edits", "never ask", "always-approve")[index];
}

bool command_on_done(void *context, struct msg *msg) {
    const char *name = msg_text(msg);
    bool succeeded = msg_num(msg) != 0;
    const char *text = msg_text(msg);
    if (*text)
        transcript_notice(succeeded ? NOTICE_INFO : NOTICE_ERROR, "%s", text);
    else if (word_index(WORDS("login", "models", "mode", "plan", "background", "stop-task",
                            "hooks-trust", "switch", "import-claude", "mcp"),
                 name) < 0)
        app_toast("/%s: done", name);
    if (streq(name, "plan"))
        plan_on_answer(succeeded);
    if (streq(name, "mcp"))
        mcp_on_done();
    if (app.setting_up)
        welcome_on_signed_in(succeeded);
    return true;
}

bool command_on_row(void *context, struct msg *msg) {
    const char *section = msg_text(msg);
    struct picker *picker = streq(section, "models") ? picker_find(on_model_chosen) : NULL;
    const struct strv *row = msg_list(msg);
    library_on_row(section, row);
    agents_on_row(section, row);
    if (streq(section, "mcp_servers"))
        mcp_on_row(row);
    if (streq(section, "sessions"))
        session_on_found(row);
    if (streq(section, "prompts"))
        rewind_on_row(row);
    const char *name = pairs_text(row, "name"), *title = pairs_text(row, "title");
    AUTO_FREE char *detail =
        xasprintf("%s%s", streq(name, pairs_get(&app.status, "model")) ? "in use · " : "",
            *title ? title : pairs_text(row, "origin"));
    AUTO_FREE char *terms = xasprintf("%s %s", name, title);
    if (picker)
        menu_add(&picker->menu, name, detail, NULL, terms);
    return true;
}
