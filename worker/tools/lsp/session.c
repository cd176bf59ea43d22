#include "worker/tools/lsp/session.h"

#include <sys/param.h>

#include "policy/host.h"
#include "worker/tools/lsp/link.h"

#define STARTUP_MS 5000
#define DIAGNOSTICS_MS 3000
#define REQUEST_MS 20000
#define RESTARTS 3
/* A server that names no version may publish an empty list first, and the real one just after. */
#define SETTLE_MS 150
/* Some servers say nothing when nothing has changed. Each edit must not pay the whole wait. */
#define SILENCES_BORNE 2
#define IMPATIENT_MS 500

static const char capabilities[] =
    "{\"workspace\":{\"configuration\":true,\"workspaceFolders\":true},\"textDocument\":{"
    "\"synchronization\":{\"didSave\":true},\"publishDiagnostics\":{\"versionSupport\":true},"
    "\"diagnostic\":{},\"hover\":{\"contentFormat\":[\"plaintext\",\"markdown\"]},"
    "\"documentSymbol\":{\"hierarchicalDocumentSymbolSupport\":true}}}";

static struct {
    struct call *call;
    cJSON *settings;
    int64_t handshake, ready_by; /* the request initialize, until it is answered */
    bool saves, pulls;
    int endings, silences;
    char *ending;
    int64_t asked;
    cJSON *answer;
    char *refusal;
} session;

static const char *argument(const char *name) {
    return pairs_text(&session.call->arguments, name);
}

static int64_t number(const char *name, int64_t fallback) {
    return pairs_num(&session.call->arguments, name, fallback);
}

static cJSON *parse(const char *text) {
    return json_parse(text, strlen(text), NULL);
}

static cJSON *folders(void) {
    AUTO_FREE char *uri = document_uri(argument("cwd"));
    cJSON *list = cJSON_CreateArray(), *folder = cJSON_CreateObject();
    cJSON_AddStringToObject(folder, "uri", uri);
    cJSON_AddStringToObject(folder, "name", strrchr(argument("cwd"), '/') + 1);
    cJSON_AddItemToArray(list, folder);
    return list;
}

