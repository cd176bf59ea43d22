#include "ui/acp/method.h"

#include "ui/acp/build.h"
#include "ui/acp/list.h"
#include "ui/acp/open.h"
#include "ui/acp/option.h"
#include "ui/acp/server.h"
#include "ui/acp/turn.h"

#define PROTOCOL_VERSION 1

static const char capabilities[] =
    "{\"loadSession\":true,"
    "\"promptCapabilities\":{\"image\":true,\"embeddedContext\":true},"
    "\"sessionCapabilities\":{\"list\":{},\"resume\":{},\"close\":{},\"title\":{}}}";
static const char sign_in_method[] =
    "{\"type\":\"terminal\",\"id\":\"login\",\"name\":\"Sign in to a model provider\","
    "\"args\":[\"--reauth\"]}";

static cJSON *parsed(const char *text) {
    return json_parse(text, strlen(text), NULL);
}

static void initialize(struct request *request, const cJSON *params) {
    const cJSON *theirs = json_get(params, "clientCapabilities");
    if (!cJSON_IsNumber(json_get(params, "protocolVersion"))) {
        rpc_fail(request, RPC_INVALID_PARAMS, "initialize needs the number \"protocolVersion\"");
        return;
    }
    rpc_remember(request->client, theirs ? cJSON_Duplicate(theirs, true) : cJSON_CreateObject());
    cJSON *result = cJSON_CreateObject(), *ours = parsed(capabilities);
    cJSON_AddNumberToObject(result, "protocolVersion", PROTOCOL_VERSION);
    build_with(result, "agentInfo", OBJECT("name", "kigi", "version", KIGI_VERSION));
    build_with(result, "agentCapabilities", ours);
    cJSON *methods = cJSON_AddArrayToObject(result, "authMethods");
    if (server.remote) {
        build_with(result, "_meta", OBJECT("cwd", server.directory));
    } else {
        build_with(ours, "mcpCapabilities", parsed("{\"http\":true,\"sse\":true}"));
        cJSON_AddObjectToObject(json_get(ours, "sessionCapabilities"), "additionalDirectories");
        cJSON_AddObjectToObject(json_get(ours, "sessionCapabilities"), "delete");
        if (cJSON_IsTrue(json_get(json_get(theirs, "auth"), "terminal")))
            cJSON_AddItemToArray(methods, parsed(sign_in_method));
    }
    rpc_reply(request, result);
}

static void authenticate(struct request *request, const cJSON *params) {
    rpc_fail(request, RPC_INVALID_PARAMS, "no key passes through a client: run `kigi login`");
}

static void close_session(struct session *session, struct request *request, const cJSON *params) {
    session->closing = rpc_defer(request);
    session_close(session);
}

/* A method has one of the two handlers. */
static const struct method {
    const char *name;
    const char *const *strings; /* the parameters that it needs */
    void (*run)(struct request *request, const cJSON *params);
    void (*run_in)(struct session *session, struct request *request, const cJSON *params);
} methods[] = {
    { "initialize", NULL, initialize },
    { "authenticate", NULL, authenticate },
    { "session/new", WORDS("cwd"), open_new },
    { "session/load", WORDS("sessionId", "cwd"), open_load },
    { "session/resume", WORDS("sessionId", "cwd"), open_resume },
    { "session/list", NULL, list_sessions },
    { "session/delete", WORDS("sessionId"), list_delete },
    { "session/set_title", WORDS("sessionId", "title"), list_rename },
    { "session/close", WORDS("sessionId"), NULL, close_session },
    { "session/prompt", WORDS("sessionId"), NULL, turn_prompt },
    { "session/cancel", WORDS("sessionId"), NULL, turn_cancel },
    { "session/set_mode", WORDS("sessionId", "modeId"), NULL, option_set_mode },
    { "session/set_config_option", WORDS("sessionId", "configId", "value"), NULL, option_set },
    { NULL },
};

static const char *first_missing(const char *const *names, const cJSON *params) {
    while (names && *names && !is_empty(json_string(params, *names)))
        names++;
    return names ? *names : NULL;
}

void method_call(struct request *request, const char *name, const cJSON *params) {
    const struct method *method = methods;
    while (method->name && !streq(method->name, name))
        method++;
    const char *missing = first_missing(method->strings, params),
               *id = json_text(params, "sessionId");
    struct session *session = session_find(id);
    /* Nobody would learn the outcome of anything else. */
    if (request->id == NULL && method->run_in != turn_cancel)
        return;
    if (method->name == NULL)
        rpc_fail(request, RPC_NO_METHOD, "there is no method \"%.100s\"", name);
    else if (method->run != initialize && !rpc_capabilities(request->client))
        rpc_fail(request, RPC_INVALID_REQUEST, "call initialize first");
    else if (missing)
        rpc_fail(request, RPC_INVALID_PARAMS, "%s needs the string \"%s\"", name, missing);
    else if (method->run)
        method->run(request, params);
    else if (session && session->client == request->client && !session->opening.id)
        method->run_in(session, request, params);
    else
        rpc_fail(request, RPC_NOT_FOUND, "session %.100s is not open: load or resume it", id);
}
