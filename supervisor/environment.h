/* The variables that tools get, as NAME=VALUE. */

/* A confined tool gets an allowlist, an unconfined one the rest too; neither gets a key. */
struct strv *environment_for_tools(bool confined);
struct strv *environment_for_terminal(void);
/* The pairs http_proxy, https_proxy, no_proxy, ca_file and ca_path that the person has set. */
struct strv *environment_proxy_options(void);
