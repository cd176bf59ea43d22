/*
 * The processes that use a secret for a cell: a kigi-proxy for each host with a credential, and
 * kigi-signer for the SSH agent. Each starts at its first client.
 */

/*
 * Pairs with no secret: credential for each host, variable for its env_key, authority, ssh_agent.
 */
const struct strv *aide_describe(void);
/* Whether the person has asked for the SSH agent. */
bool aide_signs(void);
/* The handler of PROXY_HANDOVER. */
bool aide_on_handover(void *context, struct msg *msg);
void aide_stop_all(void);
