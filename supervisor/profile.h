/* From a profile's name to a sandbox, and the administrator's floor under it. */

/* The profile that the configuration names, else "workspace". */
const char *profile_configured(bool may_be_off);
/* For "off" it describes what turning the sandbox on would give. */
struct sandbox *profile_resolve(const char *name);
/* "off", unless it is enabled. */
const char *profile_name(const struct sandbox *sandbox);
#define profile_network(sandbox) ((sandbox)->enabled ? (sandbox)->network : NETWORK_ALLOW)
/* Applies [sandbox] of the configuration: the network, and what the project tightens. */
void profile_apply_settings(struct sandbox *sandbox, bool chosen_by_person);
/* Adds a path that the person grants, after checking that it may be granted. */
bool profile_grant(struct sandbox *sandbox, const char *path, bool writable);
/* The same for a directory that exists, to be written, unless the profile writes nothing. */
bool profile_add_directory(struct sandbox *sandbox, const char *path);
bool profile_allow_host(struct sandbox *sandbox, const char *entry);
/* Stops the launch for a malformed glob or host entry in any file. */
void profile_check_settings(void);

/* Whether the requirements file allows a profile, "off" included. */
bool profile_is_allowed(const char *name);
/* What to use in place of a profile that it does not allow. */
const char *profile_fallback(void);
bool profile_allows_network(int mode);
/* Adds the denials of every file, and lowers the network to the required maximum. */
void profile_apply_floor(struct sandbox *sandbox);
