#include "supervisor/includes.h"

static struct aide {
    struct aide *next;
    char *host; /* "" for the signer */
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
    const char *key = pairs_get(&aide->source, "api_key");
    const char *token = refusal ? NULL : either(pairs_get(result, "access_token"), key);
    chan_send(aide->child.chan, SUP_AIDE_ANSWER, NUM(aide->question), TEXT(token), TEXT(refusal));
    flow_stop(&aide->flow);
}

static void on_signature_answer(void *aide, const char *choice, const char *reason) {
    AUDIT("approval", "subject", "an SSH signature", "choice", choice);
    if (streq(choice, "no"))
        call_report_blocked("an SSH signature", "");
    reply(aide, NULL, streq(choice, "no") ? "it has not been granted" : NULL);
}

static const char *granting_flag(const struct aide *aide) {
    return temp_text("--allow-credential %s", aide->host);
}

static void on_credential_answer(void *context, const char *choice, const char *reason) {
    struct aide *aide = context;
    const char *subject = temp_text("the credential for %s", aide->host);
    AUDIT("approval", "subject", subject, "choice", choice);
    if (streq(choice, "no")) {
        pairs_set(&network_answers, granting_flag(aide), choice);
        call_report_blocked(subject, granting_flag(aide));
        reply(aide, NULL, "it has not been granted");
        return;
    }
    aide->granted = true;
    network_remember("credential", aide->host, choice);
    if (!pairs_get(&aide->source, "api_key") && pairs_get(&aide->source, "auth_provider_command"))
        aide->flow = flow_start("command", &aide->source, NULL, reply, aide);
    else
        reply(aide, NULL, NULL);
}

/* Question 0 only withdraws the one before. */
static bool on_ask(void *context, struct msg *msg) {
    struct aide *aide = context;
    ui_withdraw(aide);
    if (!(aide->question = msg_num(msg)) || aide->flow)
        return aide->flow == NULL;
    if (*aide->host == '\0')
        ui_ask("signature", "Let a tool use your SSH key for this?", bytes_of(msg_text(msg)),
            WORDS("once", "Yes, once"), on_signature_answer, aide);
    else if (aide->granted || strv_has(network_remembered("credential"), aide->host) ||
        strv_has(launch_values("allow-credential"), aide->host))
        on_credential_answer(aide, "granted", "");
    else if (pairs_get(&network_answers, granting_flag(aide)))
        on_credential_answer(aide, "no", "");
    else
        ui_ask("credential", "Let tools act as you on this host, with your credential?",
            bytes_of(aide->host), network_choices + 2, on_credential_answer, aide);
    return true;
}

static void on_dial(void *context, struct msg *msg) {
    const struct aide *aide = context;
    const char *socket = pairs_text(&description, "ssh_agent");
    AUTO_CLOSE int fd = *aide->host ? network_connect(NULL) : site_connect(socket, false);
    chan_send(aide->child.chan, SUP_AIDE_SERVER, FD(fd));
}

static bool on_authority(void *context, struct msg *msg) {
    pairs_add(&description, "authority", authority_key ? NULL : msg_text(msg));
    return !authority_key && (authority_key = xstrdup(msg_text(msg)));
}

static void on_ended(void *context, const char *cause) {
    struct aide *aide = context;
    if (cause)
        ui_tell(NOTICE_WARNING, cause);
    child_stop(&aide->child, false);
    ui_withdraw(aide);
    flow_stop(&aide->flow);
}

/* The signer has no route to the first. */
static const struct route routes[] = { { AIDE_AUTHORITY, ANY_STATE, on_authority },
    { AIDE_ASK, ANY_STATE, on_ask }, { AIDE_DIAL, ANY_STATE, .take = on_dial }, { 0 } };
static const struct peer presenter = { "kigi-proxy", routes, on_ended },
                         signer = { "kigi-signer", routes + 1, on_ended };

static struct chan *summon(struct aide *aide) {
    if (aide->child.chan)
        return aide->child.chan;
    aide->child = child_start(*aide->host ? &presenter : &signer, aide);
    const char *file = either(config_get("endpoints.ca_file"), launch_variable("SSL_CERT_FILE"));
    chan_send(*aide->host ? aide->child.chan : NULL, SUP_AIDE_SETUP, TEXT(aide->host),
        TEXT(pairs_get(&aide->source, "username")), TEXT(pairs_get(&description, "authority")),
        TEXT(authority_key), TEXT(file), TEXT(launch_variable("SSL_CERT_DIR")));
    return aide->child.chan;
}

static struct aide *find(const char *host, bool create) {
    struct aide *aide = aides;
    while (aide && !streq(aide->host, host))
        aide = aide->next;
    if (aide || !create)
        return aide;
    pairs_add(&description, *host ? "credential" : "ssh_agent",
        *host ? host : launch_variable("SSH_AUTH_SOCK"));
    return aides = NEW(struct aide, aides, xstrdup(host));
}

bool aide_signs(void) {
    return launch_flag("ssh-agent") || streq(config_get("sandbox.ssh_agent"), "true");
}

const struct strv *aide_describe(void) {
    unsigned unread = aides ? 0 : FROM_PERSON;
    CONFIG_EACH (setting, unread, "credentials.[!.]*") {
        struct strv *source = &find(setting->key.item[1], true)->source;
        bool names = has_suffix(setting->name, ".env_key");
        const char *value = names ? launch_variable(setting->value) : setting->value;
        pairs_add(&description, "variable", names ? setting->value : NULL);
        if (value)
            pairs_set(source, names ? "api_key" : setting->key.item[2], value);
    }
    /* The first presenter makes the authority, which a cell needs before its first command. */
    if (aides && *aides->host && !authority_key)
        chan_wait(summon(aides), -1);
    find("", launch_variable("SSH_AUTH_SOCK") && aide_signs());
    return &description;
}

bool aide_on_handover(void *context, struct msg *msg) {
    struct aide *aide = find(msg_text(msg), false);
    chan_send(aide ? summon(aide) : NULL, SUP_AIDE_CLIENT, msg->field[1]);
    return aide != NULL;
}

void aide_stop_all(void) {
    for (struct aide *aide = aides; aide; aide = aide->next)
        on_ended(aide, NULL);
}
