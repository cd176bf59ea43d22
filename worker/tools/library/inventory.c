#include "worker/tools/library/inventory.h"

#include <fnmatch.h>

#include "worker/tools/library/compose.h"
#include "worker/tools/library/definition.h"

#define VARIABLE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* The patterns are as lenient as the parser is about a key's spelling. */
static const struct {
    const char *key, *verb;
} reaches[] = {
    { "*url", "connects to" },
    { "allowed*hosts", "connects to" },
    { "read*only", "reads" },
    { "read*write", "writes" },
    { "@(pass*env|allowed*env*vars)", "gets your variable" },
};

static void add_line(struct strv *pairs, const char *name, const char *text) {
    AUTO_BUF struct buf line = { 0 };
    for (; *text; text++)
        buf_add(&line, *text == '\n' ? "\\n" : text, *text == '\n' ? 2 : 1);
    PAIRS_EACH (other, value, pairs)
        if (streq(other, name) && streq(value, buf_text(&line)))
            return;
    pairs_add(pairs, name, buf_text(&line));
}

static void add_reach(struct strv *pairs, const char *verb, const char *what, size_t len) {
    AUTO_FREE char *line = xasprintf("%s %.*s", verb, (int)len, what);
    add_line(pairs, "reaches", line);
}

static void find_reaches(struct strv *pairs, const cJSON *json, const char *key, bool expands) {
    key = json->string ? json->string : key;
    JSON_EACH (child, json)
        if (!cJSON_IsString(child) || !streq(key, "env") || expands)
            find_reaches(pairs, child, key, expands);
    const char *text = cJSON_GetStringValue(json);
    for (size_t i = 0; text && i < NITEMS(reaches); i++)
        if (fnmatch(reaches[i].key, key, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            add_reach(pairs, reaches[i].verb, text, strlen(text));
    while (expands && text && (text = strstr(text, "${"))) {
        text += has_prefix(text, "${env:") ? strlen("${env:") : 2;
        if (!has_prefix(text, "CLAUDE_PLUGIN_") && !has_prefix(text, "KIGI_PLUGIN_"))
            add_reach(pairs, "gets your variable", text, strspn(text, VARIABLE_LETTERS));
    }
}

/* Every field is shown, so nothing can hide under a name that only the parser knows. */
static void add_program(
    struct strv *pairs, const char *kind, const char *name, const cJSON *entry) {
    AUTO_BUF struct buf line = { 0 };
    const cJSON *command = json_get(entry, "command");
    buf_printf(&line, "%s %s:", kind, name);
    if (cJSON_IsString(command))
        buf_printf(&line, " %s", command->valuestring);
    JSON_EACH (field, cJSON_IsObject(entry) ? entry : NULL) {
        if ((field == command && cJSON_IsString(field)) ||
            (streq(field->string, "type") && streq(field->valuestring, "command")))
            continue;
        buf_printf(&line, " %s=", field->string);
        json_print(&line, field);
    }
    add_line(pairs, "runs", line.data);
    find_reaches(pairs, entry, "", !streq(kind, "hook"));
}

static void add_name(struct call *call, const struct strv *fields, void *names) {
    strv_add(names, pairs_text(fields, "name"));
}

size_t inventory_list(
    struct call *call, const struct plugin *plugin, const cJSON *gathered, struct strv *pairs) {
    size_t faults = 0;
    for (enum definition_kind kind = DEFINE_SKILLS; kind <= DEFINE_AGENTS; kind++) {
        AUTO_STRV struct strv names = { 0 };
        faults += definition_find_in(call, plugin, kind, add_name, &names);
        AUTO_FREE char *joined = strv_join(&names, ", ");
        pairs_add(pairs, kind == DEFINE_SKILLS ? "skills" : "agents", *joined ? joined : NULL);
    }
    JSON_EACH (event, json_get(gathered, "hooks"))
        JSON_EACH (handler, event)
            add_program(pairs, "hook", event->string, handler);
    JSON_EACH (server, json_get(gathered, "mcpServers"))
        add_program(pairs, "MCP server", server->string, server);
    JSON_EACH (server, json_get(gathered, "lspServers"))
        add_program(pairs, "language server", server->string, server);
    return faults;
}

static bool has_pair(const struct strv *pairs, const char *wanted, const char *text) {
    PAIRS_EACH (name, value, pairs)
        if (streq(name, wanted) && streq(value, text))
            return true;
    return false;
}

void inventory_print(struct buf *out, const struct strv *pairs, const struct strv *earlier) {
    static const char *const sections[][3] = { { "skills", "Skills and commands" },
        { "agents", "Agents" }, { "runs", "It runs", "nothing" },
        { "reaches", "Beyond the sandbox, it", "reaches nothing" } };
    for (size_t i = 0; i < NITEMS(sections); i++) {
        AUTO_BUF struct buf lines = { 0 };
        const char *section = sections[i][0];
        PAIRS_EACH (name, value, earlier ? earlier : pairs)
            if (streq(name, section) && !has_pair(pairs, name, value))
                buf_printf(&lines, "- %s\n", value);
        PAIRS_EACH (name, value, pairs)
            if (streq(name, section))
                buf_printf(&lines, "%c %s\n",
                    earlier && !has_pair(earlier, name, value) ? '+' : ' ', value);
        if (lines.len > 0)
            buf_printf(out, "%s:\n%s", sections[i][1], lines.data);
        else if (sections[i][2])
            buf_printf(out, "%s %s.\n", sections[i][1], sections[i][2]);
    }
}

void inventory_row(
    struct call *call, const struct plugin *plugin, bool in_detail, struct strv *row) {
    strv_add_all(row,
        WORDS("name", plugin->name, "version", json_text(plugin->manifest, "version"), "scope",
            plugin->scope, "state", plugin->state, "description",
            json_text(plugin->manifest, "description")));
    if (!in_detail)
        return;
    AUTO_FREE char *cause = NULL;
    AUTO_JSON cJSON *gathered = compose_gather(call, plugin, &cause);
    pairs_add(row, "path", plugin->root);
    pairs_add(row, "source", json_string(plugin->record, "source"));
    pairs_add(row, "commit", json_string(plugin->record, "commit"));
    pairs_add(row, "fault", plugin->fault ? plugin->fault : cause);
    inventory_list(call, plugin, gathered, row);
}

void inventory_report(struct call *call, bool in_detail) {
    struct plugin *plugins = plugin_find_all(call, PLUGINS_ALL);
    chan_send(call->chan, JOB_ROW, TEXT("plugins"), LIST(&(struct strv){ 0 }));
    for (const struct plugin *plugin = plugins; plugin; plugin = plugin->next) {
        AUTO_STRV struct strv row = { 0 };
        inventory_row(call, plugin, in_detail, &row);
        chan_send(call->chan, JOB_ROW, TEXT("plugins"), LIST(&row));
    }
    plugin_free_all(plugins);
}
