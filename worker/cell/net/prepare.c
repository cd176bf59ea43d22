/* The files and variables by which a cell's programs find the name server, settings and aides. */
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "policy/host.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/guard.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/tier.h"

#define BUNDLE_LIMIT (8U << 20)

/* How each file that may be made comes to be used. */
static const struct use {
    const char *name, *variable, *stands_in_for;
} uses[] = {
    { "resolv.conf", NULL, "/etc/resolv.conf" },
    { "hosts", NULL, "/etc/hosts" },
    { "ssh_config", NULL, "/etc/ssh/ssh_config" },
    { "gitconfig", "GIT_CONFIG_SYSTEM" },
    { "npmrc", "NPM_CONFIG_USERCONFIG" },
    { "pip.conf", "PIP_CONFIG_FILE" },
    { "netrc", "NETRC" },
};

static const char *const bundle_variables[] = { "SSL_CERT_FILE", "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT", "NPM_CONFIG_CAFILE",
    "CARGO_HTTP_CAINFO", NULL };
static const char *const system_bundles[] = { "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem", NULL };

static struct strv variables; /* pairs */
static struct strv made;
static dev_t own_device;

static void publish(const char *name, const char *text) {
    AUTO_FREE char *path = path_join(NET_FOLDER, name);
    guard_publish(path, text);
    strv_add(&made, name);
}

/* Only certificates, and only from a file that the cell can read anyway. */
static bool add_certificates(struct buf *bundle, const char *path) {
    static const char begin[] = "-----BEGIN CERTIFICATE-----", end[] = "-----END CERTIFICATE-----";
    AUTO_BUF struct buf text = { 0 };
    if (!path || has_prefix(path, "/proc/") || !file_read(AT_FDCWD, path, BUNDLE_LIMIT, &text))
        return false;
    for (const char *at = buf_text(&text), *last;
         (at = strstr(at, begin)) && (last = strstr(at, end)); at = last)
        buf_printf(bundle, "%.*s%s\n", (int)(last - at), at, end);
    return true;
}

/* Most programs take one file in place of their usual authorities, so it holds those too. */
static void trust(const char *authority) {
    AUTO_BUF struct buf bundle = { 0 };
    AUTO_STRV struct strv paths = { 0 };
    for (const char *const *path = system_bundles; *path && !add_certificates(&bundle, *path);)
        path++;
    PAIRS_EACH (name, value, &plan.environment)
        if (word_index(bundle_variables, name) >= 0)
            strv_add_once(&paths, value);
    PAIRS_EACH (name, value, &copy.results)
        if (streq(name, COPY_AUTHORITIES))
            strv_add_once(&paths, value);
    STRV_EACH (path, &paths)
        add_certificates(&bundle, path);
    buf_puts(&bundle, authority);
    publish("authorities.pem", bundle.data);
    for (const char *const *name = bundle_variables; *name; name++)
        pairs_set(&variables, *name, NET_DIRECTORY "/authorities.pem");
}

