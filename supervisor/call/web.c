#include "supervisor/includes.h"

struct chan *web_start(struct job *job) {
    if (boundary_now->network == NETWORK_DENY)
        return failure("The network mode is deny, which switches off %s.", job->name);
    strv_append(job->options, config_pairs(FROM_PERSON, "toolset.web_*.timeout_secs"));
    return job_in_helper(job, "kigi-web");
}

void web_connect(struct call *call) {
    bool searches = call->tool->kind == TOOL_WEB_SEARCH;
    const char *url = searches ? config_get("toolset.web_search.endpoint") : call->subject;
    /* The person chose the search endpoint, so its host needs no question. */
    struct strv *options = searches
        ? PAIRS("query_params.format", "json", "query_params.q", call->subject, "tunnels", url)
        : PAIRS("page", "true");
    pairs_add(options, "ca_file", config_get("endpoints.ca_file"));
    const struct strv *hosts = config_values(FROM_PERSON, "toolset.web_fetch.allowed_domains");
    const struct strv *route = PAIRS("get", temp_text("GET %s", either(url, "")));
    AUTO_CLOSE int proxy = searches ? -1 : network_connect(hosts);
    AUTO_CLOSE int fd = url ? uplink_start(&call->uplink, options, route, NULL, proxy) : -1;
    chan_send(call->job, SUP_UPLINK, FD(fd));
}
