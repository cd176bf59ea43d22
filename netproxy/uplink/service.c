#include "netproxy/uplink/service.h"

static char *key_header; /* the configured one, or NULL */
static bool speaks_messages;

/* The base's query goes to the end. */
static char *join(const char *route, const char *base) {
    const char *path = strchr(route, ' ') + 1, *query = strchrnul(base, '?');
    int base_len = (int)(query - base) - (query[-1] == '/');
    return xasprintf("%.*s%.*s/%s%s%s", (int)(path - route), route, base_len, base, path,
        *query ? (strchr(path, '?') ? "&" : "?") : "", query + (*query != '\0'));
}

void service_expand(struct endpoint *endpoint, const struct strv *options) {
    const char *base = pairs_get(options, "base_url"), *list = pairs_get(options, "list_url");
    for (size_t i = 1; base && i < endpoint->routes.len; i += 2) {
        AUTO_FREE char *route = endpoint->routes.item[i];
        endpoint->routes.item[i] = list && streq(endpoint->routes.item[i - 1], "models")
            ? xasprintf("GET %s", list)
            : join(route, base);
    }
    for (const char *const *method = WORDS("GET", "POST", "DELETE");
         *method && pairs_get(options, "mcp_url"); method++) {
        strv_add(&endpoint->routes, *method);
        strv_adopt(&endpoint->routes, xasprintf("%s %s", *method, pairs_get(options, "mcp_url")));
        endpoint->steerable = true;
    }
    PAIRS_EACH (name, value, options)
        if (streq(name, "header"))
            strv_add(&endpoint->headers, value);
        else if (has_prefix(name, "extra_headers."))
            strv_adopt(&endpoint->headers, xasprintf("%s: %s", strchr(name, '.') + 1, value));
    xreplace(&key_header, pairs_get(options, "api_key_header"));
    speaks_messages = streq(pairs_get(options, "api_backend"), "messages");
    if (speaks_messages)
        strv_add(&endpoint->headers, "anthropic-version: 2023-06-01");
}

void service_key_line(const char *key, bool is_token, struct buf *line) {
    const char *header = key_header;
    if (header == NULL)
        header = speaks_messages && !is_token ? "x-api-key" : "Authorization";
    if (*key)
        buf_printf(line, "%s: %s%s", header, strcasecmp(header, "authorization") ? "" : "Bearer ",
            key + strspn(key, " \t"));
}
