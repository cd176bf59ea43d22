/* The prompt of a headless run, from its flags and standard input. */
#include "ui/headless/prompt.h"

#include "lib/json.h"
#include "ui/headless/input.h"

static const struct block_kind {
    const char *type;
    const char *within; /* the member that holds the strings, or NULL for the block itself */
    const char *strings[3];
} block_kinds[] = {
    { "text", NULL, { "text" } },
    { "image", NULL, { "data", "mimeType" } },
    { "resource", "resource", { "uri", "text" } },
    { "resource_link", NULL, { "uri" } },
};

static bool is_blank(const char *text) {
    return text[strspn(text, " \t\r\n")] == '\0';
}

static void add_text(cJSON *blocks, const char *text) {
    if (is_blank(text))
        return;
    cJSON *block = cJSON_CreateObject();
    cJSON_AddStringToObject(block, "type", "text");
    cJSON_AddStringToObject(block, "text", text);
    cJSON_AddItemToArray(blocks, block);
}

static bool check_block(const cJSON *block, size_t position, char **cause) {
    for (const struct block_kind *kind = block_kinds; kind < block_kinds + NITEMS(block_kinds);
         kind++) {
        if (!streq(kind->type, json_string(block, "type")))
            continue;
        const cJSON *holder = kind->within ? json_get(block, kind->within) : block;
        for (const char *const *name = kind->strings; *name; name++)
            if (json_string(holder, *name) == NULL)
                return fail(cause, "--prompt-json: block %zu (%s) needs the string \"%s\"",
                    position, kind->type, *name);
        return true;
    }
    return fail(cause,
        "--prompt-json: block %zu needs a \"type\" of text, image, resource or resource_link",
        position);
}

static bool add_block(cJSON *blocks, const cJSON *block, size_t position, char **cause) {
    if (!check_block(block, position, cause))
        return false;
    if (streq(json_string(block, "type"), "text"))
        add_text(blocks, json_text(block, "text"));
    else
        cJSON_AddItemToArray(blocks, cJSON_Duplicate(block, true));
    return true;
}

static bool add_json(cJSON *blocks, const char *text, char **cause) {
    size_t fault = 0;
    AUTO_JSON cJSON *given = json_parse(text, strlen(text), &fault);
    if (given == NULL)
        return fail(cause,
            "--prompt-json: not JSON at byte %zu; it takes content blocks, such as "
            "[{\"type\":\"text\",\"text\":\"hello\"}]",
            fault + 1);
    if (!cJSON_IsArray(given))
        return add_block(blocks, given, 1, cause);
    size_t position = 0;
    JSON_EACH (block, given)
        if (!add_block(blocks, block, ++position, cause))
            return false;
    return true;
}

static bool add_file(
    cJSON *blocks, struct chan *supervisor, const struct strv *flags, int file, char **cause) {
    const char *name = pairs_text(flags, "prompt-file");
    AUTO_BUF struct buf text = { 0 };
    if (!input_read_file(supervisor, file, name, &text, cause) ||
        !input_as_text(&text, name, !pairs_get(flags, "verbatim"), cause))
        return false;
    add_text(blocks, buf_text(&text));
    return true;
}

/* Piped text is context for the prompt or, when there is no other, the prompt itself. */
static bool add_piped(cJSON *blocks, struct chan *supervisor, int file, char **cause) {
    AUTO_BUF struct buf text = { 0 };
    if (!input_read_piped(supervisor, file, &text, cause) ||
        !input_as_text(&text, "standard input", true, cause))
        return false;
    const char *piped = buf_text(&text);
    if (json_first(blocks) == NULL || is_blank(piped)) {
        add_text(blocks, piped);
        return true;
    }
    AUTO_FREE char *context =
        xasprintf("<stdin>\n%s%s</stdin>", piped, has_suffix(piped, "\n") ? "" : "\n");
    add_text(blocks, context);
    return true;
}

bool prompt_build(
    struct chan *supervisor, const struct strv *flags, int file, struct buf *out, char **cause) {
    const char *single = pairs_get(flags, "single");
    const char *json = pairs_get(flags, "prompt-json");
    if ((single != NULL) + (json != NULL) + (file >= 0) > 1)
        return fail(cause, "give only one of -p, --prompt-json and --prompt-file");

    AUTO_JSON cJSON *blocks = cJSON_CreateArray();
    if (single)
        add_text(blocks, single);
    if (json && !add_json(blocks, json, cause))
        return false;
    if (file >= 0 && !add_file(blocks, supervisor, flags, file, cause))
        return false;
    if (!pairs_get(flags, "verbatim") && !add_piped(blocks, supervisor, file, cause))
        return false;
    if (json_first(blocks) == NULL)
        return fail(cause, "the prompt is empty; say what to do, as in kigi -p \"explain this\"");
    json_print(out, blocks);
    return true;
}
