#include "worker/sessions/choose.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/sessions/request.h"
#include "worker/sessions/shelf.h"

#define HOLDER_LIMIT 256

static const char *given(const char *name) {
    return pairs_get(&request.setup, name);
}

static char *checked_uuid(const char *text) {
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    char *uuid = xstrdup(text);
    for (size_t i = 0; i < sizeof(shape); i++) {
        if (shape[i] == 'x' ? !isxdigit((unsigned char)uuid[i]) : uuid[i] != shape[i])
            fatal("\"%s\" is not a session id, which is a UUID", text);
        uuid[i] = (char)tolower((unsigned char)uuid[i]);
    }
    return uuid;
}

/* The directory of the place's session with that id, or NULL. */
static char *find_in(const char *place, const char *id) {
    AUTO_FREE char *directory = xasprintf("%s/%s", place, id);
    return shelf_is_session(directory, &(struct stat){ 0 }) ? xstrdup(directory) : NULL;
}

static char *find_here(const char *id) {
    return given("sessions") ? find_in(request.places.item[0], id) : NULL;
}

static char *find_named(const char *text) {
    AUTO_FREE char *id = checked_uuid(text);
    AUTO_STRV struct strv places = { 0 };
    char *directory = find_here(id);
    if (directory)
        return directory;
    if (given("sessions"))
        shelf_entries(given("sessions"), &places);
    STRV_EACH (place, &places) {
        AUTO_FREE char *elsewhere = find_in(place, id);
        if (elsewhere)
            fatal("session %s belongs to another directory (%s): resume it from there", id,
                strrchr(place, '/') + 1);
    }
    fatal("there is no session %s in %s", id, given("cwd"));
}

static char *find_latest(void) {
    struct shelf shelf = { 0 };
    if (given("sessions"))
        shelf_add(&shelf, request.places.item[0]);
    if (shelf.len == 0)
        fatal("there is no session to continue in %s", given("cwd"));
    shelf_sort(&shelf);
    char *directory = xstrdup(shelf.session[0].directory);
    shelf_free(&shelf);
    return directory;
}

/* The supervisor's own lock decides; this names whoever is in its way. */
static void require_unused(const char *directory) {
    AUTO_FREE char *journal = xasprintf("%s/" JOURNAL_NAME, directory),
                   *note = xasprintf("%s/holder", directory);
    AUTO_CLOSE int fd = open(journal, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUF struct buf holder = { 0 };
    if (flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        fatal("cannot open session %s: another kigi is using it (%s)", strrchr(directory, '/') + 1,
            file_read(AT_FDCWD, note, HOLDER_LIMIT, &holder) ? buf_text(&holder) : "unknown");
}

static void fork_as(const char *parent, const char *id) {
    AUTO_FREE char *child = xasprintf("%s/%s", request.places.item[0], id);
    if (mkdir(child, 0700) < 0)
        fatal("cannot fork as %s: %s", id, errno == EEXIST ? "it already exists" : strerror(errno));
    request_confine(WORDS(parent), WORDS(child));
    shelf_copy(parent, child);
    pairs_add(&request.facts, "forked", "true");
}

void choose_session(void) {
    const char *resume = given("resume"), *fresh = given("session-id");
    bool resumes = resume || given("continue"), forks = given("fork-session");
    if (forks && !resumes)
        fatal("--fork-session needs --continue or --resume");
    if (!!resume + (fresh && !forks) + !!given("continue") > 1)
        fatal("choose one of --continue, --resume and --session-id");
    AUTO_FREE char *id = checked_uuid(fresh ? fresh : request.words.item[0]);
    AUTO_FREE char *found = resume ? find_named(resume) : resumes ? find_latest() : find_here(id);
    if (found && !resumes)
        fatal("session %s already exists: resume it with -r", id);
    if (forks)
        fork_as(found, id);
    else if (found)
        require_unused(found);
    pairs_add(&request.facts, "id", found && !forks ? strrchr(found, '/') + 1 : id);
}
