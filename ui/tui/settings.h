/* The interface's settings, from [ui] of config.toml and from pager.toml. */
#pragma once

#include "lib/strv.h"

/* Takes the pairs of SUP_SETTINGS, and warns of those that it cannot use. */
void settings_load(const struct strv *pairs);
const char *setting_text(const char *name) __attribute__((returns_nonnull));
bool setting_is(const char *name, const char *value);
bool setting_flag(const char *name);
int setting_number(const char *name);
/* Applies a value and saves it in config.toml. */
void setting_change(const char *name, const char *value);
void setting_toggle(const char *name);

/* The terminal has said whether its background is light. */
void settings_note_background(bool light);
/* Asks the terminal that, if the theme depends on it. */
void settings_ask_background(void);
/* Appends the names of the themes that this terminal can show. */
void settings_list_themes(struct strv *names);
/* /settings and /theme */
void settings_open(const char *selected);
void settings_choose_theme(const char *name);
