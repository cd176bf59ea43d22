/* The way out for web_fetch and web_search. kigi-web gets one uplink for each approved subject. */

struct chan *web_start(struct job *job);
/* Gives the call's job an uplink that can get its URL, or run its search, and nothing else. */
void web_connect(struct call *call);
