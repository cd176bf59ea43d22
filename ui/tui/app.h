/* What every part of the interface shares. */
#pragma once

#include "lib/strv.h"
#include "ui/tui/text/sheet.h"

#define PRESS_AGAIN_MS 1000

struct event;

struct app {
    struct event_base *loop;
    struct strv flags;  /* of SUP_UI_SETUP */
    struct strv status; /* of SUP_STATUS, and of nothing else. Empty until the session is ready. */
    bool setting_up;    /* there is no model, and so no session */
    bool minimal;
    bool in_scrollback; /* else the prompt has the keys */
    bool lent;          /* another program has the terminal */
    bool urgent;        /* the next frame may not wait for its turn */
    char *toast;
};

extern struct app app;

/* Calls back once after ms, in place of what *timer was set for. A frame follows. */
void app_after(struct event **timer, int ms, void (*callback)(void));
/* A few words in place of the hints, for a moment. */
void app_toast(const char *format, ...) PRINTF(1, 2);
/* Whether this is the second time in a row that the person asks for it; else says how. */
bool app_pressed_again(const char *what);
/* To be called for each key, before it is acted on. */
void app_count_key(void);
bool app_is_unconfined(void);
/* A path as short as the workspace and the home directory allow. The caller frees it. */
char *app_short_path(const char *path);
/* A count as in 950, 12k or 1.2M. The caller frees it. */
char *app_short_count(int64_t count);
