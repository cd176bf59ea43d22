#include "worker/tools/library/market.h"

#include "worker/tools/library/shelf.h"
#include "worker/tools/path.h"
#include "worker/tools/project.h"

#define LIST_LIMIT (4U << 20)

cJSON *market_read(struct call *call, const char *top) {
    AUTO_FREE char *path = path_join(top, SHELF_MARKET);
    AUTO_BUF struct buf text = { 0 };
    return project_read(call, path, LIST_LIMIT, &text)
        ? NULL
        : json_parse(buf_text(&text), text.len, NULL);
}

const cJSON *market_by_name(const cJSON *market, const char *name) {
    JSON_EACH (entry, name ? json_get(market, "plugins") : NULL)
        if (streq(json_string(entry, "name"), name))
            return entry;
    return NULL;
}

char *market_place(const cJSON *market, const char *top, const cJSON *entry, char **cause) {
    const cJSON *far = json_get(entry, "source");
    const char *near = json_string(entry, "source"), *inner = json_text(far, "path"),
               *ref = json_text(far, json_string(far, "sha") ? "sha" : "ref");
    if (near == NULL) {
        fail(cause, "the marketplace only points to %s; install %s%s%s%s%s",
            json_text(entry, "name"), json_text(far, json_string(far, "url") ? "url" : "repo"),
            *ref ? "@" : "", ref, *inner ? "#" : "", inner);
        return NULL;
    }
    AUTO_FREE char *base =
        path_clean(*near == '.' ? "." : json_text(json_get(market, "metadata"), "pluginRoot"), top);
    AUTO_FREE char *place = path_resolve(near, base);
    if (place && path_within(place, top))
        return xstrdup(place);
    fail(cause, "%s lies outside its marketplace", json_text(entry, "name"));
    return NULL;
}

const cJSON *market_by_place(const cJSON *market, const char *top, const char *root) {
    const cJSON *found = NULL;
    JSON_EACH (entry, json_get(market, "plugins")) {
        AUTO_FREE char *cause = NULL, *place = market_place(market, top, entry, &cause);
        if (streq(place, root) && found)
            return NULL;
        found = streq(place, root) ? entry : found;
    }
    return found;
}
