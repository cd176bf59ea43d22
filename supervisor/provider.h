/* Providers, and the settings of a model gathered from everywhere that they can come from. */

/*
 * Resolves a [model.NAME], a provider or provider/model to pairs named as in the configuration,
 * the strongest first, and these:
 *   name, provider, origin
 *   account       its name for kigi login
 *   key           the model's own, which outranks a sign-in; fallback_key, the provider's
 *   has_key       present if it has its own, perhaps in a header; has_command, for a token command
 *   is_entry      present for a [model.NAME], whose own name setting is the title
 *   has_provider  present if the account is a provider's, and not the entry's own
 *   built_in      present for a provider of kigi's table
 *   is_company    present if it is beyond doubt the endpoint that [auth] is for
 *   needs_login   present if [auth] applies to it only after kigi login
 *   socket        of the service that holds a shared key
 *   forbidden     present, after a failure, if the requirements rule its endpoint out
 *   needs_key     present if a request without a credential is pointless
 */
bool provider_resolve(const char *name, struct strv *model, char **cause);
/* Appends the [model.NAME] entries if asked, the gateway, the configured providers and the rest. */
void provider_list(struct strv *ids, bool with_models);
/* Appends the pairs that a process may see. names are shell patterns with | between them. */
void provider_pick(const struct strv *model, const char *names, struct strv *picked);
