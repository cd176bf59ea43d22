/*
 * What lies around the interface: the clipboard, notifications, the title, and the shell behind it.
 */
#pragma once

#include "ui/tui/link.h"

void desktop_copy(const char *text);
/* event is as in [ui.notifications] events. */
void desktop_notify(const char *event, const char *text);
const char *desktop_notification_method(void);
void desktop_note_focus(bool focused);
/* Brings the window's title and the tab's progress up to date. */
void desktop_update(void);
/* Leaves them as they were found. */
void desktop_clear(void);
/* Gives up the terminal until desktop_take_back(). Returns false if it is too early for that. */
bool desktop_lend(void);
void desktop_take_back(void);
bool desktop_suspend(void);
