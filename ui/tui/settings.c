#include "ui/tui/settings.h"

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/picker.h"

#define FLAG "true false"
#define THEMES "kiginight kigiday tokyonight rosepine oscura"
#define BLOCKS "pager.scrollback.blocks."

/* A row with a label appears in /settings. Numbers have a range; other values may have choices. */
static const struct setting {
    const char *name, *fallback, *choices, *label;
    int least, most;
} table[] = {
    { "ui.theme", "kiginight", NULL, "Theme" },
    { "ui.auto_dark_theme", "kiginight", NULL, "Theme for a dark terminal" },
    { "ui.auto_light_theme", "kigiday", NULL, "Theme for a light terminal" },
    { "ui.screen_mode", "fullscreen", "fullscreen minimal", "Screen mode at launch" },
    { "ui.compact_mode", "false", FLAG, "Compact layout" },
    { "ui.show_timestamps", "false", FLAG, "Timestamps" },
    { "ui.show_thinking_blocks", "true", FLAG, "Show reasoning" },
    { "ui.collapsed_edit_blocks", "false", FLAG, "Fold diffs" },
    { "ui.vim_mode", "false", FLAG, "Vim keys in the scrollback" },
    { "ui.simple_mode", "true", FLAG, "Readline keys in the prompt, not vim's" },
    { "ui.scroll_lines", "3", "1 2 3 5 10", "Rows for a notch of the wheel", 1, 10 },
    { "ui.scroll_speed", "50", "10 25 50 60 75 100", "Speed of the wheel", 1, 100 },
    { "ui.invert_scroll", "false", FLAG, "Reverse the wheel" },
    { "ui.notifications.condition", "unfocused", "unfocused always never", "Notify" },
    { "ui.notifications.method", "auto", "auto osc9 osc99 osc777 bel none", "Notify by" },
    { "ui.notifications.title.enabled", "true", FLAG, "Window title" },
    { "ui.notifications.progress_bar", "true", FLAG },
    { "ui.notifications.idle_threshold_secs", "3", .most = 31536000 },
    { "ui.notifications.events", "turn_complete approval_required" },
    { "ui.notifications.title.items", "action-required activity session-name kigi" },
    { "ui.group_tool_verbs", "false", FLAG },
    { "ui.scroll_mode", "auto", "auto wheel trackpad" },
    { "ui.default_selected_permission", "allow_once", "allow_once reject" },
    { "ui.max_thoughts_width", "120", .least = 20, .most = 2000 },
    { "hints.memory_modal_fullscreen", "false", FLAG },
    { "toolset.ask_user_question.timeout_enabled", "true", FLAG },
    { "toolset.ask_user_question.timeout_secs", "1800", .least = 1, .most = 2000000 },

    { "pager.terminal.alt_screen", "auto", "auto always never" },
    { "pager.disable_plugins", "false", FLAG },
    { "pager.terminal.minimal", "false", FLAG },
    { "pager.animation.fps", "30", .least = 1, .most = 60 },
    { "pager.prompt.show_prefix", "true", FLAG },
    { "pager.prompt.collapse_unfocused", "true", FLAG },
    { "pager.todo.badge_format", "default", "default colon comma" },
    { "pager.scrollback.layout.outer_vpad", "1", .most = 5 },
    { "pager.scrollback.layout.outer_hpad_left", "2", .least = 1, .most = 200 },
    { "pager.scrollback.layout.outer_hpad_right", "2", .least = 1, .most = 200 },
    { "pager.scrollback.scrollbar.enabled", "true", FLAG },
    { "pager.scrollback.scroll.follow_indicator", "center", "center none" },
    { "pager.scrollback.scroll.follow_by_overscroll", "true", FLAG },
    { "pager.scrollback.display.sticky_headers", "true", FLAG },
    { "pager.scrollback.display.tab_width", "4", .least = 1, .most = 16 },
    { "pager.scrollback.display.expandable_indicator", "true", FLAG },
    { "pager.scrollback.display.expandable_indicator_char", "›" },
    { BLOCKS "edit.expanded_by_default", "", FLAG },
    { BLOCKS "edit.hunk_separator", "…" },
    { BLOCKS "edit.dual_line_numbers", "false", FLAG },
    { BLOCKS "edit.line_summary", "true", FLAG },
    { BLOCKS "thinking.truncated_lines", "3", .most = 100 },
    { BLOCKS "tool.bullet", "diamond",
        "none dot small-circle circle small-triangle triangle diamond" },
    { BLOCKS "execute.first_lines", "2", .most = 1000 },
    { BLOCKS "execute.last_lines", "3", .most = 1000 },
    { BLOCKS "execute.header_style", "label", "label shell" },
    { BLOCKS "prompt.bg", "light", "none light dark" },
    { BLOCKS "prompt.show_prefix", "true", FLAG },
};

