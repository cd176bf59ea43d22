#include "ui/acp/open.h"

#include "ui/acp/ask.h"
#include "ui/acp/build.h"
#include "ui/acp/command.h"
#include "ui/acp/option.h"
#include "ui/acp/server.h"
#include "ui/acp/transport.h"
#include "ui/acp/turn.h"
#include "ui/acp/update.h"

/* What a client calls the flags that it may be refused. */
static const char *const parameters[][2] = {
    { "add-dir", "additionalDirectories" },
    { "agent", "a file as _meta.agentProfile" },
    { "mcp-servers", "mcpServers" },
    { "plugin-dir", "_meta.pluginDirs" },
};

/* Clients act on these codes: they offer a sign-in, or fall back to a new session. */
static const struct {
    const char *words;
    enum rpc_error code;
} failures[] = {
    { "no model is configured", RPC_SIGN_IN },
    { "there is no session", RPC_NOT_FOUND },
    { "is not a session id", RPC_NOT_FOUND },
    { "cannot work in", RPC_INVALID_PARAMS },
};

bool open_is_directory(const char *cwd, const char *directory) {
    return has_prefix(cwd, directory) && word_index(WORDS("", "/"), cwd + strlen(directory)) >= 0;
}

static void add_json(struct strv *flags, const char *name, const cJSON *value) {
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, value);
    pairs_add(flags, name, text.data);
}

/* A client's rules come after the launch's, and do not replace them. */
static void add_rules(struct strv *flags, const char *rules) {
    const char *launched = "";
    PAIRS_EACH (name, value, &server.flags)
        launched = streq(name, "rules") ? value : launched;
    AUTO_FREE char *both =
        rules ? xasprintf("%s%s%s", launched, *launched ? "\n\n" : "", rules) : NULL;
    pairs_add(flags, "rules", both);
}

static bool add_profile(struct strv *flags, const cJSON *profile, char **cause) {
    if (cJSON_IsString(profile)) {
        pairs_add(flags, "agent", profile->valuestring);
    } else if (cJSON_IsObject(profile)) {
        const char *name = json_string(profile, "name") ? json_text(profile, "name") : "client";
        AUTO_JSON cJSON *agents =
            build_with(cJSON_CreateObject(), name, cJSON_Duplicate(profile, true));
        add_json(flags, "agents", agents);
        pairs_add(flags, "agent", name);
    } else if (profile && !cJSON_IsNull(profile)) {
        return fail(cause, "_meta.agentProfile must be a name or an object");
    }
    return true;
}

static bool read_meta(const cJSON *meta, struct strv *flags, char **cause) {
    for (const char *const *name = WORDS("rules", "systemPromptOverride", "sandbox"); *name;
         name++) {
        const cJSON *value = json_get(meta, *name);
        if (value && !cJSON_IsString(value) && !cJSON_IsNull(value))
            return fail(cause, "_meta.%s must be a string", *name);
    }
    JSON_EACH (path, json_get(meta, "pluginDirs")) {
        if (!cJSON_IsString(path) || *path->valuestring != '/')
            return fail(cause, "_meta.pluginDirs must be absolute paths");
        pairs_add(flags, "plugin-dir", path->valuestring);
    }
    add_rules(flags, json_string(meta, "rules"));
    pairs_add(flags, "system-prompt-override", json_string(meta, "systemPromptOverride"));
    /* A remote session starts with the server's sandbox, and is then narrowed. */
    pairs_add(flags, "sandbox", server.remote ? NULL : json_string(meta, "sandbox"));
    return add_profile(flags, json_get(meta, "agentProfile"), cause);
}

static bool read_flags(const cJSON *params, struct strv *flags, char **cause) {
    const char *cwd = json_text(params, "cwd");
    const cJSON *servers = json_get(params, "mcpServers");
    if (*cwd != '/')
        return fail(cause, "\"cwd\" must be an absolute path");
    if (server.remote && !open_is_directory(cwd, server.directory))
        return fail(cause, "this server works only in %s: give that as \"cwd\"", server.directory);
    pairs_add(flags, "cwd", server.remote ? NULL : cwd);
    JSON_EACH (path, json_get(params, "additionalDirectories")) {
        if (!cJSON_IsString(path) || *path->valuestring != '/')
            return fail(cause, "\"additionalDirectories\" must be absolute paths");
        pairs_add(flags, "add-dir", path->valuestring);
    }
    if (!rpc_is_empty(servers) && !cJSON_IsArray(servers))
        return fail(cause, "\"mcpServers\" must be an array");
    if (json_first(servers))
        add_json(flags, "mcp-servers", servers);
    return read_meta(json_get(params, "_meta"), flags, cause);
}

