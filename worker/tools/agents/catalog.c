#include "worker/tools/agents/catalog.h"

#include <ctype.h>

#include "lib/json.h"
#include "lib/text.h"
#include "worker/tools/library/definition.h"
#include "worker/tools/library/front.h"
#include "worker/tools/lines.h"
#include "worker/tools/path.h"
#include "worker/tools/project.h"

#define FILE_LIMIT (256U << 10)
#define ROLES "subagents.roles."
#define PERSONAS "subagents.personas."

static const struct {
    const char *name, *description, *capability, *body;
} built_in[] = {
    { "general-purpose", "Any task, with every tool", "all", "" },
    { "explore", "Finds things out, and changes nothing", "execute",
        "Your part is research. Search broadly, read what bears on the question, and report what "
        "you found with path:line references. Say what you looked for and did not find." },
    { "plan", "Works out how to make a change, and changes nothing", "execute",
        "Your part is planning. Read the code that matters, choose one approach, and report the "
        "steps, the files to change, what can be reused, the risks, and how to verify the "
        "result." },
};

static const struct {
    const char *name, *instructions;
} bundled[] = {
    { "concise",
        "Report in as few words as will do: findings first, and nothing about how you got there." },
    { "researcher",
        "Back each claim with a path:line or a command's output, and keep what you checked apart "
        "from what you infer." },
};

const char *catalog_setting(const struct call *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *wanted = xvasprintf(format, args);
    va_end(args);
    const char *last = NULL;
    PAIRS_EACH (name, value, &call->arguments)
        last = streq(name, wanted) ? value : last;
    return is_empty(last) ? NULL : last;
}

const struct strv *catalog_find(const struct catalog *catalog, const char *name) {
    for (const struct strv *type = catalog->type; type < catalog->type + catalog->len; type++)
        if (strcasecmp(pairs_text(type, "name"), name) == 0 ||
            strcasecmp(pairs_text(type, "qualified"), name) == 0)
            return type;
    return NULL;
}

static struct strv *add(struct catalog *catalog, const char *name, const char *source) {
    catalog->type = xreallocarray(catalog->type, catalog->len + 1, sizeof(*catalog->type));
    struct strv *type = &catalog->type[catalog->len++];
    *type = (struct strv){ 0 };
    strv_add_all(type, WORDS("name", name, "source", source));
    return type;
}

static struct strv *find_or_add(struct catalog *catalog, const char *name, const char *source) {
    struct strv *type = (struct strv *)catalog_find(catalog, name);
    return type ? type : add(catalog, name, source);
}

static void add_member(struct strv *type, const cJSON *member) {
    AUTO_BUF struct buf key = { 0 };
    for (const char *at = streq(member->string, "prompt") ? "body" : member->string; *at; at++)
        buf_printf(&key, "%s%c", isupper((unsigned char)*at) ? "-" : "",
            *at == '_' ? '-' : tolower((unsigned char)*at));
    if (cJSON_IsNumber(member))
        pairs_add_num(type, buf_text(&key), member->valueint);
    pairs_add(type, buf_text(&key), cJSON_IsArray(member) ? "" : cJSON_GetStringValue(member));
    JSON_EACH (item, member)
        pairs_add(type, buf_text(&key), cJSON_GetStringValue(item));
}

static void add_inline(struct call *call, struct catalog *catalog, const char *text) {
    AUTO_JSON cJSON *all = json_parse(text, strlen(text), NULL);
    bool sound = cJSON_IsObject(all);
    JSON_EACH (definition, sound ? all : NULL) {
        struct strv *type = add(catalog, definition->string, "--agents");
        sound = sound && cJSON_IsObject(definition) && *definition->string;
        JSON_EACH (member, sound ? definition : NULL)
            add_member(type, member);
    }
    if (!sound)
        call_fail(call,
            "--agents takes JSON such as {\"reviewer\": {\"description\": \"...\", \"prompt\": "
            "\"...\"}}");
}

/* Nobody has trusted a project's Markdown, so it does not choose where requests go. */
static void add_found(struct call *call, const struct strv *fields, void *catalog) {
    if (!streq(pairs_get(fields, "state"), "enabled"))
        return;
    struct strv *type = add(catalog, pairs_text(fields, "name"), pairs_text(fields, "source"));
    PAIRS_EACH (name, value, fields)
        if (!streq(name, "model") || !streq(pairs_get(fields, "source"), "project"))
            pairs_add(type, name, value);
}

/* A role or persona that shares its name with no definition is a type of its own. */
static void add_configured(
    const struct call *call, struct catalog *catalog, const char *prefix, const char *source) {
    PAIRS_EACH (setting, value, &call->arguments) {
        const char *start = has_prefix(setting, prefix) ? setting + strlen(prefix) : "";
        const char *dot = strrchr(start, '.');
        if (dot == NULL || !catalog_setting(call, "%s", setting))
            continue;
        AUTO_FREE char *name = xstrndup(start, (size_t)(dot - start));
        struct strv *type = find_or_add(catalog, name, source);
        if (streq(dot, ".description"))
            pairs_add(type, "description", catalog_setting(call, "%s", setting));
    }
}

