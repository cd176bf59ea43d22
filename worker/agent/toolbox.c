#include "worker/agent/toolbox.h"

#include "worker/agent/agent.h"
#include "worker/agent/emit.h"
#include "worker/agent/goal.h"
#include "worker/agent/mcp.h"
#include "worker/agent/memory.h"
#include "worker/agent/reminder.h"
#include "worker/agent/skill.h"
#include "worker/agent/subagent.h"
#include "worker/agent/task_tools.h"
#include "worker/agent/todo.h"
#include "worker/agent/web.h"

#define REQUIRED true
#define OPTIONAL false
#define ARGUMENT_LIMIT 64
#define PATH_HELP "Absolute, or relative to the working directory."

static const char *const type_names[] = { "string", "integer", "boolean", "array", "object" };

bool toolbox_is_attended(void) {
    return streq(pairs_get(&agent.setup, "interactive"), "true");
}

/* With a person there it is offered throughout, since a change of tools empties the cache. */
static bool may_be_planning(void) {
    return toolbox_is_attended() || reminder_is_planning();
}

static const struct tool_spec specs[] = {
    { "run_terminal_command", "execute", "Run", "command",
        "Run a bash command and get its output and exit status. Each call is a new shell in "
        "the working directory: cd and variables do not carry over. There is no terminal and "
        "no input, so pass flags that avoid prompts, pagers and editors. Long output keeps its "
        "head and tail, and names a file with the rest. To read, search or edit "
        "files, prefer the tools made for that.",
        { { "command", PARAMETER_STRING, REQUIRED, "The command line." },
            { "timeout", PARAMETER_INTEGER, OPTIONAL,
                "Milliseconds until it is killed. Raise it for long builds and test runs." },
            { "description", PARAMETER_STRING, OPTIONAL,
                "What it is for, in a few words, shown to the user." },
            { "background", PARAMETER_BOOLEAN, OPTIONAL,
                "For servers and long work: return a task_id at once, with no timeout." } } },
    TASK_TOOLS,
    SUBAGENT_TOOL,
    { "read_file", "read", "Read", "target_file",
        "Read a text file, with line numbers, or look at a PNG, JPEG, GIF or WebP image. A "
        "long file comes in parts: go on with offset. The line numbers are not part of the "
        "file.",
        { { "target_file", PARAMETER_STRING, REQUIRED, PATH_HELP },
            { "offset", PARAMETER_INTEGER, OPTIONAL, "The first line to read, from 1." },
            { "limit", PARAMETER_INTEGER, OPTIONAL, "How many lines to read." } } },
    { "search_replace", "edit", "Edit", "file_path",
        "Replace exact text in a file. Read the file first. old_string must match once, "
        "indentation included and line numbers left out; add neighbouring lines to make it "
        "unique. If the file has changed since you read it, the edit is refused: read it "
        "again.",
        { { "file_path", PARAMETER_STRING, REQUIRED, PATH_HELP },
            { "old_string", PARAMETER_STRING, REQUIRED, "The text as it is now." },
            { "new_string", PARAMETER_STRING, REQUIRED, "The text to put in its place." },
            { "replace_all", PARAMETER_BOOLEAN, OPTIONAL, "Replace every match." } } },
    { "write", "edit", "Write", "file_path",
        "Create a file, with any missing directories, or replace all of one that you have "
        "read. To change part of a file, use search_replace.",
        { { "file_path", PARAMETER_STRING, REQUIRED, PATH_HELP },
            { "content", PARAMETER_STRING, REQUIRED, "The whole file." } } },
    { "list_dir", "read", "List", "target_directory", "List what a directory holds.",
        { { "target_directory", PARAMETER_STRING, REQUIRED, PATH_HELP } } },
    { "grep", "search", "Search for", "pattern",
        "Search file contents with ripgrep, leaving out what git ignores. Use it to find "
        "definitions and uses before reading whole files.",
        { { "pattern", PARAMETER_STRING, REQUIRED,
              "A ripgrep regular expression. Escape literal ( [ { and dots." },
            { "path", PARAMETER_STRING, OPTIONAL,
                "A file or directory. By default, the working directory." },
            { "glob", PARAMETER_STRING, OPTIONAL, "Only files that match, such as *.{c,h}." },
            { "context", PARAMETER_INTEGER, OPTIONAL, "Lines to show around each match." },
            { "ignore_case", PARAMETER_BOOLEAN, OPTIONAL, "Match either letter case." },
            { "output_mode", PARAMETER_STRING, OPTIONAL, "By default, content.",
                WORDS("content", "files_with_matches", "count") } } },
    { "lsp", "search", "Ask the language server about", "file_path",
        "Ask a file's language server about the code.",
        { { "operation", PARAMETER_STRING, REQUIRED, "The first four need line and symbol.",
              WORDS("definition", "references", "implementation", "hover", "symbols",
                  "workspace_symbols", "diagnostics") },
            { "file_path", PARAMETER_STRING, REQUIRED, PATH_HELP },
            { "line", PARAMETER_INTEGER, OPTIONAL, "From 1." },
            { "symbol", PARAMETER_STRING, OPTIONAL,
                "A name on that line, or one to look for." } } },
    WEB_TOOLS,
    { "todo_write", "think", "Update the to-do list", "",
        "Keep a to-do list, which the user sees, for work of three or more steps. Each call "
        "replaces the whole list. Keep one item in_progress, and mark an item completed as "
        "soon as it is really done.",
        { { "todos", PARAMETER_ARRAY, REQUIRED, "Every item, in order.", .items = TODO_SCHEMA } },
        todo_write },
    { "skill", "read", "Use the skill", "name", SKILL_HELP,
        { { "name", PARAMETER_STRING, REQUIRED, "Its name." },
            { "arguments", PARAMETER_STRING, OPTIONAL, "What to apply it to." } },
        skill_tool, skill_tool_is_of_use },
    { "request_access", "other", "Ask for access:", "reason",
        "Ask the user to open one path or one network host that the sandbox blocks and the "
        "task needs, or to run one command outside it. Give one of path, host or command, as "
        "narrow as will do. If a path or host is granted, try again; if refused, do not ask "
        "again.",
        { { "path", PARAMETER_STRING, OPTIONAL, "An absolute path to a file or directory." },
            { "write", PARAMETER_BOOLEAN, OPTIONAL, "With path: ask to write as well as read." },
            { "host", PARAMETER_STRING, OPTIONAL, "A host name, or host:port." },
            { "command", PARAMETER_STRING, OPTIONAL,
                "Only for what no sandbox can run, such as docker or sudo." },
            { "timeout", PARAMETER_INTEGER, OPTIONAL, "With command: milliseconds." },
            { "reason", PARAMETER_STRING, REQUIRED, "Why the task needs it, for the user." } } },
    { "ask_user_question", "other", "Ask:", "question",
        "Ask the user one question and wait for the answer. Use it for a choice that is theirs "
        "to make and that you cannot settle from the request or the code. They pick an option "
        "or answer in their own words, so do not add an option for that.",
        { { "question", PARAMETER_STRING, REQUIRED, "The question, complete in itself." },
            { "options", PARAMETER_ARRAY, OPTIONAL,
                "Two to five answers of one line each, the one that you recommend first.",
                .items = "{\"type\":\"string\"}" } } },
    { "enter_plan_mode", "switch_mode", "Ask to plan first", "",
        "Ask the user to switch to plan mode, in which you only read and then propose a plan. "
        "Use it when a large task has several reasonable designs and the wrong one would "
        "waste much work; not when the way is clear.",
        .is_of_use = toolbox_is_attended },
    { "exit_plan_mode", "switch_mode", "Propose a plan", "",
        "In plan mode: save your plan and put it to the user. If they agree, plan mode ends "
        "and you carry the plan out, with their comments. If not, revise it and call again.",
        { { "plan", PARAMETER_STRING, REQUIRED, "The whole plan, in Markdown." } },
        .is_of_use = may_be_planning },
    MEMORY_SPECS,
    MCP_TOOLS,
    { "update_goal", "think", "Mark the goal", "status",
        "End your work on the user's goal: it is met and you have checked that, or only the "
        "user can get you further.",
        { { "status", PARAMETER_STRING, REQUIRED, "How it ends.", WORDS("complete", "blocked") },
            { "reason", PARAMETER_STRING, REQUIRED, "The evidence, or what is in the way." } },
        goal_update, goal_is_active },
    { 0 },
};

