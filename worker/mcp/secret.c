#include "worker/mcp/secret.h"

#include <fnmatch.h>

/* A password such as "postgres" is also a word that results need. */
#define SHORTEST_STRUCK 12
/* Below these, a value is a switch or a number: with a telling name, and with any other. */
#define SHORTEST_NAMED 6
#define SHORTEST_UNNAMED 16

static bool is_telling(const char *name) {
    return fnmatch("@(*@(key|token|secret|pass|credential|authorization)*|*[-_]@(pat|auth))", name,
               FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_path(const char *value) {
    return *value == '/' || has_prefix(value, "~/") || has_prefix(value, "./");
}

static void note(struct strv *server, const char *start, size_t len) {
    AUTO_FREE char *secret = xstrndup(start, len);
    pairs_add(server, len >= SHORTEST_STRUCK ? "secret" : "short_secret", len ? secret : NULL);
}

void secret_note_value(struct strv *server, const char *name, const char *value) {
    const char *scheme = strstr(value, "://"), *bearer = strstr(value, "Bearer ");
    if (bearer) {
        bearer += strlen("Bearer ");
        note(server, bearer, strcspn(bearer, " \""));
    } else if (scheme) {
        const char *user = scheme + strlen("://"), *at = memrchr(user, '@', strcspn(user, "/"));
        const char *colon = at ? memchr(user, ':', (size_t)(at - user)) : NULL;
        if (at)
            note(server, user, (size_t)(at - user));
        if (colon)
            note(server, colon + 1, (size_t)(at - colon - 1));
    } else if (is_telling(name) && !is_path(value) && strlen(value) >= SHORTEST_NAMED) {
        note(server, value, strlen(value));
    }
}

void secret_note_all(struct strv *server) {
    AUTO_STRV struct strv found = { 0 };
    const char *flag = "";
    PAIRS_EACH (field, word, server) {
        if (!streq(field, "env") && !streq(field, "arg"))
            continue;
        AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
        if (strchr(word, '='))
            secret_note_value(&found, name, strchr(word, '=') + 1);
        if (streq(field, "arg") && *word != '-')
            secret_note_value(&found, flag, word);
        flag = *word == '-' && !strchr(word, '=') ? word : "";
    }
    strv_add_all(server, strv_items(&found));
}

bool secret_may_be_held(const struct strv *server) {
    PAIRS_EACH (field, entry, server) {
        const char *value = streq(field, "env") ? strchr(entry, '=') : NULL;
        if (has_suffix(field, "secret") ||
            (value && !is_path(value + 1) && strlen(value + 1) >= SHORTEST_UNNAMED))
            return true;
    }
    return false;
}
