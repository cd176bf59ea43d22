#include "worker/mcp/elicit.h"

#include <math.h>

#include "worker/mcp/call.h"
#include "worker/mcp/client.h"
#include "worker/mcp/rpc.h"

#define FIELD_LIMIT 50
#define OPTION_LIMIT 50
#define LABEL_LIMIT 200

static struct {
    cJSON *id, *params, *content;
    const cJSON *field; /* the one being asked about, or NULL for the form as a whole */
    cJSON *options;     /* the values that its choices stand for */
} form;

bool elicit_is_open(void) {
    return form.id != NULL;
}

static const cJSON *fields(void) {
    const cJSON *properties = json_get(json_get(form.params, "requestedSchema"), "properties");
    return cJSON_IsObject(properties) ? properties : NULL;
}

static bool is_required(const cJSON *field) {
    AUTO_STRV struct strv required = { 0 };
    json_strings(json_get(form.params, "requestedSchema"), "required", &required);
    return strv_has(&required, field->string);
}

static bool is_of_type(const cJSON *field, const char *type) {
    return streq(json_string(field, "type"), type);
}

static void close_form(void) {
    for (cJSON ***each =
             (cJSON * *[]){ &form.id, &form.params, &form.content, &form.options, NULL };
         *each; each++) {
        cJSON_Delete(**each);
        **each = NULL;
    }
    form.field = NULL;
}

static void respond(const cJSON *id, const char *action) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "action", action);
    if (streq(action, "accept"))
        cJSON_AddItemToObject(result, "content", cJSON_Duplicate(form.content, true));
    rpc_respond(id, result);
}

static void conclude(const char *action) {
    respond(form.id, action);
    close_form();
}

void elicit_drop(const cJSON *id) {
    if (form.id == NULL || (id && !cJSON_Compare(id, form.id, true)))
        return;
    chan_send(client.supervisor, MCP_ASK, BYTES("", 0), LIST(&(struct strv){ 0 }));
    close_form();
}

void elicit_give_up(void) {
    if (form.id)
        respond(form.id, "cancel");
    elicit_drop(NULL);
}

static const char *title_of(const cJSON *field) {
    return *json_text(field, "title") ? json_text(field, "title") : field->string;
}

/* The person sees what would be sent before anything is. */
static void ask_about_form(void) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv choices = { 0 };
    bool complete = true;
    buf_printf(&text, "%.4000s\n", json_text(form.params, "message"));
    JSON_EACH (field, fields()) {
        const cJSON *value = json_get(form.content, field->string);
        buf_printf(&text, "\n%.200s: ", title_of(field));
        if (value)
            json_print(&text, value);
        else
            buf_puts(&text, is_required(field) ? "(required)" : "(empty)");
        complete &= value || !is_required(field);
    }
    pairs_add(&choices, "accept", !complete ? NULL : json_first(fields()) ? "Send this" : "Yes");
    pairs_add(&choices, "fill", json_first(fields()) ? "Fill it in" : NULL);
    pairs_add(&choices, "decline", "Decline");
    form.field = NULL;
    chan_send(client.supervisor, MCP_ASK, BUF(&text), LIST(&choices));
}

/* A choice's id is its place among the options. */
static void offer(struct strv *choices, const cJSON *value, const char *title) {
    int count = cJSON_GetArraySize(form.options);
    AUTO_BUF struct buf printed = { 0 };
    if (value == NULL || count >= OPTION_LIMIT)
        return;
    json_print(&printed, value);
    AUTO_FREE char *id = xasprintf("%d", count);
    AUTO_FREE char *label = client_excerpt(!is_empty(title) ? title
            : cJSON_IsString(value)                         ? value->valuestring
                                                            : printed.data,
        LABEL_LIMIT);
    cJSON_AddItemToArray(form.options, cJSON_Duplicate(value, true));
    pairs_add(choices, id, label);
}

/* Offers the values of an enumeration, in any of its three spellings. Returns whether it is one. */
static bool offer_members(struct strv *choices, const cJSON *schema) {
    const cJSON *name = json_first(json_get(schema, "enumNames"));
    JSON_EACH (value, json_get(schema, "enum")) {
        offer(choices, value, cJSON_GetStringValue(name));
        name = name ? name->next : NULL;
    }
    JSON_EACH (option, json_get(schema, json_get(schema, "oneOf") ? "oneOf" : "anyOf"))
        offer(choices, json_get(option, "const"), json_string(option, "title"));
    return choices->len > 0;
}

