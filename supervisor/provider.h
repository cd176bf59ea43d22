/* The providers that an exported key is enough for. */
#pragma once

struct provider {
	const char *id, *base_url, *api_backend;
	const char *key_variables; /* separated by spaces; none for a local server */
};

/* Ends with a NULL id. */
extern const struct provider providers[];

const struct provider *provider_find(const char *id);
const char *provider_base_url(const struct provider *provider);
/* From [platforms.ID] or the environment, or NULL. */
const char *provider_key(const struct provider *provider);
