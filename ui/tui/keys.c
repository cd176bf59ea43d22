#include "ui/tui/keys.h"

#include "ui/tui/agents.h"
#include "ui/tui/app.h"
#include "ui/tui/command.h"
#include "ui/tui/complete.h"
#include "ui/tui/desktop.h"
#include "ui/tui/frame.h"
#include "ui/tui/mouse.h"
#include "ui/tui/plan.h"
#include "ui/tui/prompt.h"
#include "ui/tui/rewind.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/tasks.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/question.h"
#include "ui/tui/view/viewer.h"

enum context { PROMPT, SCROLLBACK, ANYWHERE };

static bool open_palette(void);

static bool quit_if_repeated(void) {
    if (app_pressed_again("quit"))
        session_quit(NULL);
    return true;
}

static bool quit_if_empty(void) {
    return prompt_is_empty() && quit_if_repeated();
}

static bool interrupt(void) {
    return turn_cancel() || prompt_clear() || quit_if_repeated();
}

static bool escape(void) {
    if (scrollback_end_search() || turn_cancel())
        return true;
    if (prompt_is_empty() && transcript.prompts > 0 && app_pressed_again("rewind"))
        rewind_command("");
    if (app.in_scrollback || prompt_is_empty())
        return true;
    return app_pressed_again("clear the prompt") && prompt_clear();
}

static bool new_if_repeated(void) {
    if (app_pressed_again("start a new session"))
        session_new(NULL);
    return true;
}

static void approve_always(void) {
    link_command(WORDS("mode", "bypassPermissions"));
}

static bool toggle_always_approve(void) {
    if (streq(pairs_get(&app.status, "mode"), "bypassPermissions"))
        link_command(WORDS("mode", "default"));
    else
        question_confirm("Approve everything from now on?",
            app_is_unconfined() ? "Commands and edits will run unasked. THE SANDBOX IS "
                                  "OFF, so they can do whatever you can."
                                : "Commands and edits will run unasked. The sandbox and "
                                  "your deny rules still hold.",
            "Yes, for this session", approve_always);
    return true;
}

static bool redraw(void) {
    /* VS Code keeps Ctrl+Enter for itself. */
    bool in_vscode = streq(getenv("TERM_PROGRAM"), "vscode");
    if (!in_vscode || !prompt_send_now())
        tty_resize();
    if (!in_vscode && !view_top() && !app.setting_up && !setting_flag("pager.disable_plugins"))
        command_run("plugins");
    return true;
}

static bool paste_clipboard(void) {
    prompt_paste_from("paste");
    return true;
}

static bool palette_if_empty(void) {
    return prompt_is_empty() && open_palette();
}

static bool switch_focus(void) {
    if (app.in_scrollback)
        app.in_scrollback = false;
    else
        scrollback_select(-1);
    return true;
}

static bool fold(enum fold wanted) {
    struct entry *entry = scrollback_selected();
    bool opposite = entry->fold != FOLD_USUAL && entry->fold != wanted;
    scrollback_fold(entry,
        opposite && entry->kind != ENTRY_ANSWER && wanted == FOLD_CLOSED ? FOLD_USUAL : wanted);
    return true;
}

static bool collapse(void) {
    return fold(FOLD_CLOSED);
}

static bool expand(void) {
    return fold(FOLD_OPEN);
}

static bool toggle_fold(void) {
    return fold(scrollback_selected()->fold == FOLD_OPEN ? FOLD_CLOSED : FOLD_OPEN);
}

static bool toggle_raw(void) {
    struct entry *entry = scrollback_selected();
    entry->raw = !entry->raw;
    scrollback_fold(entry, entry->fold);
    return true;
}

static bool copy_content(void) {
    desktop_copy(entry_content(scrollback_selected()));
    return true;
}

static bool copy_subject(void) {
    desktop_copy(scrollback_selected()->subject ? scrollback_selected()->subject : "");
    return true;
}

static bool view_whole(void) {
    const struct entry *entry = scrollback_selected();
    if (!entry->title || !has_prefix(entry->title, "Subagent ") || !agents_open_transcript(entry))
        viewer_open_entry(entry);
    return true;
}

static void step(int direction) {
    scrollback_step(direction, -1);
}

static void step_prompts(int direction) {
    scrollback_step(direction, ENTRY_PROMPT);
}

static void step_answers(int direction) {
    scrollback_step(direction, ENTRY_ANSWER);
}

static void go_to_end(int direction) {
    scrollback_select(direction < 0 ? 0 : transcript.len - 1);
    scrollback_step(direction, -1);
}

/*
 * A row has an action, which may decline the key, or a function and its amount, or a command.
 * The first row that takes a key wins. Its vim keys count only in vim mode.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): ordered for the rows' sake */
