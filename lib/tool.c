#include "lib/includes.h"

const struct tool tools[] = {
    { "run_terminal_command", "run_terminal_cmd", TOOL_SHELL, "command",
        "command timeout description background" },
    { "monitor", NULL, TOOL_SHELL, "command", "command description persistent" },
    { "read_file", NULL, TOOL_READ, "target_file", "target_file offset limit" },
    { "search_replace", NULL, TOOL_EDIT, "file_path",
        "file_path old_string new_string replace_all" },
    { "write", NULL, TOOL_EDIT, "file_path", "file_path content" },
    { "list_dir", NULL, TOOL_READ, "target_directory", "target_directory" },
    { "grep", NULL, TOOL_SEARCH, "path", "pattern path glob context ignore_case output_mode" },
    { "lsp", NULL, TOOL_READ, "file_path", "operation file_path line symbol" },
    { "web_fetch", NULL, TOOL_WEB_FETCH, "url", "url offset" },
    { "web_search", NULL, TOOL_WEB_SEARCH, "query", "query" },
    { "todo_write", NULL, TOOL_IN_AGENT, "todos", "todos" },
    { "skill", NULL, TOOL_IN_AGENT, "name", "name arguments" },
    { "request_access", NULL, TOOL_ACCESS, "reason", "path write host command timeout reason" },
    { "ask_user_question", NULL, TOOL_ASK, "question", "question options" },
    { "enter_plan_mode", NULL, TOOL_PLAN, "", "" },
    { "exit_plan_mode", NULL, TOOL_PLAN, "plan", "plan" },
    { "get_command_or_subagent_output", NULL, TOOL_IN_AGENT, "", "" },
    { "wait_commands_or_subagents", NULL, TOOL_IN_AGENT, "", "" },
    { "kill_command_or_subagent", NULL, TOOL_IN_AGENT, "", "" },
    { "scheduler_create", NULL, TOOL_IN_AGENT, "", "" },
    { "scheduler_list", NULL, TOOL_IN_AGENT, "", "" },
    { "scheduler_delete", NULL, TOOL_IN_AGENT, "", "" },
    { "memory_search", NULL, TOOL_MEMORY, "query", "query max_results" },
    { "memory_get", NULL, TOOL_MEMORY, "path", "path offset limit" },
    { "memory_write", NULL, TOOL_MEMORY, "path", "path text heading old_text" },
    { "spawn_subagent", "Agent", TOOL_SUBAGENT, "description",
        "prompt description subagent_type background capability_mode isolation resume_from cwd" },
    { "search_tool", NULL, TOOL_IN_AGENT, "", "" },
    { "use_tool", NULL, TOOL_MCP, "tool_name", "tool_name tool_input" },
    { "mcp_prompt", NULL, TOOL_MCP, "tool_name", "tool_name tool_input" },
    { "update_goal", NULL, TOOL_IN_AGENT, "status", "status reason" },
    { 0 },
};

const struct tool *tool_find(const char *name) {
    for (const struct tool *tool = tools; tool->name; tool++)
        if (streq(tool->name, name))
            return tool;
    return NULL;
}
