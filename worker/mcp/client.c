#include "worker/mcp/client.h"

#include "lib/log.h"

struct client client;

void client_after(struct event **timer, int64_t ms, event_callback_fn callback, void *context) {
    if (*timer == NULL && (*timer = evtimer_new(client.loop, callback, context)) == NULL)
        fatal("cannot set a timer");
    evtimer_add(*timer, (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
}

void client_drop_timer(struct event **timer) {
    if (*timer)
        event_free(*timer);
    *timer = NULL;
}

char *client_excerpt(const char *text, size_t limit) {
    text += strspn(text, " \t\r\n");
    size_t len = strcspn(text, "\r\n");
    bool cut = len > limit;
    if (cut)
        for (len = limit; len > 0 && (text[len] & 0xc0) == 0x80;)
            len--;
    return xasprintf("%.*s%s", (int)len, text, cut ? "…" : "");
}
