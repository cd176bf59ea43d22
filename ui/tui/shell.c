#include "ui/tui/shell.h"

#include "ui/tui/app.h"
#include "ui/tui/attach.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/session.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"

/* The person is there to stop it. */
#define TIMEOUT_MS "86400000"
#define CANCELLED_TAIL 8192

static int64_t running;
static bool cancelled;

/* The agent journals it at once, and the model reads it with its next request. */
static void record(const struct entry *entry) {
    AUTO_FREE char *uri = xasprintf(SHELL_SCHEME "%s", entry->subject);
    AUTO_JSON cJSON *blocks = cJSON_CreateArray();
    AUTO_BUF struct buf text = { 0 };
    size_t skipped =
        cancelled && entry->text.len > CANCELLED_TAIL ? entry->text.len - CANCELLED_TAIL : 0;
    AUTO_FREE char *output = xasprintf("%s%s%s", skipped ? "[…]" : "",
        buf_text(&entry->text) + skipped, cancelled ? "\n[Cancelled]" : "");
    attach_add_resource(blocks, uri, output);
    json_print(&text, blocks);
    link_request(WORDS("agent", "shell"), bytes_in(&text), NULL, NULL);
    session_note_command(entry->subject);
}

static void on_progress(void *context, const struct reply *reply) {
    struct entry *entry = context;
    if (reply->state != SERVICE_PART && !cancelled)
        buf_truncate(&entry->text, 0);
    if (reply->state == SERVICE_PART || !cancelled)
        transcript_add_output(entry, reply->data);
    xreplace(&entry->title, app_is_unconfined() ? "NOT confined" : "in the sandbox");
    if (reply->state == SERVICE_PART)
        return;
    entry->state = reply->state == SERVICE_DONE ? STATE_DONE
        : cancelled                             ? STATE_CANCELLED
                                                : STATE_FAILED;
    entry_touch(entry);
    record(entry);
    running = 0;
    complete_forget_files();
    turn_advance();
}

void shell_run(const char *command) {
    if (running) {
        app_toast("One command at a time: Esc stops this one, and Up recalls yours");
        return;
    }
    struct entry *entry = transcript_add(ENTRY_COMMAND);
    entry->subject = xstrdup(command);
    entry->state = STATE_RUNNING;
    cancelled = false;
    running = link_request(
        WORDS("job", "run_terminal_command", "command", command, "timeout", TIMEOUT_MS), NO_BYTES,
        on_progress, entry);
    scrollback_follow();
}

bool shell_is_running(void) {
    return running != 0;
}

bool shell_cancel(void) {
    if (running)
        link_request(WORDS("cancel"), NO_BYTES, NULL, NULL);
    return cancelled = running != 0;
}
