/* Whether the model may have a call: rules, remembered grants, built-in approvals, the mode. */
#pragma once

#include "lib/shell.h"
#include "lib/tool.h"

/* Ends a grant that was given with the sandbox off. No other counts while it is off. */
#define GRANT_UNCONFINED " unconfined"

enum verdict { VERDICT_ALLOW, VERDICT_ASK, VERDICT_DENY };
enum permission_mode { MODE_DEFAULT, MODE_ACCEPT_EDITS, MODE_DONT_ASK, MODE_AUTO, MODE_BYPASS };

/* Both end with NULL. */
extern const char *const verdict_names[], *const mode_names[];

struct rule;

/* Set workspace and home before adding rules. */
struct permissions {
    const char *workspace, *home;
    enum permission_mode mode;
    bool bypass_locked; /* a rule that allows every command would do as much, so is refused */
    bool (*split)(const char *text, struct shell_script *script); /* false if it could not */
    struct rule *rules;
    size_t rule_count;
    struct strv grants; /* remembered rules, each one a decision's grant */
};

struct request {
    enum action action;
    const char *subject; /* the command, resolved path, URL, server__tool or type of agent */
    const char *named;   /* a path as the model gave it, made absolute; deny and ask see both */
    bool confined;
    bool outward;      /* it acts at a service, where no sandbox bounds it */
    bool against_plan; /* and may change something there, in plan mode */
};

/* The caller frees its two texts. */
struct decision {
    enum verdict verdict;
    bool inspect_only; /* allowed by the safe list alone: run it where it can change nothing */
    char *reason;      /* the rule or mode that decided */
    char *grant;       /* with ask: the narrow rule to offer for remembering, or NULL */
    bool by_default;   /* with ask: nothing singled the call out, so a wider mode would allow it */
};

/* Adds the rule of a PARSE_RULE, with relative paths anchored at base; or returns its fault. */
const char *permissions_add_rule(struct permissions *permissions, enum verdict verdict,
    const struct strv *parts, const char *base);
/* Appends the absolute globs of the rules with this verdict that bind a path action. */
void permissions_globs(const struct permissions *permissions, enum verdict verdict,
    enum action action, struct strv *globs);
void permissions_free(struct permissions *permissions);

struct decision permissions_decide(
    const struct permissions *permissions, const struct request *request);
