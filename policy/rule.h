/* One permission rule: what it matches. */
#pragma once

#include "policy/permission.h"

struct rule {
    enum verdict verdict;
    unsigned actions; /* a bit for each enum action */
    char *text;
    char *argument;       /* what stood in the parentheses; NULL matches every call */
    char *pattern, *also; /* for fnmatch() or, with a path, for glob.h; also may be NULL */
    char *needle; /* if set, every match contains it: most rules are dismissed by this alone */
};

/* subject is one command of lib/shell.h, a path, a URL or a tool's name. */
bool rule_matches(const struct rule *rule, enum action action, const char *subject);
/* The host of a URL in lower case, or "" if two programs might disagree about it. */
char *rule_url_host(const char *url);