static void note_credential(const char *name, struct chan *supervisor) {
    struct host host;
    char text[HOST_TEXT_SIZE];
    if (!host_parse(&host, name, strlen(name), 443)) {
        AUTO_FREE char *warning = xasprintf(
            "[credentials.\"%s\"] is ignored: name one host, with an optional :port", name);
        chan_send(supervisor, CELL_NOTICE, TEXT(warning));
        return;
    }
    strv_add_once(&copy.hosts, host_text(&host, host.port == 443, text));
    bool github = has_suffix(host.name, "github.com") || has_suffix(host.name, ".ghe.com");
    pairs_set(&variables, github ? "GH_TOKEN" : "GH_ENTERPRISE_TOKEN", CREDENTIAL_PLACEHOLDER);
    pairs_set(&variables, "KIGI_PLACEHOLDER", CREDENTIAL_PLACEHOLDER);
    /* For every registry, since a project may name its own. */
    if (plan.sandbox.reads != READ_BUT_KIGI) {
        pairs_set(&variables, "CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "kigi");
        pairs_set(&variables, "CARGO_CREDENTIAL_ALIAS_KIGI",
            "cargo:token-from-stdout echo " CREDENTIAL_PLACEHOLDER);
    }
}

static char *moved_directory(const char *variable, const char *usual) {
    const char *moved = pairs_text(&plan.environment, variable);
    return gitfile_path(moved[0] == '/' ? moved : usual, plan.home, plan.home);
}

/*
 * No variable names cargo's file. A link in the project's cache does, unless a command put its own.
 */
static void link_cargo_settings(void) {
    AUTO_FREE char *cargo = moved_directory("CARGO_HOME", ".cargo");
    AUTO_CLOSE int cache = path_open(AT_FDCWD, cargo, O_PATH | O_DIRECTORY);
    if (plan_find(cargo)->kind == PLACE_CACHE &&
        symlinkat(NET_DIRECTORY "/cargo.toml", cache, "config.toml") < 0)
        log_debug("no new link to cargo's settings: %m");
}

void net_read_settings(const struct view *view) {
    if (copy.config == NULL) {
        copy.home = plan.sandbox.reads == READ_BUT_SECRETS ? plan.home : NULL;
        copy.config = moved_directory("XDG_CONFIG_HOME", ".config");
        copy.cargo = moved_directory("CARGO_HOME", ".cargo");
    }
    copy.temp = plan.temp ? plan.temp : "/tmp";
    copy_begin(view->host);
}

/* A mount on a file is shed when that file is replaced outside, as resolv.conf often is. */
static void stand_in(const char *name, const char *original) {
    struct stat info;
    if (stat(original, &info) < 0 || info.st_dev == own_device)
        return;
    AUTO_FREE char *path = path_join(NET_DIRECTORY, name);
    AUTO_CLOSE int source = path_open(AT_FDCWD, path, O_PATH);
    AUTO_CLOSE int tree = view_clone(source, MOUNT_ATTR_RDONLY);
    AUTO_CLOSE int target = open(original, O_PATH | O_CLOEXEC);
    if (!view_attach(tree, target))
        log_debug("cannot stand in for %s: %m", original);
}

static void place_stand_ins(void) {
    for (const struct use *use = uses; use < uses + NITEMS(uses) && !tier_is_landlock(); use++)
        if (use->stands_in_for && strv_has(&made, use->name))
            stand_in(use->name, use->stands_in_for);
}

void net_prepare(const struct view *view, const struct strv *aides, struct chan *supervisor) {
    struct stat own;
    if (fstat(view->own, &own) < 0 || mkdirat(view->own, NET_FOLDER, 0755) < 0)
        fatal("cannot create %s: %m", NET_DIRECTORY);
    own_device = own.st_dev;
    publish("resolv.conf", "nameserver 127.0.0.1\n");

    PAIRS_EACH (name, value, aides)
        if (streq(name, "credential"))
            note_credential(value, supervisor);
        else if (streq(name, "variable") && !strchr(value, '='))
            pairs_set(&variables, value, CREDENTIAL_PLACEHOLDER);
    copy.agent = pairs_get(aides, "ssh_agent") && !tier_is_landlock();
    /* A reading that began earlier knows of no aides, and had to guess the temporary directory. */
    if (copy.agent || copy.hosts.len || !streq(copy.temp, plan.temp))
        copy_cancel();
    net_read_settings(view);
    net_open(supervisor, view, copy.agent);
    copy_finish();
    PAIRS_EACH (name, text, &copy.results)
        if (!streq(name, COPY_AUTHORITIES))
            publish(name, text);
    if (copy.hosts.len)
        trust(pairs_text(aides, "authority"));
    strv_free(&copy.results);

    if (strv_has(&made, "cargo.toml"))
        link_cargo_settings();
    if (copy.agent)
        pairs_set(&variables, "SSH_AUTH_SOCK", NET_DIRECTORY "/" NET_AGENT_SOCKET);
    /* Now, while no job waits for them. */
    place_stand_ins();
}

void net_refresh(struct strv *environment) {
    place_stand_ins();
    for (const struct use *use = uses; use < uses + NITEMS(uses); use++) {
        AUTO_FREE char *path = path_join(NET_DIRECTORY, use->name);
        if (use->variable && strv_has(&made, use->name))
            pairs_set(environment, use->variable, path);
    }
    PAIRS_EACH (name, value, &variables)
        pairs_set(environment, name, value);
}
