#include "worker/sessions/export.h"

#include <sys/param.h>

#include "lib/log.h"
#include "worker/sessions/request.h"
#include "worker/sessions/story.h"

#define PIECE_SIZE 65536

/* The fence is longer than any run of backticks in the text, so the text cannot end it. */
static void add_fenced(struct buf *out, const char *language, const char *text) {
    AUTO_BUF struct buf fence = { 0 };
    size_t longest = 2;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    while (fence.len <= longest)
        buf_putc(&fence, '`');
    buf_printf(out, "%s%s\n%s%s%s\n\n", fence.data, language, text,
        has_suffix(text, "\n") ? "" : "\n", fence.data);
}

static void add_prompt(struct buf *out, const cJSON *update) {
    const cJSON *block = json_get(update, "content"), *resource = json_get(block, "resource");
    const char *uri = json_string(resource ? resource : block, "uri");
    if (*story_text(update))
        buf_printf(out, "%s\n\n", story_text(update));
    else
        buf_printf(out, "Attached: %s\n\n", uri ? uri : "an image");
}

static void add_answer(struct buf *out, const cJSON *update) {
    buf_printf(out, "%s\n\n", story_text(update));
}

static void add_call(struct buf *out, const cJSON *update) {
    const cJSON *input = json_get(update, "rawInput");
    const char *command = json_string(input, "command");
    buf_printf(out, "### %s\n\n", command ? "Run" : json_text(update, "title"));
    if (command)
        add_fenced(out, "sh", command);
    for (const char *const *name = WORDS("old_string", "new_string", "content", "plan"); *name;
         name++)
        if (json_string(input, *name))
            add_fenced(out, *name, json_text(input, *name));
}

static void add_result(struct buf *out, const cJSON *update) {
    add_fenced(out, streq(json_string(update, "status"), "completed") ? "output" : "error",
        story_text(json_first(json_get(update, "content"))));
}

static void add_todos(struct buf *out, const cJSON *update) {
    JSON_EACH (entry, json_get(update, "entries"))
        buf_printf(out, "- [%c] %s\n", streq(json_string(entry, "status"), "completed") ? 'x' : ' ',
            json_text(entry, "content"));
    buf_putc(out, '\n');
}

static void add_note(struct buf *out, const cJSON *update) {
    const char *text = json_string(update, "text");
    buf_printf(out, "> %s\n\n", text ? text : "The conversation was compacted here.");
}

static const struct {
    const char *kind, *speaker;
    void (*add)(struct buf *out, const cJSON *update);
} renderers[] = {
    { "user_message_chunk", "You", add_prompt },
    { "agent_message_chunk", "kigi", add_answer },
    { "tool_call", "kigi", add_call },
    { "tool_call_update", "kigi", add_result },
    { "plan", "kigi", add_todos },
    { "_note", "kigi", add_note },
    { "_compaction", "kigi", add_note },
};

static void add_markdown(struct buf *out, const cJSON *update, const char **speaker) {
    for (size_t i = 0; i < NITEMS(renderers); i++) {
        if (!streq(json_string(update, "sessionUpdate"), renderers[i].kind))
            continue;
        if (!streq(*speaker, renderers[i].speaker))
            buf_printf(out, "## %s\n\n", *speaker = renderers[i].speaker);
        renderers[i].add(out, update);
    }
}

void export_session(const char *directory) {
    AUTO_STORY struct story story = { 0 };
    AUTO_BUF struct buf out = { 0 };
    AUTO_FREE char *title = story_title(directory);
    const char *speaker = NULL;
    if (!story_open(&story, directory))
        fatal("the journal in %s is unreadable, damaged or from a later kigi", directory);
    if (!request.json)
        buf_printf(&out, "# %s\n\n", title);
    for (const cJSON *update; (update = story_next(&story, NULL));) {
        if (request.json) {
            json_print(&out, update);
            buf_putc(&out, '\n');
        } else {
            add_markdown(&out, update, &speaker);
        }
        if (out.len >= PIECE_SIZE) {
            chan_send(request.supervisor, JOB_OUTPUT, BUF(&out));
            buf_truncate(&out, 0);
        }
    }
    chan_send(request.supervisor, JOB_OUTPUT, BUF(&out));
}
