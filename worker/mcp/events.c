#include "worker/mcp/events.h"

#include "lib/text.h"

static void take_field(struct events *events) {
    char *name = events->line.data;
    name += has_prefix(name, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    const char *value = strchrnul(name, ':');
    size_t len = (size_t)(value - name);
    value += *value == ':';
    value += *value == ' ';
    name[len] = '\0';
    if (streq(name, "data")) {
        buf_puts(&events->pending, value);
        buf_putc(&events->pending, '\n');
    } else if (streq(name, "event")) {
        xreplace(&events->next_name, value);
    } else if (streq(name, "id")) {
        xreplace(&events->next_id, value);
    } else if (streq(name, "retry") && *value && value[strspn(value, "0123456789")] == '\0') {
        events->retry_ms = strtoll(value, NULL, 10);
    }
}

/* Returns whether the event has data. */
static bool end_event(struct events *events) {
    if (events->next_id)
        xreplace(&events->last_id, events->next_id);
    xreplace(&events->name, events->next_name ? events->next_name : "message");
    xreplace(&events->next_name, NULL);
    buf_free(&events->data);
    events->data = events->pending;
    events->pending = (struct buf){ 0 };
    if (events->data.len > 0)
        buf_truncate(&events->data, events->data.len - 1);
    return events->data.len > 0;
}

bool events_next(struct events *events, struct bytes *input) {
    while (input->len > 0) {
        size_t len = 0;
        while (len < input->len && input->data[len] != '\n' && input->data[len] != '\r')
            len++;
        bool ends = len < input->len;
        bool completes_crlf = events->after_cr && len == 0 && *input->data == '\n';
        buf_add(&events->line, input->data, len);
        events->after_cr = ends && input->data[len] == '\r';
        input->data += len + ends;
        input->len -= len + ends;
        if (!ends || completes_crlf)
            continue;
        if (events->line.len == 0 && end_event(events))
            return true;
        if (events->line.len > 0)
            take_field(events);
        buf_truncate(&events->line, 0);
    }
    return false;
}

void events_rewind(struct events *events) {
    buf_free(&events->line);
    buf_free(&events->pending);
    xreplace(&events->next_id, NULL);
    xreplace(&events->next_name, NULL);
}

void events_free(struct events *events) {
    events_rewind(events);
    buf_free(&events->data);
    free(events->name);
    free(events->last_id);
    *events = (struct events){ 0 };
}