static void ask_about_field(const cJSON *field, const char *complaint) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv choices = { 0 };
    const cJSON *value = json_get(form.content, field->string);
    cJSON_Delete(form.options);
    form.options = cJSON_CreateArray();
    form.field = field;
    buf_printf(
        &text, "%.200s\n%.1000s%s", title_of(field), json_text(field, "description"), complaint);
    if (is_of_type(field, "array")) {
        offer_members(&choices, json_get(field, "items"));
        buf_puts(&text, "\nChoose to add or remove one. So far: ");
        json_print(&text, value ? value : &(cJSON){ .type = cJSON_Array });
        pairs_add(&choices, "keep", "Done");
    } else if (is_of_type(field, "boolean")) {
        offer(&choices, &(cJSON){ .type = cJSON_True }, "Yes");
        offer(&choices, &(cJSON){ .type = cJSON_False }, "No");
    } else if (!offer_members(&choices, field)) {
        offer(&choices, value, NULL);
    }
    pairs_add(&choices, "skip", is_required(field) ? NULL : "Leave it empty");
    chan_send(client.supervisor, MCP_ASK, BUF(&text), LIST(&choices));
}

static bool is_within(const cJSON *field, const char *least, const char *most, double number) {
    const cJSON *low = json_get(field, least), *high = json_get(field, most);
    return !(cJSON_IsNumber(low) && number < low->valuedouble) &&
        !(cJSON_IsNumber(high) && number > high->valuedouble);
}

/* The person's own words as a value of the field, or NULL. */
static cJSON *read_words(const cJSON *field, const char *words) {
    char *end = NULL;
    double number = strtod(words, &end);
    size_t letters = 0;
    for (const char *at = words; *at; at++)
        letters += (*at & 0xc0) != 0x80;
    if (json_get(field, "enum") || json_get(field, "oneOf") || json_get(field, "anyOf"))
        return NULL;
    if (is_of_type(field, "string"))
        return is_within(field, "minLength", "maxLength", (double)letters)
            ? cJSON_CreateString(words)
            : NULL;
    bool fits =
        is_of_type(field, "number") || (is_of_type(field, "integer") && !strpbrk(words, ".eE"));
    return fits && *end == '\0' && isfinite(number) &&
            is_within(field, "minimum", "maximum", number)
        ? cJSON_CreateNumber(number)
        : NULL;
}

static void set_value(const cJSON *field, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(form.content, field->string);
    if (value)
        cJSON_AddItemToObject(form.content, field->string, value);
}

static void toggle_member(const cJSON *field, const cJSON *member) {
    if (!cJSON_IsArray(json_get(form.content, field->string)))
        set_value(field, cJSON_CreateArray());
    cJSON *chosen = json_get(form.content, field->string);
    JSON_EACH (item, chosen)
        if (cJSON_Compare(item, member, true)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(chosen, item));
            return;
        }
    cJSON_AddItemToArray(chosen, cJSON_Duplicate(member, true));
}

static void answer_field(const cJSON *field, const char *choice, const char *words) {
    const cJSON *option = strchr("0123456789", *choice)
        ? cJSON_GetArrayItem(form.options, (int)strtol(choice, NULL, 10))
        : NULL;
    cJSON *value = streq(choice, "no") ? read_words(field, words) : NULL;
    if (streq(choice, "no") && value == NULL) {
        ask_about_field(field, "\nThat does not fit here.");
        return;
    }
    if (option && is_of_type(field, "array")) {
        toggle_member(field, option);
        ask_about_field(field, "");
        return;
    }
    if (!streq(choice, "keep"))
        set_value(field, option ? cJSON_Duplicate(option, true) : value);
    if (field->next)
        ask_about_field(field->next, "");
    else
        ask_about_form();
}

bool elicit_on_answer(void *context, struct msg *msg) {
    const char *choice = msg_text(msg), *words = msg_text(msg);
    if (form.id == NULL)
        return true;
    if (streq(choice, "no") && (*words == '\0' || form.field == NULL))
        conclude(*words ? "decline" : "cancel");
    else if (form.field)
        answer_field(form.field, choice, words);
    else if (streq(choice, "fill") && json_first(fields()))
        ask_about_field(json_first(fields()), "");
    else
        conclude(streq(choice, "accept") ? "accept" : "decline");
    return true;
}

void elicit_begin(const cJSON *params, const cJSON *id) {
    const char *mode = json_string(params, "mode");
    if ((mode && !streq(mode, "form")) ||
        cJSON_GetArraySize(json_get(json_get(params, "requestedSchema"), "properties")) >
            FIELD_LIMIT) {
        rpc_refuse(id, RPC_INVALID_PARAMS, "kigi takes forms of up to 50 fields");
        return;
    }
    if (!client.attended || !call_is_running() || form.id) {
        respond(id, "decline");
        return;
    }
    form.id = cJSON_Duplicate(id, false);
    form.params = cJSON_Duplicate(params, true);
    form.content = cJSON_CreateObject();
    JSON_EACH (field, fields())
        set_value(field, cJSON_Duplicate(json_get(field, "default"), true));
    ask_about_form();
}