static const struct binding {
    enum context context;
    const char *keys, *help;
    bool (*act)(void);
    void (*move)(int amount);
    int amount;
    const char *vim_keys, *command;
} bindings[] = {
    { PROMPT, "Enter", "Send, or queue during a turn; with no draft, send the queue now",
        prompt_enter },
    { PROMPT, "Alt+Enter Shift+Enter Ctrl+J", "Start a new line", prompt_other_enter },
    { PROMPT, "Ctrl+Enter Ctrl+I", "Cancel the turn and send now", prompt_send_now },
    { PROMPT, "Up", "A row up; with no draft, the queue and then the history", prompt_up },
    { PROMPT, "Down", "A row down, or a later prompt", prompt_down },
    { PROMPT, "Ctrl+M", "Toggle multiline input", .command = "multiline" },
    { PROMPT, "?", "With no draft, open the palette", palette_if_empty },
    { PROMPT, "Ctrl+D", "With no draft, twice: quit", quit_if_empty },

    { SCROLLBACK, "Up", "Select the entry above", NULL, step, -1, "k" },
    { SCROLLBACK, "Down", "Select the entry below", NULL, step, 1, "j" },
    { SCROLLBACK, "Shift+Left", "The prompt before", NULL, step_prompts, -1, "H" },
    { SCROLLBACK, "Shift+Right", "The prompt after", NULL, step_prompts, 1, "L" },
    { SCROLLBACK, "Shift+Up", "The answer before", NULL, step_answers, -1, "K" },
    { SCROLLBACK, "Shift+Down", "The answer after", NULL, step_answers, 1, "J" },
    { SCROLLBACK, "Home", "The first entry", NULL, go_to_end, -1, "g" },
    { SCROLLBACK, "End", "The last entry", NULL, go_to_end, 1, "G" },
    { SCROLLBACK, "Ctrl+K", "Scroll up a row", NULL, scrollback_scroll, -1 },
    { SCROLLBACK, "Ctrl+J", "Scroll down a row", NULL, scrollback_scroll, 1 },
    { SCROLLBACK, "Ctrl+U", "Scroll up half a page", NULL, scrollback_page, -1 },
    { SCROLLBACK, "Ctrl+D", "Scroll down half a page", NULL, scrollback_page, 1, "D" },
    { SCROLLBACK, "Left", "Fold", collapse, .vim_keys = "h" },
    { SCROLLBACK, "Right", "Unfold", expand, .vim_keys = "l" },
    { SCROLLBACK, "", "Fold or unfold", toggle_fold, .vim_keys = "e" },
    { SCROLLBACK, "Ctrl+A", "Unfold everything, or fold it again", NULL, scrollback_fold_all, -1,
        "E" },
    { SCROLLBACK, "Ctrl+E", "The same for reasoning", NULL, scrollback_fold_all, ENTRY_THOUGHT },
    { SCROLLBACK, "Alt+R", "Show Markdown as written", toggle_raw, .vim_keys = "r" },
    { SCROLLBACK, "Ctrl+Y", "Copy the entry", copy_content, .vim_keys = "y" },
    { SCROLLBACK, "Alt+Y", "Copy its command or path", copy_subject, .vim_keys = "Y" },
    { SCROLLBACK, "Enter Ctrl+F", "View it whole", view_whole },
    { SCROLLBACK, "/", "Search; then n for an earlier match, N for a later", .command = "find" },
    { SCROLLBACK, "?", "Open the palette", open_palette },
    { SCROLLBACK, "Ctrl+M", "Switch the model", .command = "model" },
    { SCROLLBACK, "Space", "Back to the prompt", switch_focus, .vim_keys = "i" },

    { ANYWHERE, "Tab", "Move between the prompt and the scrollback", switch_focus },
    { ANYWHERE, "Esc", "Cancel the turn; twice, clear the draft or rewind", escape },
    { ANYWHERE, "Ctrl+C", "Cancel the turn, else clear the draft; twice, quit", interrupt },
    { ANYWHERE, "PageUp", "Scroll up a page", NULL, scrollback_page, -2 },
    { ANYWHERE, "PageDown", "Scroll down a page", NULL, scrollback_page, 2 },
    { ANYWHERE, "Shift+Tab", "Cycle the mode: ask, plan, accept edits, auto", plan_cycle_mode },
    { ANYWHERE, "Ctrl+O", "Toggle always-approve, after asking", toggle_always_approve },
    { ANYWHERE, "Ctrl+P", "Open the palette", open_palette },
    { ANYWHERE, "Ctrl+R", "Search earlier prompts", .command = "history" },
    { ANYWHERE, "Alt+E", "Write the prompt in $EDITOR", .command = "editor" },
    { ANYWHERE, "Ctrl+V Alt+V", "Paste text or an image", paste_clipboard },
    { ANYWHERE, "Ctrl+T", "Show or hide the to-do list", frame_toggle_plan },
    { ANYWHERE, "Ctrl+G", "Move the running command to the background", tasks_move_command },
    { ANYWHERE, "Ctrl+B", "With no draft, show background tasks", tasks_open_if_no_draft },
    { ANYWHERE, "Ctrl+S", "Resume a session", .command = "resume" },
    { ANYWHERE, "Ctrl+N", "Twice: start a new session", new_if_repeated },
    { ANYWHERE, "F2 Ctrl+,", "Change settings", .command = "settings" },
    { ANYWHERE, "Ctrl+X Ctrl+. F1", "Show every key and command", .command = "help" },
    { ANYWHERE, "Ctrl+\\", "Show the leader's sessions", .command = "dashboard" },
    { ANYWHERE, "Ctrl+L", "Redraw the screen, and show the extensions", redraw },
    { ANYWHERE, "Ctrl+Z", "Suspend kigi", desktop_suspend },
    { ANYWHERE, "Ctrl+Q", "Twice: quit", quit_if_repeated },
};

