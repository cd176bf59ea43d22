#include "supervisor/includes.h"

void offer_make(void) {
    AUTO_STRV struct strv known = { 0 }, names = { 0 }, offers = { 0 }, asked = { 0 };
    AUTO_FREE char *cause = NULL;
    /* An editor can be asked nothing before its session exists, and a "no" would be remembered. */
    if (!ui_can_ask() || launch_flag("acp") || !boundary_sandbox()->enabled)
        return;
    /* The job learns the names of the variables that hold no key, and none of their values. */
    environment_for_tools(false, &known);
    for (size_t i = 0; i < known.len; i++)
        pairs_add(&names, "variable", strsep(&(char *){ known.item[i] }, "="));
    store_recall(project_identity(), "offered", &asked);
    struct cell *cell = boundary_cell(false, &cause);
    if (cell == NULL || !cell_query(cell, "offers", &names, &offers, NULL, &cause))
        return;
    PAIRS_EACH (item, text, &offers) {
        if (strv_has(&asked, item))
            continue;
        bool yes = ui_confirm("offer", "Let tools have this, in this project?", text, "Yes");
        AUDIT("approval", "subject", item, "choice", yes ? "always" : "no");
        store_amend(project_identity(), NULL,
            WORDS("directory", project_identity(), "offered", item, yes ? "allowed" : NULL, item));
        if (yes)
            boundary_renew();
    }
}

void offer_apply(struct sandbox *sandbox) {
    AUTO_STRV struct strv allowed = { 0 };
    store_recall(project_identity(), "allowed", &allowed);
    STRV_EACH (item, &allowed)
        pairs_add(&sandbox->settings, "allowed", item);
    pairs_add(&sandbox->settings, "attended", ui_can_ask() ? "true" : NULL);
    CONFIG_EACH (setting, FROM_PERSON | FROM_REQUIREMENTS, NULL) {
        AUTO_FREE char *name =
            xasprintf("%s%s", setting->origin & FROM_PERSON ? "" : "required.", setting->name);
        if (has_prefix(setting->name, "sandbox.") || streq(name, "session.load_envrc"))
            pairs_set(&sandbox->settings, name, setting->value);
    }
}
