/* From a type's name and a call's arguments to what the session is given, and what it is not. */
#include <fnmatch.h>
#include <sys/stat.h>

#include "lib/tool.h"
#include "worker/hooks/matcher.h"
#include "worker/tools/agents/catalog.h"
#include "worker/tools/path.h"
#include "worker/tools/worktree/worktree.h"

#define EFFORTS "@(none|minimal|low|medium|high|xhigh|max)"
/* Other agents' words for a size of model, which name none here. */
#define NO_MODEL "@(inherit|sonnet|opus|haiku)"

struct resolution {
    struct call *call;
    const struct strv *type;
    const char *name, *persona;
    bool is_subagent, may_write, may_run;
};

static void tell(const struct resolution *it, const char *name, const char *value) {
    if (value)
        chan_send(it->call->chan, JOB_FACT, TEXT(name), TEXT(value));
}

/* The role's value, else the definition's, else the persona's. */
static const char *choose(const struct resolution *it, const char *setting, const char *field) {
    const char *value = catalog_setting(it->call, "subagents.roles.%s.%s", it->name, setting);
    if (value == NULL && *pairs_text(it->type, field))
        value = pairs_get(it->type, field);
    if (value == NULL && it->persona)
        value = catalog_setting(it->call, "subagents.personas.%s.%s", it->persona, setting);
    return value;
}

/* An argument of the call. One that is resumed keeps what it had, unless told otherwise. */
static const char *spawned_with(const struct resolution *it, const char *name) {
    const char *value = catalog_setting(it->call, "spawn.%s", name);
    value = value ? value : catalog_setting(it->call, "had.%s", name);
    AUTO_FREE char *kept = xasprintf("had.%s", name);
    tell(it, kept, value);
    return value;
}

static void limit(struct resolution *it, const char *mode) {
    if (mode && word_index(WORDS("read-only", "read-write", "execute", "all"), mode) < 0)
        call_fail(it->call,
            "%s: the capability mode \"%s\" is not read-only, read-write, execute or all", it->name,
            mode);
    it->may_write &= !streq(mode, "read-only") && !streq(mode, "execute");
    it->may_run &= !streq(mode, "read-only") && !streq(mode, "read-write");
}

/* By its own name or Claude's. */
static bool is_listed(const struct resolution *it, const char *field, const char *tool) {
    AUTO_STRV struct strv names = { 0 };
    AUTO_FREE char *claude = matcher_claude_name(tool);
    PAIRS_EACH (name, value, it->type)
        strv_split(&names, streq(name, field) ? value : "", ", (");
    STRV_EACH (name, &names)
        if (streq(name, "*") || strcasecmp(name, tool) == 0 || strcasecmp(name, claude) == 0 ||
            streq(name, tool_find(tool)->alias) || (streq(name, "Glob") && streq(tool, "list_dir")))
            return true;
    return false;
}

static bool is_offered(const struct resolution *it, const struct tool *tool) {
    bool shell = tool->kind == TOOL_SHELL;
    const char *name = shell               ? "run_terminal_command"
        : streq(tool->name, "search_tool") ? "use_tool"
                                           : tool->name;
    return (it->may_write || tool->kind != TOOL_EDIT) && (it->may_run || !shell) &&
        (it->may_write || tool->kind != TOOL_PLAN) &&
        (!pairs_get(it->type, "tools") || is_listed(it, "tools", name)) &&
        !is_listed(it, "disallowed-tools", name) && !is_listed(it, "disallowed-tools", tool->name);
}

/* They are all called through use_tool, so only a rule can tell them apart. */
static void deny_servers(const struct resolution *it) {
    AUTO_STRV struct strv names = { 0 };
    PAIRS_EACH (field, value, it->type)
        strv_split(&names, streq(field, "disallowed-tools") ? value : "", ", ");
    STRV_EACH (name, &names)
        tell(it, "deny", has_prefix(name, "mcp__") ? name : NULL);
}

/* Whoever is given no tool to edit with cannot edit through the shell either. */
static void choose_tools(struct resolution *it) {
    AUTO_BUF struct buf withheld = { 0 };
    bool edits = false;
    PAIRS_EACH (name, value, it->type)
        if (streq(name, "capability-mode") ||
            (streq(name, "permission-mode") && streq(value, "plan")))
            limit(it, streq(value, "plan") ? "execute" : value);
    const char *asked = spawned_with(it, "capability_mode");
    limit(it,
        asked ? asked
              : catalog_setting(it->call, "subagents.roles.%s.default_capability_mode", it->name));
    for (const struct tool *tool = tools; tool->name; tool++)
        if (is_offered(it, tool))
            edits |= tool->kind == TOOL_EDIT;
        else
            buf_printf(&withheld, "%s,", tool->name);
    it->may_write = edits;
    tell(it, "withheld", withheld.data);
    tell(it, "read-only", edits ? NULL : "true");
}

