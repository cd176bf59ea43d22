#include "worker/cell/original.h"

#include "policy/glob.h"
#include "worker/cell/plan.h"

static void extend_to_copy(struct strv *globs, const char *original) {
    AUTO_FREE char *from = glob_literal(original), *to = glob_literal(plan.repository);
    for (size_t i = globs->len; i-- > 0;)
        if (path_within(globs->item[i], from))
            strv_adopt(globs, xasprintf("%s%s", to, globs->item[i] + strlen(from)));
}

void original_put(void) {
    PAIRS_EACH (name, original, &plan.sandbox.settings) {
        if (!streq(name, "original") || plan.repository == NULL)
            continue;
        strv_add_once(&plan.projects, original);
        extend_to_copy(&plan.deny, original);
        extend_to_copy(&plan.protect, original);
    }
}
