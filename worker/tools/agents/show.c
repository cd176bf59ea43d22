/* The list of agent types, for the model and for the person. */
#include "worker/tools/agents/catalog.h"

#define DESCRIPTION_LIMIT 300
#define ADVERTISED_LIMIT 8192

/* A persona with no description is known by how its instructions begin. */
static void add_description(const struct call *call, const struct strv *type, struct buf *out) {
    const char *persona = catalog_persona(call, type), *text = pairs_get(type, "description");
    if (text == NULL && persona)
        text = catalog_setting(call, "subagents.personas.%s.instructions", persona);
    size_t len = text ? strcspn(text, "\n") : 0;
    if (len > DESCRIPTION_LIMIT)
        for (len = DESCRIPTION_LIMIT; (text[len] & 0xc0) == 0x80;)
            len--;
    buf_printf(out, "%s%.*s\n", len ? ": " : "", (int)len, text ? text : "");
    if (persona)
        catalog_add_contract(call, persona, out);
}

void catalog_advertise(struct call *call) {
    struct catalog catalog = { 0 };
    AUTO_BUF struct buf list = { 0 }, text = { 0 };
    if (catalog_setting(call, "spawns"))
        catalog_load(call, &catalog);
    for (const struct strv *type = catalog.type; type < catalog.type + catalog.len; type++) {
        const char *name = pairs_text(type, "name");
        bool built_in = streq(pairs_get(type, "source"), "built in");
        if (catalog_obstacle(call, name)) {
            buf_printf(&text, built_in ? "The type %s is turned off.\n" : "%.0s", name);
        } else if (!built_in && list.len < ADVERTISED_LIMIT) {
            buf_printf(&list, "- %s", name);
            add_description(call, type, &list);
        }
    }
    if (list.len > 0)
        buf_printf(
            &text, "spawn_subagent also takes these values of subagent_type:\n%s", list.data);
    if (text.len > 0)
        chan_send(call->chan, JOB_FILE, TEXT("subagents"), BUF(&text));
    catalog_free(&catalog);
}

void catalog_show(struct call *call) {
    struct catalog catalog = { 0 };
    bool personas = catalog_setting(call, "personas");
    strv_add_all(&call->arguments, strv_items(&call->options));
    catalog_load(call, &catalog);
    for (const struct strv *type = catalog.type; type < catalog.type + catalog.len; type++) {
        const char *name = pairs_text(type, "name"), *path = pairs_get(type, "path"),
                   *model = catalog_setting(call, "subagents.models.%s", name);
        if (personas ? !streq(catalog_persona(call, type), name)
                     : streq(pairs_get(type, "source"), "persona"))
            continue;
        buf_printf(&call->text, "- **%s** (%s", name,
            personas   ? "persona"
                : path ? path
                       : pairs_text(type, "source"));
        if (model)
            buf_printf(&call->text, ", model %s", model);
        if (catalog_obstacle(call, name))
            buf_printf(&call->text, ", turned off by `%s`", catalog_obstacle(call, name));
        buf_putc(&call->text, ')');
        add_description(call, type, &call->text);
    }
    buf_puts(&call->text,
        personas ? "\nDefine one in `~/.kigi/personas/NAME.toml`, or under "
                   "`[subagents.personas.NAME]`.\n"
                 : "\nDefine one in `.kigi/agents/NAME.md` or `~/.kigi/agents/NAME.md`.\n");
    catalog_free(&catalog);
}
