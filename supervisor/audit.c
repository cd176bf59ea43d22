#include "supervisor/includes.h"

#define ROTATE_AT (8 << 20)
#define KEPT_FILES 4

char *audit_path(void) {
    AUTO_FREE char *sessions = home_state_directory("sessions");
    return sessions ? xasprintf("%s/sandbox-events.jsonl", sessions) : NULL;
}

/* Under the lock of the file that path names, or that it named until another session did this. */
static void rotate_if_full(const char *path) {
    struct stat named;
    if (stat(path, &named) < 0 || named.st_size < ROTATE_AT)
        return;
    for (int age = KEPT_FILES; age > 0; age--) {
        AUTO_FREE char *older = xasprintf("%s.%d", path, age),
                       *newer = xasprintf("%s.%d", path, age - 1);
        rename(age > 1 ? newer : path, older);
    }
}

void audit_write(const char *event, const char *const *pairs) {
    char now[32];
    strftime(now, sizeof(now), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
    AUTO_STRV struct strv fields = { 0 };
    strv_add_all(&fields,
        WORDS("time", now, "device", home_device_id(), "session", journal_id(), "event", event));
    strv_add_all(&fields, pairs);
    AUTO_JSON cJSON *json = json_from_pairs(&fields);
    AUTO_BUF struct buf line = { 0 };
    cJSON_AddNumberToObject(json, "version", 1);
    json_print(&line, json);
    site_mirror(&line);

    static char *path;
    path = path ? path : audit_path();
    AUTO_CLOSE int fd =
        path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;
    buf_putc(&line, '\n');
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        rotate_if_full(path);
    off_t size = lseek(fd, 0, SEEK_END);
    if (fd < 0 || file_write_fd(fd, line.data, line.len))
        return;
    session_warn_once("events are missing from %s: %m", path);
    /* Half a line would spoil the next one too. */
    if (ftruncate(fd, size) < 0)
        log_debug("cannot mend %s: %m", path);
}
