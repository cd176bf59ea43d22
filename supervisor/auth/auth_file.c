#include "supervisor/includes.h"

enum { AUTH_VERSION = 1, AUTH_LIMIT = 1 << 20 };

/* Byte 0 guards the file, and each origin has a later byte for its renewals. */
static int lock_byte(off_t offset, int command) {
    int fd = open(home_path("auth.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct flock range = { .l_type = F_WRLCK, .l_start = offset, .l_len = 1 };
    if (fd < 0 || fcntl(fd, command, &range) == 0)
        return fd;
    close(fd);
    return -1;
}

int auth_file_claim(const char *origin) {
    const char *digits = temp_text("%.7s", temp_hash(bytes_of(origin)));
    return lock_byte(1 + strtol(digits, NULL, 16), F_OFD_SETLK);
}

static cJSON *load(const char *path) {
    struct buf *text = temp_buf();
    bool found = file_read(AT_FDCWD, path, AUTH_LIMIT, text);
    if (!found && errno != ENOENT && errno != ENOTDIR)
        return failure("cannot read %s: %m", path);
    if (!found)
        buf_printf(text, "{\"version\":%d,\"credentials\":{}}", AUTH_VERSION);
    cJSON *json = temp_json(json_parse(buf_text(text), text->len, NULL));
    cJSON *credentials = json_get(json, "credentials");
    bool whole = json_int(json, "version", 0) == AUTH_VERSION && cJSON_IsObject(credentials);
    /* A date in place of seconds would pass for a moment in 1970. */
    JSON_EACH (entry, credentials)
        whole = whole && json_string(entry, "access_token") &&
            !strpbrk(json_text(entry, "expires_at"), "-:");
    const char *remedy = "is left as it is: mend it, or remove it and run kigi login";
    return whole ? json : failure("%s is damaged or from a later kigi, and %s", path, remedy);
}

static struct strv *get_entry(const cJSON *json, const char *origin) {
    const cJSON *object = json_get(json_get(json, "credentials"), origin);
    struct strv *entry = temp_list();
    JSON_EACH (member, object)
        if (cJSON_IsNumber(member))
            pairs_add_num(entry, member->string, json_int(object, member->string, 0));
        else
            pairs_add(entry, member->string, cJSON_GetStringValue(member));
    return entry;
}

struct strv *auth_file_read(const char *origin) {
    const cJSON *json = load(home_path("auth.json"));
    return json ? get_entry(json, origin) : NULL;
}

bool auth_file_same(const struct strv *a, const struct strv *b) {
    return streq(pairs_text(a, "access_token"), pairs_text(b, "access_token")) &&
        streq(pairs_text(a, "refresh_token"), pairs_text(b, "refresh_token")) &&
        streq(pairs_text(a, "expires_at"), pairs_text(b, "expires_at"));
}

bool auth_file_write(const char *origin, const struct strv *entry, const struct strv *expected) {
    const char *path = home_path("auth.json");
    AUTO_CLOSE int lock = lock_byte(0, F_OFD_SETLKW);
    cJSON *json = lock >= 0 ? load(path) : failure("cannot lock %s: %m", path);
    if (json == NULL || (expected && !auth_file_same(expected, get_entry(json, origin))))
        return json != NULL;

    cJSON *credentials = json_get(json, "credentials");
    for (cJSON *old; (old = origin ? json_get(credentials, origin) : json_first(credentials));)
        cJSON_Delete(cJSON_DetachItemViaPointer(credentials, old));
    if (entry)
        cJSON_AddItemToObject(credentials, origin, json_from_pairs(entry));
    const struct buf *text = json_line(json);
    return file_replace(path, text->data, text->len) || failure("cannot save %s: %m", path);
}
