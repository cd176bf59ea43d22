#include "ui/tui/app.h"

#include <event2/event.h>

#define TOAST_MS 3000

struct app app;

struct alarm {
    void (*callback)(void);
};

static struct event *toast_timer;
static int64_t keys_pressed;

static void on_timer(evutil_socket_t unused, short what, void *alarm) {
    if (((struct alarm *)alarm)->callback)
        ((struct alarm *)alarm)->callback();
}

void app_after(struct event **timer, int ms, void (*callback)(void)) {
    if (*timer == NULL)
        *timer = evtimer_new(app.loop, on_timer, xcalloc(1, sizeof(struct alarm)));
    ((struct alarm *)event_get_callback_arg(*timer))->callback = callback;
    evtimer_add(*timer, (&(struct timeval){ ms / 1000, ms % 1000 * 1000L }));
}

static void clear_toast(void) {
    xreplace(&app.toast, NULL);
}

void app_toast(const char *format, ...) {
    va_list args;
    va_start(args, format);
    clear_toast();
    app.toast = xvasprintf(format, args);
    va_end(args);
    app_after(&toast_timer, TOAST_MS, clear_toast);
}

void app_count_key(void) {
    keys_pressed++;
    clear_toast();
    if (toast_timer)
        evtimer_del(toast_timer);
}

bool app_pressed_again(const char *what) {
    static const char *last;
    static int64_t last_key, last_time;
    bool again = streq(last, what) && last_key == keys_pressed - 1 &&
        monotonic_ms() - last_time < PRESS_AGAIN_MS;
    last = again ? NULL : what;
    last_key = keys_pressed;
    last_time = monotonic_ms();
    if (again)
        return true;
    app_toast("Press again to %s", what);
    app_after(&toast_timer, PRESS_AGAIN_MS, clear_toast);
    return false;
}

bool app_is_unconfined(void) {
    return app.status.len > 0 && !streq(pairs_get(&app.status, "enabled"), "true");
}

char *app_short_path(const char *path) {
    const char *workspace = pairs_text(&app.status, "cwd"), *home = getenv("HOME");
    if (*workspace && has_prefix(path, workspace) && path[strlen(workspace)] == '/')
        return xstrdup(path + strlen(workspace) + 1);
    if (home && strlen(home) > 1 && *path == '/' && path_within(path, home))
        return xasprintf("~%s", path + strlen(home));
    return xstrdup(path);
}

char *app_short_count(int64_t count) {
    if (count >= 999500)
        return xasprintf("%.3gM", (double)count / 1e6);
    return count >= 1000 ? xasprintf(count < 9950 ? "%.2gk" : "%.0fk", (double)count / 1e3)
                         : xasprintf("%d", (int)count);
}
