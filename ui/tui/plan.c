#include "ui/tui/plan.h"

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/viewer.h"

static enum { UNWANTED, WANTED, ASKED } next;

const char *plan_label(void) {
    return pairs_get(&app.status, "planning") ? "plan" : next != UNWANTED ? "plan next" : NULL;
}

bool plan_holds_prompt(void) {
    if (next == WANTED) {
        next = ASKED;
        link_command(WORDS("plan", "on"));
    }
    return next == ASKED;
}

void plan_on_answer(bool succeeded) {
    if (next != ASKED)
        return;
    next = UNWANTED;
    /* A task that cannot have plan mode must not run without it. */
    for (char *text; !succeeded && (text = turn_take_last_queued()); free(text))
        prompt_restore(text);
    turn_advance();
}

void plan_command(const char *argument) {
    bool off = strcasecmp(argument, "off") == 0;
    bool is_task = *argument && !off && strcasecmp(argument, "on") != 0;
    if (next != ASKED)
        next = is_task ? WANTED : UNWANTED;
    if (is_task)
        turn_submit(argument);
    else if (!off || pairs_get(&app.status, "planning"))
        link_command(WORDS("plan", off ? "off" : "on"));
}

static void on_plan_read(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_DONE)
        viewer_open_markdown("Plan", reply->data.data);
    else
        app_toast("This session has no plan yet; /plan asks for one");
}

void plan_show(const char *unused) {
    link_request(WORDS("file", "read", "plan"), NO_BYTES, on_plan_read, NULL);
}

/* Plan mode waits for the next prompt, so that passing through it stops no server. */
bool plan_cycle_mode(void) {
    int mode = word_index(WORDS("default", "acceptEdits"), pairs_text(&app.status, "mode"));
    bool leaving = plan_label() != NULL;
    if (mode == 0 && !leaving && !pairs_get(&app.flags, "no-plan")) {
        next = WANTED;
        return true;
    }
    if (leaving)
        plan_command("off");
    if (!leaving || mode == 0)
        link_command(WORDS("mode", WORDS("default", "acceptEdits", "auto")[mode + 1]));
    return true;
}
