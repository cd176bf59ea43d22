/* The variables that tools get. */

/* A confined tool gets an allowlist, an unconfined one the rest too; neither gets a key. */
void environment_for_tools(bool confined, struct strv *variables);
void environment_for_terminal(struct strv *variables);
/* Adds the pairs http_proxy, https_proxy, no_proxy, ca_file and ca_path that the person has set. */
void environment_add_proxy_options(struct strv *options);
