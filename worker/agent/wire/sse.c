#include "worker/agent/wire/sse.h"

#include "lib/text.h"

/* The value if line is that field, or NULL. */
static const char *field_value(const char *line, const char *name) {
    if (!has_prefix(line, name))
        return NULL;
    line += strlen(name);
    if (*line == ':')
        return line + (line[1] == ' ' ? 2 : 1);
    return *line ? NULL : line;
}

static void end_event(struct sse *sse, sse_handler *handle, void *context) {
    if (sse->data.len > 1) {
        buf_truncate(&sse->data, sse->data.len - 1);
        handle(context, buf_text(&sse->name), &sse->data);
    }
    buf_truncate(&sse->data, 0);
    buf_truncate(&sse->name, 0);
}

static void end_line(struct sse *sse, sse_handler *handle, void *context) {
    if (!sse->started && has_prefix(buf_text(&sse->line), TEXT_BOM))
        buf_consume(&sse->line, strlen(TEXT_BOM));
    sse->started = true;
    const char *line = buf_text(&sse->line), *name = field_value(line, "event");
    /* Some builds of llama-server report a failure in a field of their own. */
    const char *error = field_value(line, "error");
    const char *data = error ? error : field_value(line, "data");
    if (name || error) {
        buf_truncate(&sse->name, 0);
        buf_puts(&sse->name, name ? name : "error");
    }
    if (data) {
        buf_add(&sse->data, data, sse->line.len - (size_t)(data - line));
        buf_putc(&sse->data, '\n');
    }
    if (sse->line.len == 0 || error)
        end_event(sse, handle, context);
    buf_truncate(&sse->line, 0);
}

bool sse_feed(struct sse *sse, struct bytes input, sse_handler *handle, void *context) {
    for (size_t at = 0; at < input.len; at++) {
        size_t start = at;
        while (at < input.len && input.data[at] != '\n' && input.data[at] != '\r')
            at++;
        buf_add(&sse->line, input.data + start, at - start);
        if (sse->line.len + sse->data.len > SSE_EVENT_LIMIT)
            return false;
        sse->after_cr &= at == start;
        if (at == input.len)
            break;
        if (input.data[at] == '\r' || !sse->after_cr)
            end_line(sse, handle, context);
        sse->after_cr = input.data[at] == '\r';
    }
    return true;
}

void sse_free(struct sse *sse) {
    buf_free(&sse->line);
    buf_free(&sse->name);
    buf_free(&sse->data);
}
