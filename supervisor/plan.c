#include "supervisor/includes.h"

static access_done *answered;

bool plan_command(const struct strv *words, char **cause) {
    struct sandbox draft = { 0 };
    if (launch_flag("no-plan"))
        return fail(cause, "plan mode is turned off by --no-plan");
    boundary_draft(&draft);
    draft.planning = !streq(words->item[0], "off");
    return boundary_change(&draft, "plan", cause);
}

/* A choice is named for the state that it leads to. */
static void on_answer(void *call, const char *choice, const char *words) {
    AUTO_FREE char *cause = NULL;
    bool agreed =
        !streq(choice, "no") && plan_command(&(struct strv){ (char **)WORDS(choice), 1 }, &cause);
    AUTO_FREE char *text =
        xasprintf("The person %s. Plan mode is %s.%s%s", agreed ? "agreed" : "did not agree",
            boundary_sandbox()->planning ? "on" : "off", *words ? " They say:\n" : "", words);
    answered(call, agreed, cause ? cause : text);
}

void plan_ask(const char *plan, access_done *done, void *call) {
    AUTO_FREE char *path = journal_path("plan.md");
    const char *shown = plan ? plan : "Tools could change nothing until you approve a plan.";
    answered = done;
    if (!plan == boundary_sandbox()->planning)
        done(call, false, plan ? "Plan mode is not on." : "Plan mode is on already.");
    else if (plan && path && !file_replace(path, plan, strlen(plan)))
        done(call, false, "The plan cannot be saved.");
    else if (!ui_can_ask())
        done(call, false,
            plan ? "Saved. Nobody can approve it: give it as your answer."
                 : "Nobody is here to agree to plan mode. Go on without it.");
    else
        ui_ask(plan ? "plan" : "mode", plan ? "Go ahead with this plan?" : "Plan first?",
            (struct bytes){ shown, strlen(shown) }, WORDS(plan ? "off" : "on", "Yes"), on_answer,
            call);
}
