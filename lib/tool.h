/* The tools that need the supervisor's decision. The agent describes them; the worker runs them. */
#pragma once

enum tool_kind {
    TOOL_SHELL,
    TOOL_READ,
    TOOL_SEARCH,
    TOOL_EDIT,
    TOOL_WEB_FETCH,
    TOOL_WEB_SEARCH,
    TOOL_ACCESS,
    TOOL_ASK,
    TOOL_PLAN,
    TOOL_MEMORY,
    TOOL_SUBAGENT,
    TOOL_MCP,
    TOOL_IN_AGENT
};

/* What a permission rule is about. */
#define ACTION_BIT(action) (1U << ACTION_##action)
#define PATH_ACTIONS (ACTION_BIT(READ) | ACTION_BIT(GREP) | ACTION_BIT(EDIT))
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

struct tool {
    const char *name;
    const char *alias; /* also accepted by --tools and --disallowed-tools */
    enum tool_kind kind;
    const char *subject;   /* the argument that holds its command or path */
    const char *arguments; /* every argument that it takes, separated by spaces */
};

/* Ends with a NULL name. */
extern const struct tool tools[];

const struct tool *tool_find(const char *name);