void catalog_load(struct call *call, struct catalog *catalog) {
    if (catalog_setting(call, "agents"))
        add_inline(call, catalog, catalog_setting(call, "agents"));
    definition_find_all(call, DEFINE_AGENTS, add_found, catalog);
    for (size_t i = 0; i < NITEMS(built_in); i++) {
        struct strv *type = find_or_add(catalog, built_in[i].name, "built in");
        const char *source = pairs_text(type, "source");
        /* A project may reword explore, but whoever asks for it relies on its limit. */
        if (streq(source, "built in") || streq(source, "project"))
            strv_add_all(type,
                WORDS("description", built_in[i].description, "capability-mode",
                    built_in[i].capability, "body", built_in[i].body));
    }
    add_configured(call, catalog, ROLES, "role");
    add_configured(call, catalog, PERSONAS, "persona");
    for (size_t i = 0; i < NITEMS(bundled); i++)
        if (!catalog_find(catalog, bundled[i].name))
            pairs_add(add(catalog, bundled[i].name, "bundled"), "persona", bundled[i].name);
}

void catalog_list_personas(const struct call *call, struct catalog *personas) {
    add_configured(call, personas, PERSONAS, "persona");
    for (size_t i = 0; i < NITEMS(bundled); i++)
        find_or_add(personas, bundled[i].name, "bundled");
}

void catalog_free(struct catalog *catalog) {
    while (catalog->len > 0)
        strv_free(&catalog->type[--catalog->len]);
    free(catalog->type);
}

void catalog_read_text(struct call *call, const char *path, struct buf *out) {
    bool from_home = has_prefix(path, "~/");
    AUTO_FREE char *whole = from_home ? path_clean(path + 2, call->cell->home)
                                      : path_clean(path, call->cell->workspace);
    AUTO_BUF struct buf raw = { 0 }, valid = { 0 };
    const char *fault = project_read(call, whole, FILE_LIMIT, &raw);
    if (fault)
        call_fail(call, "cannot read %s: %s", whole,
            *fault ? fault : "it is absent, or hidden by the sandbox");
    const char *start =
        buf_text(&raw) + (has_prefix(buf_text(&raw), TEXT_BOM) ? strlen(TEXT_BOM) : 0);
    if (strlen(buf_text(&raw)) != raw.len)
        call_fail(call, "%s is not UTF-8 text; save it as UTF-8", whole);
    text_add_valid(&valid, start, strlen(start));
    lines_add_lf(out, buf_text(&valid), valid.len);
}

void catalog_read_file(struct call *call, const char *path, struct strv *type) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv front = { 0 };
    const char *body = NULL;
    char *cause = NULL;
    catalog_read_text(call, path, &text);
    if (!front_parse(buf_text(&text), &front, &body, &cause))
        call_fail(call, "%s: %s", path, cause);
    pairs_add(type, "body", body);
    strv_add_all(type, strv_items(&front));
}

static bool is_disallowed(const char *list, const char *name) {
    for (const char *at = list; (at = strstr(at, "Agent(")); at++) {
        AUTO_FREE char *inside =
            xstrndup(at + strlen("Agent("), strcspn(at + strlen("Agent("), ")"));
        AUTO_STRV struct strv names = { 0 };
        strv_split(&names, inside, ", ");
        STRV_EACH (each, &names)
            if (strcasecmp(each, name) == 0)
                return true;
    }
    return false;
}

const char *catalog_obstacle(const struct call *call, const char *name) {
    PAIRS_EACH (flag, list, &call->arguments)
        if (streq(flag, "disallowed-tools") && is_disallowed(list, name))
            return "--disallowed-tools";
    return streq(catalog_setting(call, "subagents.toggle.%s", name), "false") ? "[subagents.toggle]"
                                                                              : NULL;
}

const char *catalog_persona_file(const struct call *call, const char *persona) {
    AUTO_FREE char *own = xasprintf(PERSONAS "%s.", persona);
    const char *file = NULL, *found = NULL;
    PAIRS_EACH (name, value, &call->arguments) {
        file = streq(name, "file") ? value : file;
        found = has_prefix(name, own) && catalog_setting(call, "%s", name) ? file : found;
    }
    return found;
}

const char *catalog_instructions(const struct call *call, const char *persona) {
    for (size_t i = 0; i < NITEMS(bundled); i++)
        if (streq(bundled[i].name, persona) && !catalog_persona_file(call, persona))
            return bundled[i].instructions;
    return catalog_setting(call, PERSONAS "%s.instructions", persona);
}

const char *catalog_persona(const struct call *call, const struct strv *type) {
    const char *name = pairs_text(type, "name"),
               *chosen = catalog_setting(call, ROLES "%s.persona", name);
    if (chosen || pairs_get(type, "persona"))
        return chosen ? chosen : pairs_get(type, "persona");
    return catalog_persona_file(call, name) ? name : NULL;
}

void catalog_add_contract(const struct call *call, const char *persona, struct buf *out) {
    AUTO_FREE char *inputs = xasprintf(PERSONAS "%s.inputs", persona),
                   *outputs = xasprintf(PERSONAS "%s.outputs", persona);
    PAIRS_EACH (setting, value, &call->arguments)
        if (streq(setting, inputs) || streq(setting, outputs))
            buf_printf(out, "  - %s %s\n", streq(setting, inputs) ? "Takes" : "Gives", value);
}