static void choose_model(const struct resolution *it) {
    const char *model = catalog_setting(it->call, "subagents.models.%s", it->name),
               *effort = choose(it, "reasoning_effort", "effort"),
               *turns = pairs_get(it->type, "max-turns");
    model = model && it->is_subagent ? model : choose(it, "model", "model");
    effort = effort ? effort : pairs_get(it->type, "reasoning-effort");
    if (effort && fnmatch(EFFORTS, effort, FNM_EXTMATCH) != 0)
        call_fail(
            it->call, "%s: \"%s\" is not an effort, such as low, medium or high", it->name, effort);
    /* The person's own flags outrank --agent, and a resumed subagent keeps its model. */
    if (model && fnmatch(NO_MODEL, model, FNM_EXTMATCH) != 0 &&
        !catalog_setting(it->call, "%s", it->is_subagent ? "spawn.resume_from" : "model"))
        tell(it, "model", model);
    tell(it, "effort", it->is_subagent || !catalog_setting(it->call, "effort") ? effort : NULL);
    tell(it, "max-turns", it->is_subagent ? turns : NULL);
}

static void add_persona(const struct resolution *it, struct buf *role) {
    const char *text = catalog_instructions(it->call, it->persona),
               *file = catalog_setting(
                   it->call, "subagents.personas.%s.instructions_file", it->persona);
    if (text == NULL && file == NULL)
        call_fail(
            it->call, "the persona \"%s\" is not defined, or has no instructions", it->persona);
    buf_printf(role, "\n%s\n", text ? text : "");
    if (file)
        catalog_read_text(it->call, file, role);
    catalog_add_contract(it->call, it->persona, role);
}

static void compose_role(const struct resolution *it) {
    AUTO_BUF struct buf role = { 0 };
    const char *file = catalog_setting(it->call, "subagents.roles.%s.prompt_file", it->name);
    buf_printf(&role, "%s\n", pairs_text(it->type, "body"));
    if (file)
        catalog_read_text(it->call, file, &role);
    if (it->persona)
        add_persona(it, &role);
    tell(it, "role", role.data);
}

static void choose_directory(const struct resolution *it, const char *given) {
    const char *workspace = it->call->cell->workspace;
    AUTO_FREE char *path = path_resolve(given, workspace);
    struct stat info;
    if (path == NULL || stat(path, &info) < 0 || !S_ISDIR(info.st_mode))
        call_fail(it->call, "cwd: %s is not a directory", given);
    tell(it, "spawn.place", path);
}

static void choose_place(const struct resolution *it) {
    bool resumed = catalog_setting(it->call, "spawn.resume_from");
    const char *asked = catalog_setting(it->call, "spawn.isolation"),
               *directory = catalog_setting(it->call, resumed ? "spawn.place" : "spawn.cwd");
    const char *isolation =
        asked || directory ? asked : choose(it, "default_isolation", "isolation");
    AUTO_FREE char *fresh = xasprintf(WORKTREE_OF_SUBAGENT "%08x", arc4random());
    if (!resumed && directory && streq(isolation, "worktree"))
        call_fail(it->call, "give cwd or isolation: worktree, not both");
    if (directory)
        choose_directory(it, directory);
    /* One that can change nothing needs no copy. */
    if (it->may_write || resumed)
        tell(it, "worktree",
            resumed                            ? catalog_setting(it->call, "worktree")
                : streq(isolation, "worktree") ? fresh
                                               : NULL);
}

static _Noreturn void fail_unknown(
    struct call *call, const struct catalog *catalog, const char *name) {
    AUTO_STRV struct strv names = { 0 };
    for (size_t i = 0; i < catalog->len; i++)
        if (!catalog_obstacle(call, pairs_text(&catalog->type[i], "name")))
            strv_add(&names, pairs_text(&catalog->type[i], "name"));
    call_fail(
        call, "there is no agent type \"%s\"; there are: %.2000s", name, strv_join(&names, ", "));
}

static void check_spawn(const struct resolution *it) {
    const char *earlier = catalog_setting(it->call, "had.type"),
               *obstacle = catalog_obstacle(it->call, it->name);
    if (obstacle)
        call_fail(it->call, "the agent type %s is turned off by %s", it->name, obstacle);
    if (earlier && !streq(earlier, it->name))
        call_fail(
            it->call, "that subagent is of the type %s, and can only be resumed as one", earlier);
    tell(it, "had.type", it->name);
    tell(it, "qualified", pairs_get(it->type, "qualified"));
}

static const char *wanted_type(const struct call *call, bool is_subagent) {
    const char *name = catalog_setting(call, "%s", is_subagent ? "spawn.subagent_type" : "agent");
    name = name ? name : catalog_setting(call, "had.type");
    return name || !is_subagent ? name : "general-purpose";
}

void catalog_resolve(struct call *call) {
    struct catalog catalog = { 0 };
    AUTO_STRV struct strv from_file = { 0 };
    struct resolution it = { call, .is_subagent = catalog_setting(call, "subagent"),
        .may_write = true, .may_run = true };
    const char *name = wanted_type(call, it.is_subagent);
    catalog_load(call, &catalog);
    if (name == NULL)
        call_finish(call, 0);
    it.type = catalog_find(&catalog, name);
    if (!it.is_subagent && (strchr(name, '/') || (!it.type && has_suffix(name, ".md")))) {
        catalog_read_file(call, name, &from_file);
        it.type = &from_file;
    }
    if (it.type == NULL)
        fail_unknown(call, &catalog, name);
    it.name = pairs_text(it.type, "name");
    it.persona = catalog_persona(call, it.type);
    if (it.is_subagent)
        check_spawn(&it);
    choose_tools(&it);
    deny_servers(&it);
    choose_model(&it);
    compose_role(&it);
    if (it.is_subagent)
        choose_place(&it);
    catalog_free(&catalog);
}