static cJSON *sections(const cJSON *items) {
    cJSON *list = cJSON_CreateArray();
    JSON_EACH (item, items) {
        AUTO_STRV struct strv names = { 0 };
        const cJSON *value = session.settings;
        strv_split(&names, json_text(item, "section"), ".");
        STRV_EACH (name, &names)
            value = json_get(value, name);
        value = value ? value : json_get(session.settings, json_text(item, "section"));
        cJSON_AddItemToArray(list, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
    }
    return list;
}

/* Any other request is refused, workspace/applyEdit among them. */
static void on_message(const char *method, const cJSON *params, const cJSON *id) {
    if (streq(method, "textDocument/publishDiagnostics")) {
        AUTO_FREE char *path = document_path(json_text(params, "uri"));
        if (path)
            document_judge(path, json_int(params, "version", 0), json_get(params, "diagnostics"));
    } else if (id && streq(method, "workspace/configuration")) {
        link_respond(id, sections(json_get(params, "items")));
    } else if (id && streq(method, "workspace/workspaceFolders")) {
        link_respond(id, folders());
    } else if (id) {
        bool harmless = has_prefix(method, "client/") || has_prefix(method, "window/");
        link_respond(id, harmless ? cJSON_CreateNull() : NULL);
    }
}

static void on_initialized(const cJSON *offered) {
    const cJSON *sync = json_get(offered, "textDocumentSync"), *save = json_get(sync, "save");
    session.handshake = 0;
    session.saves = cJSON_IsNumber(sync) || cJSON_IsTrue(save) || cJSON_IsObject(save);
    session.pulls = cJSON_IsObject(json_get(offered, "diagnosticProvider"));
    link_notify("initialized", cJSON_CreateObject());
    if (session.settings) {
        cJSON *params = cJSON_CreateObject();
        cJSON_AddItemToObject(params, "settings", cJSON_Duplicate(session.settings, true));
        link_notify("workspace/didChangeConfiguration", params);
    }
    document_sync_all(session.call, session.saves);
}

static void on_answer(int64_t id, const cJSON *result, const char *error) {
    if (id == session.handshake && error) {
        link_close(error);
    } else if (id == session.handshake) {
        on_initialized(json_get(result, "capabilities"));
    } else if (id == session.asked) {
        session.asked = 0;
        xreplace(&session.refusal, error);
        session.answer = error ? NULL : result ? cJSON_Duplicate(result, true) : cJSON_CreateNull();
    }
    for (struct document *document = documents; document; document = document->next)
        if (document->pull == id && !error)
            document_judge(document->path, document->version, json_get(result, "items"));
}

bool session_is_over(void) {
    return session.endings > 0 &&
        (streq(argument("restartOnCrash"), "false") ||
            session.endings > number("maxRestarts", RESTARTS));
}

static void on_lost(const char *why) {
    session.endings++;
    if (!streq(why, session.ending) || session_is_over())
        call_notice(session.call, "language server %s: %.800s%s", argument("name"), why,
            session_is_over() ? "; it will not be started again" : "");
    xreplace(&session.ending, why);
    document_forget_all();
}

static void start(struct call *call) {
    static const struct link_owner owner = { on_message, on_answer, on_lost };
    session.call = call;
    session.settings = session.settings ? session.settings : parse(argument("settings"));
    AUTO_FREE char *root = document_uri(argument("cwd"));
    cJSON *params = parse("{\"processId\":null,\"clientInfo\":{\"name\":\"kigi\"}}");
    cJSON_AddStringToObject(params, "rootUri", root);
    cJSON_AddItemToObject(params, "workspaceFolders", folders());
    cJSON_AddItemToObject(params, "capabilities", parse(capabilities));
    cJSON_AddItemToObject(
        params, "initializationOptions", parse(argument("initializationOptions")));
    link_open(call, &owner);
    session.handshake = link_request("initialize", params);
    session.ready_by = monotonic_ms() + number("startupTimeout", STARTUP_MS);
}

static bool fail_waiting(char **cause, const char *state) {
    return link_is_open() ? fail(cause, "%s", state)
                          : fail(cause, "has stopped: %.800s", session.ending);
}

bool session_prepare(struct call *call, char **cause) {
    PAIRS_EACH (name, value, &call->arguments)
        if (streq(name, "allowed_hosts") && host_entry_fault(value))
            return fail(cause, "was not started: its \"allowed_hosts\" cannot hold \"%s\": %s",
                value, host_entry_fault(value));
    if (!link_is_open() && !session_is_over())
        start(call);
    while (session.handshake && link_wait(session.ready_by))
        continue;
    if (session.handshake || !link_is_open())
        return fail_waiting(cause, "is still starting");
    document_sync_all(call, session.saves);
    return true;
}

bool session_await_diagnostics(struct document *document, char **cause) {
    int64_t wait = number("diagnosticsTimeout", DIAGNOSTICS_MS), now = monotonic_ms();
    /* Its first answer may use what is left of the time to start. */
    int64_t deadline = MAX(now, session.ready_by) + wait;
    if (session.silences >= SILENCES_BORNE)
        deadline = now + MIN(wait, IMPATIENT_MS);
    if (session.pulls) {
        document->judged = false;
        document->pull = link_request("textDocument/diagnostic", document_params(document->path));
    }
    while (!document->judged && link_wait(deadline))
        continue;
    deadline = MIN(deadline, monotonic_ms() + SETTLE_MS);
    while (document->judged && document->unversioned && link_wait(deadline))
        continue;
    session.ready_by = 0;
    session.silences = document->judged ? 0 : session.silences + 1;
    return document->judged || fail_waiting(cause, "has said nothing of this version yet");
}

cJSON *session_ask(const char *method, cJSON *params, char **cause) {
    int64_t deadline = monotonic_ms() + REQUEST_MS;
    session.answer = NULL;
    session.asked = link_request(method, params);
    while (session.asked && link_wait(deadline))
        continue;
    if (session.asked)
        fail_waiting(cause, "did not answer in 20 s");
    else if (session.refusal)
        fail(cause, "refused: %.800s", session.refusal);
    session.asked = 0;
    return session.answer;
}
