#include "supervisor/includes.h"

#define STORE_VERSION 1
#define STORE_LIMIT (16 << 20)

static const char *const *const single_names = WORDS("enabled", "profile", "reads", "writes",
    "network", "planning", "inspect_only", "directory", "mode", "kigi");

static bool add_value(struct strv *pairs, const char *name, const cJSON *value) {
    const char *text = !cJSON_IsBool(value) ? cJSON_GetStringValue(value)
        : cJSON_IsTrue(value)               ? "true"
                                            : "false";
    pairs_add(pairs, name, text);
    return text != NULL;
}

enum store_status store_read(const char *path, struct strv *pairs) {
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, STORE_LIMIT, &text))
        return errno == ENOENT || errno == ENOTDIR ? STORE_MISSING : STORE_DAMAGED;
    AUTO_JSON cJSON *json = json_parse(buf_text(&text), text.len, NULL);
    bool whole = cJSON_IsObject(json) && json_int(json, "version", STORE_VERSION) == STORE_VERSION;
    JSON_EACH (member, whole ? json : NULL) {
        if (cJSON_IsArray(member))
            JSON_EACH (item, member)
                whole &= add_value(pairs, member->string, item);
        else if (!streq(member->string, "version"))
            whole &= add_value(pairs, member->string, member);
    }
    return whole ? STORE_READ : STORE_DAMAGED;
}

void store_require(const char *path, struct strv *pairs) {
    if (store_read(path, pairs) == STORE_DAMAGED)
        fatal("%s is unreadable, damaged or from a later kigi; mend or remove it", path);
}

bool store_write(const char *path, const struct strv *pairs) {
    AUTO_JSON cJSON *json = cJSON_CreateObject();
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
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, json);
    buf_putc(&text, '\n');
    return file_put(path, text.data, text.len);
}

static bool holds_pair(const char *const *pairs, const char *name, const char *value) {
    for (; pairs && pairs[0]; pairs += 2)
        if (streq(pairs[0], name) && (*pairs[1] == '\0' || streq(pairs[1], value)))
            return true;
    return false;
}

bool store_amend(const char *directory, const char *const *remove, const char *const *add) {
    AUTO_STRV struct strv before = { 0 }, after = { 0 };
    AUTO_FREE char *path = store_project_path(directory), *projects = home_path("projects");
    file_make_directories(projects);
    /* NFS keeps a lock on a directory to the one host. */
    AUTO_FREE char *lock_path = home_path("projects/.lock");
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);
    store_require(path, &before);
    PAIRS_EACH (name, value, &before)
        if (!holds_pair(remove, name, value))
            pairs_add(&after, name, value);
    for (; add && add[0]; add += 2)
        if (!holds_pair(strv_items(&after), add[0], add[1]))
            pairs_add(&after, add[0], add[1]);
    if (store_write(path, &after) && file_sync_name(path))
        return true;
    ui_notice(NOTICE_WARNING, "cannot save %s: %m", path);
    return false;
}

char *store_project_path(const char *directory) {
    char hash[HASH_TEXT_SIZE];
    const char *name = directory ? hash_text(directory, strlen(directory), hash) : "all";
    return xasprintf("%s/projects/%s.json", launch.kigi_home, name);
}

bool store_load(const char *directory, struct strv *pairs) {
    AUTO_FREE char *path = store_project_path(directory);
    store_require(path, pairs);
    return access(path, F_OK) == 0;
}

bool store_recall(const char *directory, const char *name, struct strv *values) {
    AUTO_STRV struct strv stored = { 0 };
    bool exists = store_load(directory, &stored);
    PAIRS_EACH (kind, value, &stored)
        if (streq(kind, name))
            strv_add(values, value);
    strv_sort(values);
    return exists;
}
