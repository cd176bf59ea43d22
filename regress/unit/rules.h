/* Permission rules as they are written, read by the parser's code in this process. */
#pragma once

#include "policy/permission.h"
#include "worker/parse/rule.h"
#include "worker/parse/shell/reader.h"

enum rule_status { RULE_ADDED, RULE_FOREIGN, RULE_MALFORMED };

/* Unless it was added, *cause says why, for the caller to free. */
static inline enum rule_status add_written_rule(struct permissions *permissions,
    enum verdict verdict, const char *text, const char *base, char **cause) {
    AUTO_STRV struct strv parts = { 0 };
    rule_read(text, verdict != VERDICT_ALLOW, &parts);
    xreplace(cause, permissions_add_rule(permissions, verdict, &parts, base));
    return !*cause ? RULE_ADDED : pairs_get(&parts, "foreign") ? RULE_FOREIGN : RULE_MALFORMED;
}

static inline void decision_free(struct decision *decision) {
    free(decision->reason);
    free(decision->grant);
}