static bool perform(const struct binding *binding) {
    if (binding->move)
        binding->move(binding->amount);
    return binding->act ? binding->act() : binding->move || command_run(binding->command);
}

static void on_palette_chosen(const char *value) {
    if (value == NULL)
        return;
    AUTO_FREE char *unfinished = xasprintf("/%s ", value);
    const struct binding *binding = *value == '#' ? &bindings[strtol(value + 1, NULL, 10)] : NULL;
    if (binding && (binding->act == new_if_repeated || binding->act == quit_if_repeated)) {
        command_run(binding->act == new_if_repeated ? "new" : "quit");
    } else if (binding) {
        perform(binding);
    } else if (command_needs_argument(value)) {
        prompt_clear();
        prompt_restore(unfinished);
    } else {
        command_run(value);
    }
}

static bool open_palette(void) {
    struct picker *picker = picker_open("Commands", on_palette_chosen);
    command_list(&picker->menu, true);
    for (size_t i = 0; i < NITEMS(bindings); i++) {
        const struct binding *binding = &bindings[i];
        AUTO_FREE char *value = xasprintf("#%zu", i),
                       *terms = xasprintf("%s %s", binding->help, binding->keys);
        bool applies =
            binding->context == ANYWHERE || (binding->context == SCROLLBACK && app.in_scrollback);
        if (applies && *binding->keys && !binding->command && binding->act != open_palette)
            menu_add(&picker->menu, binding->keys, binding->help, value, terms);
    }
    return true;
}

static bool try_bindings(const struct key *key) {
    for (const struct binding *binding = bindings; binding < bindings + NITEMS(bindings);
         binding++) {
        bool applies =
            binding->context == ANYWHERE || (binding->context == SCROLLBACK) == app.in_scrollback;
        bool as_in_vim =
            binding->vim_keys && key_is(key, binding->vim_keys) && setting_flag("ui.vim_mode");
        if (applies && (as_in_vim || key_is(key, binding->keys)) && perform(binding))
            return true;
    }
    return false;
}

static void take_report(const struct key *key) {
    if (key_is(key, "FocusIn FocusOut"))
        desktop_note_focus(key_is(key, "FocusIn"));
    else if (key_is(key, "LightBackground DarkBackground"))
        settings_note_background(key_is(key, "LightBackground"));
    tty.has_kitty_keys |= key_is(key, "KittyKeys");
}

static void take_in_session(const struct key *key) {
    if (app.in_scrollback && key_is(key, "n N") &&
        scrollback_search_again(key_is(key, "n") ? -1 : 1))
        return;
    if ((!app.in_scrollback && prompt_claim(key)) || try_bindings(key))
        return;
    if (key->kind == KEY_PASTE || (key->kind == KEY_TEXT && !setting_flag("ui.vim_mode")))
        app.in_scrollback = false;
    if (!app.in_scrollback) {
        scrollback_end_search();
        prompt_edit(key);
    }
}

void keys_dispatch(const struct key *key) {
    app.urgent = true;
    if (key->kind == KEY_REPORT) {
        take_report(key);
        return;
    }
    if (key->kind == KEY_MOUSE) {
        mouse_dispatch(key);
        return;
    }
    app_count_key();
    if (key_is(key, "Ctrl+Z Ctrl+Q Ctrl+L"))
        try_bindings(key);
    else if (view_top())
        view_top()->key(view_top(), key);
    else if (!app.setting_up)
        take_in_session(key);
}

const char *keys_for_command(const char *name) {
    for (const struct binding *binding = bindings; binding < bindings + NITEMS(bindings); binding++)
        if (binding->context == ANYWHERE && streq(binding->command, name))
            return binding->keys;
    return "";
}

void keys_describe(struct buf *markdown) {
    static const enum context order[] = { ANYWHERE, PROMPT, SCROLLBACK };
    for (size_t i = 0; i < NITEMS(order); i++) {
        buf_printf(markdown, "\n| %s | |\n|---|---|\n",
            WORDS("In the prompt", "In the scrollback", "Anywhere")[order[i]]);
        for (const struct binding *binding = bindings; binding < bindings + NITEMS(bindings);
             binding++) {
            AUTO_FREE char *keys = xasprintf("%s %s", binding->keys,
                binding->vim_keys && setting_flag("ui.vim_mode") ? binding->vim_keys : "");
            if (binding->context == order[i] && strlen(keys) > 1)
                key_describe(markdown, keys, binding->help);
        }
        if (order[i] == PROMPT)
            editor_describe_keys(markdown);
    }
}
