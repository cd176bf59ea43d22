/* The kigi home, and everything else that a later launch relies on. */

/* Checks the home, mints the device id and extracts the bundled skills, all as far as it can. */
void home_prepare(void);
#define home_path(name) temp_text("%s/%s", launch.kigi_home, name)
/* Opens a file of kigi's own, which is private and no link. */
#define home_open(path, flags) open(path, (flags) | O_NOFOLLOW | O_CLOEXEC, 0600)
/* A state directory, created if need be, or NULL with errno set. */
const char *home_state_directory(const char *name);
/* Opens a directory at any depth of the home, created if need be, through no link. Or -1. */
int home_open_directory(const char *name);
const char *home_preference_directory(void);
extern char home_device_id[];
/* The rg that tools run, or NULL. */
extern char *home_ripgrep;
/* Records a user-level source of configuration, so that no cell can change it. */
void home_note_source(const char *path);
/* Adds the directories of this launch, and what is sealed and secret. */
void home_seal(struct sandbox *sandbox);
/* Whether a profile or a person may grant this path. */
bool home_may_grant(const char *path);
/* Whether a stored grant is of memory, as an earlier kigi allowed. It then says that it is void. */
bool home_withholds(const char *path);
