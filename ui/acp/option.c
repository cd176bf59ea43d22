#include "ui/acp/option.h"

#include <event2/event.h>

#include "ui/acp/build.h"
#include "ui/acp/update.h"

#define MODEL_LIMIT 1000UL
#define ANNOUNCEMENT_MS 20

struct choice {
    const char *id, *name, *description;
};

static const struct choice modes[] = {
    { "default", "Ask", "Ask before commands and edits" },
    { "acceptEdits", "Accept edits", "Edit unasked; ask before commands" },
    { "auto", "Auto", "Do unasked whatever the sandbox confines" },
    { "bypassPermissions", "Always approve", "Never ask; the sandbox still holds" },
    { "dontAsk", "Don't ask", "Refuse whatever no rule allows" },
    { "plan", "Plan", "Change nothing until a plan is approved" },
    { NULL },
};
static const struct choice profiles[] = {
    { "workspace", "Workspace", "Writes the workspace; reads all but secrets" },
    { "read-only", "Read-only", "Writes nothing; no network" },
    { "strict", "Strict", "Reads only the workspace and the system; no network" },
    { "devbox", "Devbox", "Writes almost anything; for disposable machines" },
    { "off", "Off", "No sandbox" },
    { NULL },
};
static const struct choice efforts[] = { { "none", "None" }, { "minimal", "Minimal" },
    { "low", "Low" }, { "medium", "Medium" }, { "high", "High" }, { "xhigh", "Extra high" },
    { "max", "Maximum" }, { NULL } };

/* An option's id is also the supervisor's command for it. */
static const struct option {
    const char *id, *name, *category;
    const char *status; /* the pair that holds its value */
    const struct choice *choices;
} options[] = {
    { "mode", "Mode", "mode", "mode", modes },
    { "model", "Model", "model", "model", NULL },
    { "effort", "Effort", "thought_level", "effort", efforts },
    { "sandbox", "Sandbox", "_sandbox", "profile", profiles },
    { NULL },
};

static const char *current_mode(const struct session *session) {
    return pairs_get(&session->status, "planning") ? "plan" : pairs_text(&session->status, "mode");
}

static const char *value_of(const struct session *session, const struct option *option) {
    const char *value = pairs_get(&session->status, option->status);
    return option->choices == modes ? current_mode(session) : value ? value : "default";
}

static cJSON *describe_option(const struct session *session, const struct option *option) {
    const char *value = value_of(session, option);
    cJSON *described = OBJECT("id", option->id, "name", option->name, "category", option->category,
        "type", "select", "currentValue", value);
    cJSON *list = cJSON_AddArrayToObject(described, "options");
    bool listed = false;
    for (const struct choice *choice = option->choices; choice && choice->id; choice++)
        cJSON_AddItemToArray(list,
            OBJECT("value", choice->id, "name", choice->name, "description", choice->description));
    if (option->choices == NULL)
        PAIRS_EACH (model, description, &session->models)
            cJSON_AddItemToArray(list,
                OBJECT("value", model, "name", model, "description",
                    *description ? description : NULL));
    JSON_EACH (entry, list)
        listed |= streq(json_string(entry, "value"), value);
    if (!listed)
        cJSON_AddItemToArray(list, OBJECT("value", value, "name", value));
    return described;
}

/* Adds configOptions to an object. Returns whether they differ from those that were last added. */
static bool add_options(struct session *session, cJSON *object) {
    cJSON *list = cJSON_AddArrayToObject(object, "configOptions");
    AUTO_BUF struct buf text = { 0 };
    for (const struct option *option = options; option->id; option++)
        cJSON_AddItemToArray(list, describe_option(session, option));
    json_print(&text, list);
    bool changed = !streq(session->announced_options, text.data);
    xreplace(&session->announced_options, text.data);
    return changed;
}

