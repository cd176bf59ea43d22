/* The list of agent types, for the model and for the person. */
#include "worker/tools/agents/catalog.h"

#define DESCRIPTION_LIMIT 300
#define ADVERTISED_LIMIT 8192

/* A persona with no description is known by how its instructions begin. */
static void add_description(const struct call *call, const struct strv *type, struct buf *out) {
    const char *persona = catalog_persona(call, type), *text = pairs_get(type, "description");
    if (text == NULL && persona)
        text = catalog_instructions(call, persona);
    size_t len = text ? strcspn(text, "\n") : 0;
    if (len > DESCRIPTION_LIMIT)
        for (len = DESCRIPTION_LIMIT; (text[len] & 0xc0) == 0x80;)
            len--;
    buf_printf(out, "%.*s\n", (int)len, text ? text : "");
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
        if (streq(pairs_get(type, "source"), "bundled"))
            continue;
        if (catalog_obstacle(call, name)) {
            buf_printf(&text, built_in ? "The type %s is turned off.\n" : "%.0s", name);
        } else if (!built_in && list.len < ADVERTISED_LIMIT) {
            buf_printf(&list, "- %s: ", name);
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

static void send_row(
    struct call *call, const char *section, const struct strv *type, struct strv *row) {
    AUTO_BUF struct buf summary = { 0 };
    add_description(call, type, &summary);
    strv_add_all(row, WORDS("name", pairs_text(type, "name"), "summary", buf_text(&summary)));
    chan_send(call->chan, JOB_ROW, TEXT(section), LIST(row));
}

static void send_type(struct call *call, const struct strv *type) {
    AUTO_STRV struct strv row = { 0 };
    const char *name = pairs_text(type, "name"), *obstacle = catalog_obstacle(call, name);
    pairs_add(&row, "state", obstacle ? "disabled" : "enabled");
    pairs_add(&row, "from", pairs_text(type, pairs_get(type, "path") ? "path" : "source"));
    pairs_add(&row, "turned off by", obstacle);
    pairs_add(&row, "model", catalog_setting(call, "subagents.models.%s", name));
    pairs_add(&row, "persona", catalog_persona(call, type));
    PAIRS_EACH (field, value, type)
        if (word_index(WORDS("tools", "capability-mode", "isolation"), field) >= 0)
            pairs_add(&row, field, value);
    pairs_add(&row, "instructions", pairs_get(type, "body"));
    send_row(call, "agents", type, &row);
}

/* The interface writes only the person's config.toml, and asks for one line. */
static void send_persona(struct call *call, struct strv *persona) {
    AUTO_STRV struct strv row = { 0 };
    AUTO_FREE char *own = xasprintf("%s/config.toml", call->cell->kigi_home);
    const char *name = pairs_text(persona, "name"), *file = catalog_persona_file(call, name),
               *text = catalog_instructions(call, name);
    strv_add_all(&row, WORDS("state", "enabled", "from", file ? file : "bundled"));
    pairs_add(&row, "instructions", text);
    pairs_add(&row, "editable", streq(file, own) && text && !strchr(text, '\n') ? "" : NULL);
    pairs_add(persona, "persona", name);
    send_row(call, "personas", persona, &row);
}

void catalog_show(struct call *call) {
    struct catalog types = { 0 }, personas = { 0 };
    strv_add_all(&call->arguments, strv_items(&call->options));
    catalog_load(call, &types);
    catalog_list_personas(call, &personas);
    for (size_t i = 0; i < types.len; i++)
        if (word_index(WORDS("persona", "bundled"), pairs_text(&types.type[i], "source")) < 0)
            send_type(call, &types.type[i]);
    for (size_t i = 0; i < personas.len; i++)
        send_persona(call, &personas.type[i]);
    catalog_free(&types);
    catalog_free(&personas);
}
