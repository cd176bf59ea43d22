/* Whether the model may have a call: rules, remembered grants, built-in approvals, the mode. */
#pragma once

#include "lib/shell.h"

/* Ends a grant that was given with the sandbox off. No other counts while it is off. */
#define GRANT_UNCONFINED " unconfined"

enum verdict { VERDICT_ALLOW, VERDICT_ASK, VERDICT_DENY };
enum permission_mode { MODE_DEFAULT, MODE_ACCEPT_EDITS, MODE_DONT_ASK, MODE_AUTO, MODE_BYPASS };
enum action {
    ACTION_BASH,
    ACTION_READ,
    ACTION_GREP,
    ACTION_EDIT,
    ACTION_WEB_FETCH,
    ACTION_WEB_SEARCH,
    ACTION_MCP,
    ACTION_SUBAGENT
};

/* Both end with NULL. */
extern const char *const verdict_names[], *const mode_names[];

struct rule;

/* Set workspace, home and split before adding rules. */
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

struct decision {
    enum verdict verdict;
    bool inspect_only; /* allowed by the safe list alone: run it where it can change nothing */
    char *reason;      /* the rule or mode that decided */
    char *grant;       /* with ask: the narrow rule to offer for remembering, or NULL */
    bool by_default;   /* with ask: nothing singled the call out, so a wider mode would allow it */
};

enum rule_status { RULE_ADDED, RULE_FOREIGN, RULE_MALFORMED };

/*
 * Adds a rule such as "Bash(git *)", with relative paths anchored at base. RULE_FOREIGN names a
 * tool that only another agent has. Unless it was added, *cause says why, for the caller to free.
 */
enum rule_status permissions_add_rule(struct permissions *permissions, enum verdict verdict,
    const char *text, const char *base, char **cause);
/* Appends the absolute globs of the rules with this verdict that bind a path action. */
void permissions_globs(const struct permissions *permissions, enum verdict verdict,
    enum action action, struct strv *globs);
void permissions_free(struct permissions *permissions);

struct decision permissions_decide(
    const struct permissions *permissions, const struct request *request);
void decision_free(struct decision *decision);
