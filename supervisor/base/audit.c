#include "supervisor/includes.h"

enum { ROTATE_AT = 8 << 20, KEPT_FILES = 4 };

const char *audit_path(void) {
    static char *path;
    const char *sessions = path ? NULL : home_state_directory("sessions");
    path = sessions ? xasprintf("%s/sandbox-events.jsonl", sessions) : path;
    return either(path, "");
}

/* Under the lock of the file that path names, or that it named until another session did this. */
static void rotate_if_full(const char *path) {
    struct stat named;
    bool full = stat(path, &named) == 0 && named.st_size >= ROTATE_AT;
    for (int age = KEPT_FILES; full && age > 0; age--)
        rename(age > 1 ? temp_text("%s.%d", path, age - 1) : path, temp_text("%s.%d", path, age));
}

void audit_write(const char *event, const struct strv *pairs) {
    char now[32];
    strftime(now, sizeof(now), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
    struct strv *head = PAIRS("time", now, "device", home_device_id, "session", journal_id);
    cJSON *json = temp_json(json_from_pairs(strv_append(PAIRS_ADD(head, "event", event), pairs)));
    cJSON_AddNumberToObject(json, "version", 1);
    struct buf *line = json_line(json);
    site_mirror((struct bytes){ line->data, line->len - 1 });

    const char *path = audit_path();
    AUTO_CLOSE int fd = home_open(path, O_WRONLY | O_APPEND | O_CREAT);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        rotate_if_full(path);
    off_t size = lseek(fd, 0, SEEK_END);
    if (fd < 0 || file_write_fd(fd, line->data, line->len))
        return;
    ui_warn_once("events are missing from %s: %m", path);
    /* Half a line would spoil the next one too. */
    if (ftruncate(fd, size) < 0)
        log_debug("cannot mend %s: %m", path);
}
