/*
 * The models and providers, as kigi-parse gathered them from the person's files and variables. The
 * values of key variables and the administrator's pin on endpoints are applied here.
 *
 * An entry is pairs. The first, entry, is one of:
 *   choice        a [model.NAME] or a provider, in the order of preference
 *   shadowed      a provider that has the name of a [model.NAME], and so is only a prefix
 *   command       a token command or $BROWSER, with a pair word for each that may name a file
 * The first two have their settings, named as in the configuration, the strongest first, and these:
 *   name, provider, origin
 *   fault         why it cannot be used; forbidden, if that is the requirements
 *   prefix        of a bare provider: the name that goes before /model
 *   account       its name for kigi login; menu_line, how that offers it
 *   key           the model's own, which outranks a sign-in; fallback_key, the provider's. The
 *                 parser gives $key and $fallback_key for the variables that may hold them
 *   has_key       present if it has its own, perhaps in a header; has_command, for a token command
 *   is_entry      present for a [model.NAME], whose own name setting is the title
 *   has_provider  present if the account is a provider's, and not the entry's own
 *   is_own        present if the person configured it, so that it is offered without a credential
 *   is_company    present if it is beyond doubt the endpoint that [auth] is for
 *   needs_login   present if [auth] applies to it only after kigi login
 *   socket        of the service that holds a shared key
 *   needs_key     present if a request without a credential is pointless
 *   models, infer, embed   the routes of its uplink
 */

#define ENTRY_EACH(each, kind) \
    for (const struct strv *each = NULL; (each = provider_next(each, "entry", kind));)

/* Takes over the parser of the person's files, if one runs, to gather beside the launch. */
void provider_preload(struct child *parser);
/* After a change of the settings, and at the end. The next use gathers anew. */
void provider_forget(void);
/* The next entry in which that field has that value, or NULL. */
const struct strv *provider_next(const struct strv *after, const char *field, const char *value);
/* A copy of the entry of a [model.NAME], a provider, provider/model or a model of the gateway. */
struct strv *provider_resolve(const char *name);