static char *values[NITEMS(table)];
static bool light_background;

static const struct setting *find(const char *name) {
    for (const struct setting *setting = table; setting < table + NITEMS(table); setting++)
        if (streq(setting->name, name))
            return setting;
    return NULL;
}

const char *setting_text(const char *name) {
    const struct setting *setting = find(name);
    return setting == NULL        ? ""
        : values[setting - table] ? values[setting - table]
                                  : setting->fallback;
}

bool setting_is(const char *name, const char *value) {
    return streq(setting_text(name), value);
}

bool setting_flag(const char *name) {
    return setting_is(name, "true");
}

int setting_number(const char *name) {
    return (int)strtol(setting_text(name), NULL, 10);
}

static bool is_automatic(const char *theme) {
    return strcasecmp(theme, "auto") == 0 || strcasecmp(theme, "system") == 0;
}

static void show_theme(const char *name) {
    if (is_automatic(name))
        name = setting_text(light_background ? "ui.auto_light_theme" : "ui.auto_dark_theme");
    tty_set_theme(theme_find(name) ? theme_find(name) : themes);
}

void settings_note_background(bool light) {
    light_background = light;
    show_theme(setting_text("ui.theme"));
}

void settings_ask_background(void) {
    if (is_automatic(setting_text("ui.theme")))
        tty_send("\033]11;?\033\\");
}

/* What the value should have been, or NULL if it will do. The caller frees it. */
static char *check(const struct setting *setting, const char *value) {
    AUTO_STRV struct strv choices = { 0 };
    char *end = NULL;
    long number = strtol(value, &end, 10);
    if (has_suffix(setting->name, "theme"))
        return theme_find(value) || is_automatic(value) ? NULL : xstrdup("one of auto " THEMES);
    if (setting->most)
        return *value && !*end && number >= setting->least && number <= setting->most
            ? NULL
            : xasprintf("a number from %d to %d", setting->least, setting->most);
    strv_split(&choices, setting->choices ? setting->choices : "", " ");
    return choices.len == 0 || strv_has(&choices, value) ? NULL
                                                         : xasprintf("one of %s", setting->choices);
}

void settings_load(const struct strv *pairs) {
    AUTO_BUF struct buf unused = { 0 }, events = { 0 }, items = { 0 };
    /* A trackpad sends many more events than a wheel. */
    if (streq(pairs_get(pairs, "ui.scroll_mode"), "trackpad"))
        xreplace(&values[find("ui.scroll_lines") - table], "1");
    PAIRS_EACH (name, value, pairs) {
        const struct setting *setting = find(name);
        bool in_pager = has_prefix(name, "pager.");
        const char *key = name + (in_pager ? strlen("pager.") : 0);
        AUTO_FREE char *wanted = setting ? check(setting, value) : NULL;
        struct buf *list = streq(name, "ui.notifications.events") ? &events
            : streq(name, "ui.notifications.title.items")         ? &items
                                                                  : NULL;
        if (list) {
            buf_printf(list, "%s ", value);
            value = list->data;
        }
        if (wanted)
            transcript_notice(NOTICE_WARNING, "%s: %s must be %s; \"%s\" is ignored",
                in_pager ? "pager.toml" : "config.toml", key, wanted, value);
        else if (setting)
            xreplace(&values[setting - table], value);
        else if (in_pager)
            buf_printf(&unused, "%s%s", unused.len ? ", " : "", key);
    }
    if (unused.len > 0)
        transcript_notice(NOTICE_WARNING,
            "pager.toml: kigi has no use for %.400s (see /docs configuration)", unused.data);
    row_tab_width = setting_number("pager.scrollback.display.tab_width");
    const char *colours = getenv("COLORFGBG");
    settings_note_background(colours && (has_suffix(colours, ";15") || has_suffix(colours, ";7")));
}

