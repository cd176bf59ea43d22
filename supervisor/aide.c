#include "supervisor/includes.h"

static struct aide {
    struct aide *next;
    char *host, *flag; /* "" for the signer; what would grant it */
    struct child child;
    struct strv source; /* the host's settings */
    struct flow *flow;
    int64_t question;
    bool granted; /* for this session */
} * aides;
static struct strv description;
static char *authority_key;

/* Also ends a token command. */
static void reply(void *context, const struct strv *result, const char *refusal) {
    struct aide *aide = context;
    const char *token =
        pairs_get(result ? result : &aide->source, result ? "access_token" : "api_key");
    chan_send(aide->child.chan, SUP_AIDE_ANSWER, NUM(aide->question), TEXT(refusal ? NULL : token),
        TEXT(refusal));
    flow_free(aide->flow);
    aide->flow = NULL;
}

static void on_signature_answer(void *aide, const char *choice, const char *reason) {
    AUDIT("approval", "subject", "an SSH signature", "choice", choice);
    if (streq(choice, "no"))
        call_report_blocked("an SSH signature", "");
    reply(aide, NULL, streq(choice, "no") ? "it has not been granted" : NULL);
}

static void on_credential_answer(void *context, const char *choice, const char *reason) {
    struct aide *aide = context;
    AUTO_FREE char *subject = xasprintf("the credential for %s", aide->host);
    AUDIT("approval", "subject", subject, "choice", choice);
    if (streq(choice, "no")) {
        pairs_set(&network_answers, aide->flag, choice);
        call_report_blocked(subject, aide->flag);
        reply(aide, NULL, "it has not been granted");
        return;
    }
    aide->granted = true;
    if (streq(choice, "project") || streq(choice, "all"))
        store_amend(streq(choice, "all") ? NULL : project_identity(), NULL,
            WORDS("credential", aide->host));
    if (!pairs_get(&aide->source, "api_key") && pairs_get(&aide->source, "auth_provider_command"))
        aide->flow = flow_start("command", &aide->source, NULL, reply, aide);
    else
        reply(aide, NULL, NULL);
}

static void ask_for_credential(struct aide *aide) {
    AUTO_STRV struct strv granted = { 0 };
    network_add_remembered("credential", &granted);
    PAIRS_EACH (name, value, &launch.flags)
        if (streq(name, "allow-credential"))
            strv_add(&granted, value);
    if (aide->granted || strv_has(&granted, aide->host))
        on_credential_answer(aide, "granted", "");
    else if (!ui_can_ask() || pairs_get(&network_answers, aide->flag))
        on_credential_answer(aide, "no", "");
    else
        ui_ask("credential", "Let tools act as you on this host, with your credential?",
            (struct bytes){ aide->host, strlen(aide->host) }, network_choices + 2,
            on_credential_answer, aide);
}

/* Question 0 only withdraws the one before. */
static bool on_ask(void *context, struct msg *msg) {
    struct aide *aide = context;
    ui_withdraw(aide);
    if (!(aide->question = msg_num(msg)) || aide->flow)
        return aide->flow == NULL;
    const char *request = msg_text(msg);
    if (*aide->host)
        ask_for_credential(aide);
    else if (ui_can_ask())
        ui_ask("signature", "Let a tool use your SSH key for this?",
            (struct bytes){ request, strlen(request) }, WORDS("once", "Yes, once"),
            on_signature_answer, aide);
    else
        on_signature_answer(aide, "no", "");
    return true;
}

static bool on_dial(void *context, struct msg *msg) {
    const struct aide *aide = context;
    AUTO_CLOSE int fd = *aide->host
        ? network_connect(&(struct strv){ 0 })
        : site_connect(pairs_text(&description, "ssh_agent"), SOCK_STREAM | SOCK_NONBLOCK);
    chan_send(aide->child.chan, SUP_AIDE_SERVER, FD(fd));
    return true;
}

static bool on_authority(void *context, struct msg *msg) {
    pairs_add(&description, "authority", authority_key ? NULL : msg_text(msg));
    return !authority_key && (authority_key = xstrdup(msg_text(msg)));
}

static void on_ended(void *context, const char *cause) {
    struct aide *aide = context;
    if (cause)
        ui_notice(NOTICE_WARNING, "%s", cause);
    child_stop(&aide->child, false);
    ui_withdraw(aide);
    reply(aide, NULL, NULL);
}

/* The signer has no route to the first. */
static const struct route routes[] = {
    { AIDE_AUTHORITY, ANY_STATE, on_authority },
    { AIDE_ASK, ANY_STATE, on_ask },
    { AIDE_DIAL, ANY_STATE, on_dial },
    { 0 },
};
static const struct peer presenter = { "kigi-proxy", routes, on_ended },
                         signer = { "kigi-signer", routes + 1, on_ended };

static struct chan *summon(struct aide *aide) {
    if (aide->child.chan)
        return aide->child.chan;
    aide->child = child_start(*aide->host ? &presenter : &signer, aide, false);
    const char *file = config_get("endpoints.ca_file");
    chan_send(*aide->host ? aide->child.chan : NULL, SUP_AIDE_SETUP, TEXT(aide->host),
        TEXT(pairs_get(&aide->source, "username")), TEXT(pairs_get(&description, "authority")),
        TEXT(authority_key), TEXT(file ? file : launch_variable("SSL_CERT_FILE")),
        TEXT(launch_variable("SSL_CERT_DIR")));
    return aide->child.chan;
}

static struct aide *find(const char *host, bool create) {
    struct aide *aide = aides;
    while (aide && !streq(aide->host, host))
        aide = aide->next;
    if (aide || !create)
        return aide;
    aide = xcalloc(1, sizeof(*aide));
    *aide = (struct aide){ aides, xstrdup(host),
        xasprintf(*host ? "--allow-credential %s" : "%s", host) };
    pairs_add(&description, *host ? "credential" : "ssh_agent",
        *host ? host : launch_variable("SSH_AUTH_SOCK"));
    return aides = aide;
}

const struct strv *aide_describe(void) {
    unsigned unread = aides ? 0 : FROM_PERSON;
    CONFIG_EACH (setting, unread, NULL) {
        if (!has_prefix(setting->name, "credentials.") || !*setting->key.item[1])
            continue;
        struct strv *source = &find(setting->key.item[1], true)->source;
        bool names = has_suffix(setting->name, ".env_key");
        pairs_add(&description, "variable", names ? setting->value : NULL);
        if (!names || launch_variable(setting->value))
            pairs_set(source, names ? "api_key" : setting->key.item[2],
                names ? launch_variable(setting->value) : setting->value);
    }
    /* The first presenter makes the authority, which a cell needs before its first command. */
    if (aides && *aides->host && !authority_key)
        chan_wait(summon(aides), -1);
    find("",
        launch_variable("SSH_AUTH_SOCK") &&
            (launch_flag("ssh-agent") || streq(config_get("sandbox.ssh_agent"), "true")));
    return &description;
}

bool aide_on_handover(void *context, struct msg *msg) {
    struct aide *aide = find(msg_text(msg), false);
    AUTO_CLOSE int client = msg_fd(msg);
    chan_send(aide ? summon(aide) : NULL, SUP_AIDE_CLIENT, FD(client));
    return aide != NULL;
}

void aide_stop_all(void) {
    for (struct aide *aide = aides; aide; aide = aide->next)
        on_ended(aide, NULL);
}