bool toolbox_is_allowed(const char *tool) {
    PAIRS_EACH (name, value, &agent.setup)
        if (streq(name, "tool") && streq(value, tool))
            return true;
    return false;
}

const struct tool_spec *toolbox_next(const struct tool_spec *previous) {
    for (const struct tool_spec *spec = previous ? previous + 1 : specs; spec->name; spec++)
        if (toolbox_is_allowed(spec->name) && (!spec->is_of_use || spec->is_of_use()))
            return spec;
    return NULL;
}

const struct tool_spec *toolbox_find(const char *name) {
    const struct tool_spec *spec = toolbox_next(NULL);
    while (spec && !streq(spec->name, name))
        spec = toolbox_next(spec);
    return spec;
}

static void emit_parameter(struct buf *out, const struct parameter *parameter) {
    emit(out, ",%s:{'type':%s,'description':%s", parameter->name, type_names[parameter->type],
        parameter->description);
    if (parameter->choices) {
        emit(out, ",'enum':[");
        for (const char *const *choice = parameter->choices; *choice; choice++)
            emit(out, ",%s", *choice);
        emit(out, "]");
    }
    if (parameter->type == PARAMETER_OBJECT)
        emit(out, ",'additionalProperties':true");
    if (parameter->items)
        buf_printf(out, ",\"items\":%s", parameter->items);
    emit(out, "}");
}

