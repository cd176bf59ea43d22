#include "ui/tui/plan.h"

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/viewer.h"

bool plan_is_chosen(void)
{
	return word_index(WORDS("on", "next"), pairs_text(&app.status, "plan")) >= 0;
}

void plan_command(const char *argument)
{
	bool is_task = word_index(WORDS("", "on", "off"), argument) < 0;
	/* With "next", a task that cannot have plan mode fails instead of running without it. */
	link_command(WORDS("plan", is_task ? "next" : *argument ? argument : "on"));
	if (is_task && !pairs_get(&app.flags, "no-plan"))
		turn_submit(argument);
}

static void on_plan_read(void *context, const struct reply *reply)
{
	if (reply->state == SERVICE_DONE)
		viewer_open_markdown("Plan", reply->data.data);
	else
		app_toast("This session has no plan yet; /plan asks for one");
}

void plan_show(const char *unused)
{
	link_request(WORDS("file", "read", "plan"), NO_BYTES, on_plan_read, NULL);
}

/* Plan mode waits for the next prompt, so that passing through it stops no server. */
bool plan_cycle_mode(void)
{
	int mode = word_index(WORDS("default", "acceptEdits"), pairs_text(&app.status, "mode"));
	bool leaving = plan_is_chosen();
	if (mode == 0 && !leaving && !pairs_get(&app.flags, "no-plan")) {
		link_command(WORDS("plan", "next"));
		return true;
	}
	if (leaving)
		link_command(WORDS("plan", "off"));
	if (!leaving || mode == 0)
		link_command(WORDS("mode", WORDS("default", "acceptEdits", "auto")[mode + 1]));
	return true;
}
