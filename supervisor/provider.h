/* Providers, and the settings of a model gathered from everywhere that they can come from. */
#pragma once

#include "lib/strv.h"

/*
 * Resolves a [model.NAME], a provider or provider/model to pairs named as in the configuration,
 * the strongest first, and these:
 *   name, provider, origin
 *   account       its name for kigi login
 *   key           the model's own, which outranks a sign-in; fallback_key, the provider's
 *   has_provider  present if the account is a provider's, and not the entry's own
 *   built_in      present for a provider of kigi's table
 *   is_company    present if it is beyond doubt the endpoint that [auth] is for
 *   needs_login   present if [auth] applies to it only after kigi login
 *   needs_key     present if a request without a credential is pointless
 */
bool provider_resolve(const char *name, struct strv *model, char **cause);
/* Appends the ids of the gateway, the configured providers and the built-in ones. */
void provider_list(struct strv *ids);
/* Appends each NAME of the [table.NAME] sections. */
void provider_sections(const char *table, struct strv *names);
/* Adds the model's certificate files to the options of an uplink. */
void provider_add_tls(const struct strv *model, struct strv *options);
