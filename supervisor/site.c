#include "supervisor/includes.h"

#include <syslog.h>

/* Within what every syslog daemon takes whole. */
#define SYSLOG_PIECE 1900

static struct child pruner;

int site_connect(const char *path, int type) {
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    int failed = connect(fd, (struct sockaddr *)&address, sizeof(address));
    return failed ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool site_allows_endpoint(const char *url, const char *origin) {
    AUTO_FREE char *whole = xasprintf("%s%s", origin, url + strlen(origin));
    whole[strlen(whole) - has_suffix(whole, "/")] = '\0';
    CONFIG_EACH (pin, FROM_REQUIREMENTS, "models.allowed_endpoints")
        if (streq(pin->value, origin) || streq(pin->value, whole))
            return true;
    return !config_required("models.allowed_endpoints");
}

/* Not syslog(3), which hides a failure and so would report what is not enforced. */
void site_mirror(const struct buf *line) {
    if (!streq(config_required("audit.syslog"), "true"))
        return;
    AUTO_CLOSE int fd = site_connect(_PATH_LOG, SOCK_DGRAM);
    for (size_t at = 0; at < line->len; at += SYSLOG_PIECE) {
        AUTO_FREE char *message = xasprintf("<%d>kigi[%d]: %s%.*s", LOG_AUTHPRIV | LOG_INFO,
            getpid(), at ? "+" : "", SYSLOG_PIECE, line->data + at);
        if (fd < 0 || send(fd, message, strlen(message), 0) < 0)
            fatal("/etc/kigi/requirements.toml sends the audit log to " _PATH_LOG
                  ": %m; tell your administrator");
    }
}

void site_start_pruning(void) {
    static const struct route none[] = { { 0 } };
    static const struct peer peer = { "kigi-prune", none };
    const char *days = config_required("session.keep_days");
    AUTO_FREE char *sessions = days ? home_state_directory("sessions") : NULL;
    if (sessions == NULL)
        return;
    pruner = child_start(&peer, NULL, false);
    chan_send(pruner.chan, SUP_PRUNE, TEXT(sessions), NUM(strtol(days, NULL, 10)));
}

void site_finish_pruning(void) {
    child_stop(&pruner, true);
}