void option_describe(struct session *session, cJSON *result) {
    cJSON *state = OBJECT("currentModeId", current_mode(session));
    cJSON *list = cJSON_AddArrayToObject(state, "availableModes");
    for (const struct choice *mode = modes; mode->id; mode++)
        cJSON_AddItemToArray(
            list, OBJECT("id", mode->id, "name", mode->name, "description", mode->description));
    build_with(result, "modes", state);
    xreplace(&session->announced_mode, current_mode(session));
    add_options(session, result);
}

void option_announce(struct session *session) {
    const char *mode = current_mode(session);
    if (session->opening.id)
        return;
    if (!streq(session->announced_mode, mode))
        update_send(
            session, OBJECT("sessionUpdate", "current_mode_update", "currentModeId", mode), 0);
    xreplace(&session->announced_mode, mode);
    AUTO_JSON cJSON *update = OBJECT("sessionUpdate", "config_option_update");
    if (add_options(session, update))
        update_send(session, cJSON_Duplicate(update, true), 0);
}

bool option_on_row(void *context, struct msg *msg) {
    struct session *session = context;
    msg_text(msg);
    const struct strv *row = msg_list(msg);
    if (!pairs_get(row, "name") || session->models.len >= 2 * MODEL_LIMIT)
        return true;
    pairs_set(&session->models, pairs_get(row, "name"), pairs_text(row, "description"));
    if (!session->opening.id)
        evtimer_add(session->announcement, &(struct timeval){ .tv_usec = ANNOUNCEMENT_MS * 1000L });
    return true;
}

void option_on_announcement(evutil_socket_t unused, short what, void *session) {
    option_announce(session);
}

static void on_mode_set(
    struct session *session, struct request *request, bool set, const char *reply) {
    if (set)
        rpc_reply(request, NULL);
    else
        rpc_fail(request, RPC_INVALID_PARAMS, "%s", reply);
}

static void on_option_set(
    struct session *session, struct request *request, bool set, const char *reply) {
    if (!set) {
        on_mode_set(session, request, false, reply);
        return;
    }
    cJSON *result = cJSON_CreateObject();
    add_options(session, result);
    rpc_reply(request, result);
}

/* Plan mode lies over the permission mode, and ends only if that could be set. */
static void end_plan(struct session *session, struct request *request, bool set, const char *reply,
    session_done *done) {
    if (set && pairs_get(&session->status, "planning"))
        session_command(session, "plan", WORDS("off"), request, done);
    else
        done(session, request, set, reply);
}

static void on_mode_switched(
    struct session *session, struct request *request, bool set, const char *reply) {
    end_plan(session, request, set, reply, on_mode_set);
}

static void on_option_switched(
    struct session *session, struct request *request, bool set, const char *reply) {
    end_plan(session, request, set, reply, on_option_set);
}

static void switch_mode(
    struct session *session, struct request *request, const char *mode, bool as_option) {
    if (streq(mode, "plan"))
        session_command(
            session, "plan", WORDS("on"), request, as_option ? on_option_set : on_mode_set);
    else
        session_command(session, "mode", WORDS(mode), request,
            as_option ? on_option_switched : on_mode_switched);
}

void option_set_mode(struct session *session, struct request *request, const cJSON *params) {
    switch_mode(session, request, json_text(params, "modeId"), false);
}

void option_set(struct session *session, struct request *request, const cJSON *params) {
    const char *id = json_text(params, "configId"), *value = json_text(params, "value");
    const struct option *option = options;
    while (option->id && !streq(option->id, id))
        option++;
    if (option->id == NULL)
        rpc_fail(request, RPC_INVALID_PARAMS, "the options are mode, model, effort and sandbox");
    else if (*value == '-')
        rpc_fail(request, RPC_INVALID_PARAMS, "\"%.100s\" is no value of %s", value, id);
    else if (option->choices == efforts && streq(value, value_of(session, option)))
        on_option_set(session, request, true, "");
    else if (option->choices == modes)
        switch_mode(session, request, value, true);
    else
        session_command(session, id, WORDS(value, option->choices == profiles ? "--session" : NULL),
            request, on_option_set);
}
