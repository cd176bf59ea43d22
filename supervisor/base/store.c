#include "supervisor/includes.h"

enum { STORE_VERSION = 1, STORE_LIMIT = 16 << 20 };

static const char *const *const single_names = WORDS("enabled", "profile", "reads", "writes",
    "network", "planning", "inspect_only", "directory", "mode", "kigi");

static bool add_value(struct strv *pairs, const char *name, const cJSON *value) {
    const char *text = cJSON_IsBool(value) ? TRUTH(cJSON_IsTrue(value)) : value->valuestring;
    pairs_add(pairs, name, text);
    return text != NULL;
}

struct strv *store_read(const char *path) {
    struct strv *pairs = temp_list();
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, STORE_LIMIT, &text))
        return errno == ENOENT || errno == ENOTDIR ? pairs : NULL;
    AUTO_JSON cJSON *json = json_parse(buf_text(&text), text.len, NULL);
    bool whole = cJSON_IsObject(json) && json_int(json, "version", STORE_VERSION) == STORE_VERSION;
    JSON_EACH (member, whole ? json : NULL)
        if (cJSON_IsArray(member))
            JSON_EACH (item, member)
                whole &= add_value(pairs, member->string, item);
        else if (!streq(member->string, "version"))
            whole &= add_value(pairs, member->string, member);
    return whole ? pairs : NULL;
}

struct strv *store_require(const char *path) {
    struct strv *pairs = store_read(path);
    if (pairs == NULL)
        fatal("%s is unreadable, damaged or from a later kigi; mend or remove it", path);
    return pairs;
}

bool store_write(const char *path, const struct strv *pairs) {
    cJSON *json = temp_json(cJSON_CreateObject());
    cJSON_AddNumberToObject(json, "version", STORE_VERSION);
    PAIRS_EACH (name, value, pairs) {
        bool truth = streq(value, "true") || streq(value, "false");
        cJSON *item = truth ? cJSON_CreateBool(*value == 't') : cJSON_CreateString(value);
        cJSON *array = json_get(json, name);
        if (word_index(single_names, name) >= 0)
            cJSON_AddItemToObject(json, name, item);
        else
            cJSON_AddItemToArray(array ? array : cJSON_AddArrayToObject(json, name), item);
    }
    const struct buf *text = json_line(json);
    return file_put(path, text->data, text->len);
}

const char *store_project_path(const char *directory) {
    const char *name = directory ? temp_hash(bytes_of(directory)) : "all";
    return temp_text("%s/projects/%s.json", launch.kigi_home, name);
}

struct strv *store_recall(const char *directory, const char *name) {
    struct strv *values = pairs_values(store_require(store_project_path(directory)), name);
    strv_sort(values);
    return values;
}

static bool holds_pair(const struct strv *pairs, const char *name, const char *value) {
    PAIRS_EACH (held, held_value, pairs)
        if (streq(held, name) && (*held_value == '\0' || streq(held_value, value)))
            return true;
    return false;
}

bool store_amend(const char *directory, const struct strv *remove, const struct strv *add) {
    const char *path = store_project_path(directory);
    struct strv *after = temp_list();
    file_make_directories(home_path("projects"));
    /* NFS keeps a lock on a directory to the one host. */
    AUTO_CLOSE int lock = home_open(home_path("projects/.lock"), O_RDWR | O_CREAT);
    flock(lock, LOCK_EX);
    PAIRS_EACH (name, value, store_require(path))
        pairs_add(after, name, holds_pair(remove, name, value) ? NULL : value);
    PAIRS_EACH (name, value, add)
        pairs_add(after, name, holds_pair(after, name, value) ? NULL : value);
    if (store_write(path, after) && file_sync_name(path))
        return true;
    ui_warn("cannot save %s: %m", path);
    return false;
}
