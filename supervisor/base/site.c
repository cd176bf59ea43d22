#include "supervisor/includes.h"

#include <syslog.h>

/* Within what every syslog daemon takes whole. */
#define SYSLOG_PIECE 1900

static struct child pruner;

int site_connect(const char *path, bool datagrams) {
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int type = datagrams ? SOCK_DGRAM : SOCK_STREAM | SOCK_NONBLOCK;
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    return connect(fd, &address, sizeof(address)) < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool site_allows_endpoint(const char *url, const char *origin) {
    char *whole = temp_text("%s%s", origin, url + strlen(origin));
    whole[strlen(whole) - has_suffix(whole, "/")] = '\0';
    CONFIG_EACH (pin, FROM_REQUIREMENTS, "models.allowed_endpoints")
        if (streq(pin->value, origin) || streq(pin->value, whole))
            return true;
    return !config_required("models.allowed_endpoints");
}

bool site_allows_host(const char *list, const char *entry) {
    const struct strv *hosts = config_values(FROM_REQUIREMENTS, list);
    return !config_required(list) || host_entries_cover(hosts, entry);
}

/* Not syslog(3), which hides a failure and so would report what is not enforced. */
void site_mirror(struct bytes line) {
    if (!streq(config_required("audit.syslog"), "true"))
        return;
    AUTO_CLOSE int fd = site_connect(_PATH_LOG, true);
    for (size_t at = 0; at < line.len; at += SYSLOG_PIECE) {
        const char *message = temp_text("<%d>kigi[%d]: %s%.*s", LOG_AUTHPRIV | LOG_INFO, getpid(),
            at ? "+" : "", (int)MIN(SYSLOG_PIECE, line.len - at), line.data + at);
        if (fd < 0 || send(fd, message, strlen(message), 0) < 0)
            fatal(REQUIREMENTS " sends the audit log to /dev/log: %m; tell your administrator");
    }
}

void site_start_pruning(void) {
    static const struct peer peer = { "kigi-prune", child_no_routes };
    const char *days = config_required("session.keep_days");
    const char *sessions = days ? home_state_directory("sessions") : NULL;
    if (sessions == NULL)
        return;
    pruner = child_start(&peer, NULL);
    chan_send(pruner.chan, SUP_PRUNE, TEXT(sessions), NUM(strtol(days, NULL, 10)));
}

void site_finish_pruning(void) {
    child_stop(&pruner, true);
}
