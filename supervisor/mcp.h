/* MCP servers. Each has a kigi-mcp, and for that a cell of its own or uplinks through the proxy. */

/* The handler of AGENT_WANTS_SERVERS. Until then nothing is done, so nothing delays the launch. */
void mcp_wake(void *context, struct msg *msg);
/* Brings the servers in line with the settings. With new_cells, the local ones all restart. */
void mcp_renew(bool new_cells);
/* Says how far a call of server__tool reaches. Only the server can know that a tool just reads. */
void mcp_qualify(struct request *request);
/* Gives a job to the client of the server that its tool_name begins with. */
struct chan *mcp_start_job(struct job *job);
/* The command mcp, and the subcommand. Their verbs are in worker/mcp/resolve.c. */
bool mcp_command(const struct strv *words);
void mcp_subcommand(void);
/* Gives the remote ones a moment to delete their sessions. */
void mcp_stop_all(void);