static void on_saved(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_WARNING,
            "the setting holds for this session, but config.toml could not be saved: %s",
            reply->data.data);
}

void setting_change(const char *name, const char *value) {
    link_request(WORDS("setting", name), bytes_of(value), on_saved, NULL);
    xreplace(&values[find(name) - table], value);
    show_theme(setting_text("ui.theme"));
    settings_ask_background();
    transcript_restyle();
}

static const char *spoken(const char *value) {
    return streq(value, "true") ? "on" : streq(value, "false") ? "off" : value;
}

void setting_toggle(const char *name) {
    setting_change(name, setting_flag(name) ? "false" : "true");
    app_toast("%s: %s", find(name)->label, spoken(setting_text(name)));
}

void settings_list_themes(struct strv *names) {
    for (const struct theme *theme = themes; theme->name; theme++)
        if (tty.depth == DEPTH_TRUE || !theme->needs_truecolor)
            strv_add(names, theme->name);
}

static void step_setting(const char *name) {
    AUTO_STRV struct strv choices = { 0 };
    if (name == NULL)
        return;
    if (find(name)->choices)
        strv_split(&choices, find(name)->choices, " ");
    else
        settings_list_themes(&choices);
    if (streq(name, "ui.theme"))
        strv_add(&choices, "auto");
    size_t next = (size_t)word_index(strv_items(&choices), setting_text(name)) + 1;
    setting_change(name, choices.item[next % choices.len]);
    settings_open(name);
}

void settings_open(const char *selected) {
    struct picker *picker = picker_open("Settings", step_setting);
    picker->view.hints = "Enter\tchange\tEsc\tclose";
    for (const struct setting *setting = table; setting->label; setting++)
        menu_add(&picker->menu, setting->label, spoken(setting_text(setting->name)), setting->name,
            NULL);
    menu_select(&picker->menu, selected);
}

static void on_theme_chosen(const char *name) {
    if (name)
        settings_choose_theme(name);
    show_theme(setting_text("ui.theme"));
}

void settings_choose_theme(const char *name) {
    AUTO_FREE char *wanted = check(find("ui.theme"), name);
    AUTO_STRV struct strv names = { 0 };
    if (app.minimal) {
        app_toast("Minimal mode uses the terminal's own colours");
    } else if (*name && wanted) {
        transcript_notice(NOTICE_ERROR, "the theme is %s", wanted);
    } else if (*name) {
        setting_change("ui.theme", theme_find(name) ? theme_find(name)->name : "auto");
        app_toast("Theme: %s", setting_text("ui.theme"));
    } else {
        struct picker *picker = picker_open("Theme", on_theme_chosen);
        const struct theme *current = theme_find(setting_text("ui.theme"));
        settings_list_themes(&names);
        STRV_EACH (theme, &names)
            menu_add(&picker->menu, theme, theme_find(theme)->description, NULL, NULL);
        menu_add(&picker->menu, "auto", "Follow the terminal's background", NULL, NULL);
        menu_select(&picker->menu, current ? current->name : "auto");
        picker->preview = show_theme;
    }
}
