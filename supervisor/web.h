/* The way out for web_fetch and web_search. kigi-web gets one uplink for each approved subject. */

struct chan *web_start(struct job *job, char **cause);
/* Gives the job an uplink that can get this URL, or run this search, and nothing else. */
void web_connect(struct chan *job, const char *tool, const char *subject);
/* Ends that job's uplink, if it has one. */
void web_disconnect(const struct chan *job);
