/* What the settings of a model's endpoint mean for a request: its address, headers and key. */
#pragma once

#include "lib/buf.h"
#include "netproxy/uplink/endpoint.h"

/* Joins the routes to the option base_url, and adds the headers that the options call for. */
void service_expand(struct endpoint *endpoint, const struct strv *options);
/* Appends the header line that carries a key or a bearer token, unless that is "". */
void service_key_line(const char *key, bool is_token, struct buf *line);
