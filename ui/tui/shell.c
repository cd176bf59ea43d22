#include "ui/tui/shell.h"

#include "ui/tui/app.h"
#include "ui/tui/attach.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"

/* The person is there to stop it. */
#define TIMEOUT_MS "86400000"

static struct strv untold; /* pairs of URI and output */
static int64_t running;
static bool cancelled;

static void on_progress(void *context, const struct reply *reply)
{
	struct entry *entry = context;
	if (reply->state != SERVICE_PART && !cancelled)
		buf_truncate(&entry->text, 0);
	if (reply->state == SERVICE_PART || !cancelled)
		transcript_add_output(entry, reply->data);
	xreplace(&entry->title, app_is_unconfined() ? "NOT confined" : "in the sandbox");
	if (reply->state == SERVICE_PART)
		return;
	AUTO_FREE char *uri = xasprintf(SHELL_SCHEME "%s", entry->subject);
	entry->state = reply->state == SERVICE_DONE ? STATE_DONE
	    : cancelled                             ? STATE_CANCELLED
						    : STATE_FAILED;
	entry_touch(entry);
	pairs_add(&untold, uri, cancelled ? NULL : buf_text(&entry->text));
	running = 0;
	complete_forget_files();
	turn_advance();
}

void shell_run(const char *command)
{
	if (running) {
		app_toast("One command at a time: Esc stops this one, and Up recalls yours");
		return;
	}
	struct entry *entry = transcript_add(ENTRY_COMMAND);
	entry->subject = xstrdup(command);
	entry->state = STATE_RUNNING;
	cancelled = false;
	running = link_request(
	    WORDS("job", "run_terminal_command", "command", command, "timeout", TIMEOUT_MS),
	    NO_BYTES, on_progress, entry);
	scrollback_follow();
}

bool shell_is_running(void)
{
	return running != 0;
}

bool shell_cancel(void)
{
	if (running)
		link_request(WORDS("cancel"), NO_BYTES, NULL, NULL);
	return cancelled = running != 0;
}

void shell_add_blocks(cJSON *blocks)
{
	PAIRS_EACH (uri, output, &untold)
		attach_add_resource(blocks, uri, output);
	strv_free(&untold);
}
