#include "supervisor/includes.h"

struct chan *web_start(struct job *job, char **cause) {
    job_add_settings(job, FROM_PERSON, "toolset.web_*.timeout_secs");
    if (boundary_sandbox()->network != NETWORK_DENY)
        return job_in_helper(job, "kigi-web");
    fail(cause, "The network mode is deny, which switches off %s.", job->name);
    return NULL;
}

void web_connect(struct call *call) {
    AUTO_STRV struct strv routes = { 0 }, hosts = { 0 };
    struct uplink *uplink = &call->uplink;
    bool searches = call->tool->kind == TOOL_WEB_SEARCH;
    const char *url = searches ? config_get("toolset.web_search.endpoint") : call->subject;
    uplink_stop(uplink);
    if (url == NULL) {
        chan_send(call->job, SUP_UPLINK, FD(-1));
        return;
    }
    strv_add(&routes, "get");
    strv_adopt(&routes, xasprintf("GET %s", url));
    strv_add_all(&uplink->options,
        searches ? WORDS("query_params.format", "json", "query_params.q", call->subject)
                 : WORDS("page", "true"));
    pairs_add(&uplink->options, "ca_file", config_get("endpoints.ca_file"));
    config_values(FROM_PERSON, "toolset.web_fetch.allowed_domains", &hosts);
    /* The person chose the search endpoint, so its host needs no question. */
    xreplace(&uplink->tunnel_to, searches ? url : NULL);
    AUTO_CLOSE int proxy = searches ? -1 : network_connect(&hosts),
                   fd = uplink_start(uplink, &routes, &(struct strv){ 0 }, proxy);
    chan_send(call->job, SUP_UPLINK, FD(fd));
}