void toolbox_schema(struct buf *out, const struct tool_spec *spec) {
    emit(out, "{'type':'object','properties':{");
    for (const struct parameter *parameter = spec->parameter; parameter->name; parameter++)
        emit_parameter(out, parameter);
    emit(out, "},'required':[");
    for (const struct parameter *parameter = spec->parameter; parameter->name; parameter++)
        if (parameter->required)
            emit(out, ",%s", parameter->name);
    emit(out, "]}");
}

static bool has_type(const cJSON *arguments, const struct parameter *parameter) {
    const cJSON *value = json_get(arguments, parameter->name);
    switch (parameter->type) {
    case PARAMETER_STRING:
        return cJSON_IsString(value);
    case PARAMETER_INTEGER:
        return cJSON_IsNumber(value) &&
            (double)json_int(arguments, parameter->name, 0) == value->valuedouble;
    case PARAMETER_BOOLEAN:
        return cJSON_IsBool(value);
    case PARAMETER_OBJECT: /* or its text, as some models write it */
        return cJSON_IsObject(value) || cJSON_IsString(value);
    default:
        return cJSON_IsArray(value);
    }
}

static bool check_string(const struct parameter *parameter, const char *text, char **cause) {
    if (strstr(text, JSON_NUL))
        return fail(cause, "\"%s\" holds a NUL character", parameter->name);
    if (parameter->choices == NULL || word_index(parameter->choices, text) >= 0)
        return true;
    AUTO_STRV struct strv choices = { 0 };
    strv_add_all(&choices, parameter->choices);
    AUTO_FREE char *listed = strv_join(&choices, ", ");
    return fail(cause, "\"%s\" must be one of: %s", parameter->name, listed);
}

/* An array of strings travels as its lines. */
static bool add_lines(const cJSON *arguments, const char *name, struct strv *pairs, char **cause) {
    AUTO_STRV struct strv items = { 0 };
    json_strings(arguments, name, &items);
    AUTO_FREE char *lines = strv_join(&items, "\n");
    pairs_add(pairs, name, lines);
    return (int)items.len == cJSON_GetArraySize(json_get(arguments, name)) ||
        fail(cause, "\"%s\" must hold only strings", name);
}

static bool check_parameter(
    const struct parameter *parameter, const cJSON *arguments, struct strv *pairs, char **cause) {
    const char *name = parameter->name;
    const cJSON *value = json_get(arguments, name);
    if (value == NULL || cJSON_IsNull(value))
        return !parameter->required || fail(cause, "\"%s\" is required", name);
    if (!has_type(arguments, parameter))
        return fail(cause, "\"%s\" must be a JSON %s", name, type_names[parameter->type]);
    if (cJSON_IsString(value) && !check_string(parameter, value->valuestring, cause))
        return false;
    if (parameter->items && has_suffix(parameter->items, "\"string\"}"))
        return add_lines(arguments, name, pairs, cause);
    AUTO_BUF struct buf printed = { 0 };
    if (cJSON_IsObject(value))
        json_print(&printed, value);
    if (cJSON_IsNumber(value))
        pairs_add_num(pairs, name, json_int(arguments, name, 0));
    else if (cJSON_IsBool(value))
        pairs_add(pairs, name, cJSON_IsTrue(value) ? "true" : "false");
    else
        pairs_add(pairs, name, printed.len ? printed.data : cJSON_GetStringValue(value));
    return true;
}

static bool takes(const struct tool_spec *spec, const char *name) {
    for (const struct parameter *parameter = spec->parameter; parameter->name; parameter++)
        if (streq(parameter->name, name))
            return true;
    return false;
}

bool toolbox_check(const struct tool_spec *spec, const cJSON *arguments, struct strv *pairs,
    struct strv *ignored, char **cause) {
    if (cJSON_GetArraySize(arguments) > ARGUMENT_LIMIT)
        return fail(cause, "there are more than %d of them", ARGUMENT_LIMIT);
    JSON_EACH (member, arguments) {
        if (json_get(arguments, member->string) != member)
            return fail(cause, "\"%s\" is given twice", member->string);
        if (!takes(spec, member->string))
            strv_add(ignored, member->string);
    }
    for (const struct parameter *parameter = spec->parameter; parameter->name; parameter++)
        if (!check_parameter(parameter, arguments, pairs, cause))
            return false;
    return true;
}