/* Answers the opening, and then sends what a client can only take in an open session. */
static void finish(struct session *session, struct request *none, bool listed, const char *reply) {
    cJSON *result = OBJECT("sessionId", session->opened_by == OPENED_NEW ? session->id : NULL);
    option_describe(session, result);
    if (session->running)
        cJSON_AddTrueToObject(cJSON_AddObjectToObject(result, "_meta"), "running");
    rpc_reply(&session->opening, result);
    update_stream(session);
    command_announce(session);
    ask_repeat(session);
    if (transport_has_ended())
        session_close(session);
    turn_start_next(session);
}

static void on_narrowed(
    struct session *session, struct request *none, bool narrowed, const char *reply) {
    if (narrowed) {
        session_command(session, "models", WORDS(NULL), NULL, finish);
        return;
    }
    rpc_fail(&session->opening, RPC_INVALID_PARAMS, "_meta.sandbox: %s", reply);
    session_close(session);
}

void open_on_ready(struct session *session) {
    if (session->id == NULL)
        session->id = xstrdup(pairs_text(&session->status, "session"));
    if (session->narrower)
        session_command(
            session, "sandbox", WORDS(session->narrower, "--session"), NULL, on_narrowed);
    else
        on_narrowed(session, NULL, true, "");
}

void open_fail(struct session *session, const char *cause) {
    enum rpc_error code = RPC_INTERNAL_ERROR;
    for (size_t i = 0; i < NITEMS(failures); i++)
        code = strstr(cause, failures[i].words) ? failures[i].code : code;
    rpc_fail(&session->opening, code, "%s", cause);
}

void open_refuse(struct session *session, const char *flag) {
    for (size_t i = 0; i < NITEMS(parameters); i++)
        flag = streq(parameters[i][0], flag) ? parameters[i][1] : flag;
    rpc_fail(&session->opening, RPC_INVALID_PARAMS, "a remote client cannot give %s", flag);
}

/* The newest client gets it, since the last one's connection may be dead without a sign of that. */
static void take_over(struct session *session, struct request *request, enum opened_by how) {
    if (session->client != request->client) {
        rpc_fail(&session->prompt, RPC_CANCELLED, "the session was opened in another connection");
        ask_leave_client(session);
    }
    session->client = request->client;
    session->opened_by = how;
    session->opening = rpc_defer(request);
    if (how == OPENED_LOAD)
        update_replay(session);
    finish(session, NULL, true, "");
}

static void start(
    struct request *request, const cJSON *params, struct strv *flags, enum opened_by how) {
    const char *id = how == OPENED_NEW ? NULL : json_text(params, "sessionId");
    pairs_add(flags, "resume", id);
    struct session *session = session_start(flags);
    xreplace(&session->id, id);
    xreplace(&session->narrower,
        server.remote ? json_string(json_get(params, "_meta"), "sandbox") : NULL);
    session->client = request->client;
    session->opened_by = how;
    session->opening = rpc_defer(request);
    session->streaming = how == OPENED_LOAD;
}

static void open_session(struct request *request, const cJSON *params, enum opened_by how) {
    struct session *live = how == OPENED_NEW ? NULL : session_find(json_text(params, "sessionId"));
    const char *sandbox = json_string(json_get(params, "_meta"), "sandbox");
    AUTO_STRV struct strv flags = { 0 };
    AUTO_FREE char *cause = NULL;
    if (!read_flags(params, &flags, &cause))
        rpc_fail(request, RPC_INVALID_PARAMS, "%s", cause);
    else if (live && live->opening.id)
        rpc_fail(request, RPC_INVALID_REQUEST, "that session is being opened already");
    else if (live && sandbox && !streq(sandbox, pairs_get(&live->status, "profile")))
        rpc_fail(request, RPC_INVALID_PARAMS, "that session is live with the sandbox \"%s\"",
            pairs_text(&live->status, "profile"));
    else if (live)
        take_over(live, request, how);
    else if (server_is_full() && !session_evict())
        rpc_fail(request, RPC_INTERNAL_ERROR, "too many sessions are open: close one");
    else
        start(request, params, &flags, how);
}

void open_new(struct request *request, const cJSON *params) {
    open_session(request, params, OPENED_NEW);
}

void open_load(struct request *request, const cJSON *params) {
    open_session(request, params, OPENED_LOAD);
}

void open_resume(struct request *request, const cJSON *params) {
    open_session(request, params, OPENED_RESUME);
}
