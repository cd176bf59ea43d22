#include "supervisor/includes.h"

void offer_make(void) {
    /* An editor can be asked nothing before its session exists, and a "no" would be remembered. */
    if (!ui_can_ask() || launch_pick("acp|subagent")->len || !boundary_now->enabled)
        return;
    /* The job learns the names of the variables that hold no key, and none of their values. */
    struct strv *names = temp_list();
    STRV_EACH (entry, environment_for_tools(false))
        pairs_add(names, "variable", temp_until(entry, "="));
    const struct strv *asked = store_recall(project_identity(), "offered");
    PAIRS_EACH (item, text, cell_query(boundary_cell(false), "offers", names)) {
        if (strv_has(asked, item))
            continue;
        bool yes = ui_confirm("offer", "Let tools have this, in this project?", text, "Yes");
        AUDIT("approval", "subject", item, "choice", yes ? "always" : "no");
        store_amend(project_identity(), NULL,
            PAIRS("directory", project_identity(), "offered", item, "allowed", yes ? item : NULL));
        if (yes)
            boundary_renew();
    }
}

void offer_apply(struct sandbox *sandbox) {
    pairs_add_each(&sandbox->settings, "allowed", store_recall(project_identity(), "allowed"));
    pairs_add(&sandbox->settings, "attended", IF_SET(ui_can_ask()));
    CONFIG_EACH (setting, FROM_REQUIREMENTS, "sandbox.*")
        pairs_set(&sandbox->settings, temp_text("required.%s", setting->name), setting->value);
    CONFIG_EACH (setting, FROM_PERSON, "@(sandbox.*|session.load_envrc)")
        pairs_set(&sandbox->settings, setting->name, setting->value);
}
