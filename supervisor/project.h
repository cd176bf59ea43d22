/* The project's own files, read through a cell. */

/* Reads them into the configuration, as far as they are trusted. A fault changes nothing. */
bool project_load(struct cell *cell);
/* The top of the repository, or else the workspace. */
const char *project_root(void);
/* What trust and grants are tied to: the root, or the main worktree of a linked one. */
const char *project_identity(void);
/* Takes both as given, by a parent or for a worktree. */
void project_adopt(const char *root, const char *identity);
/* Passes on the user's rules files and then the project's. */
void project_rules(struct cell *cell, cell_file_found *found);
