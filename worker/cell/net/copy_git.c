/* What git needs to reach a remote and to sign, as its system-wide and therefore weakest file. */
#include "lib/protocol.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"

#define INCLUDE_DEPTH 4
#define FILE_COUNT_LIMIT 64

static const char *const remote_keys[] = { "url.*.insteadof", "url.*.pushinsteadof",
    "http.sslcainfo", "http.*.sslcainfo", NULL };
static const char *const signing_keys[] = { "commit.gpgsign", "tag.gpgsign", "gpg.format", NULL };

static bool signs_with_ssh;
static int files;

static void add_signing_key(struct buf *out, const char *value, const char *path) {
    bool literal = has_prefix(value, "key::") || has_prefix(value, "ssh-");
    AUTO_FREE char *key = literal ? NULL : copy_public_key(path);
    AUTO_FREE char *spelled = key ? xasprintf("key::%s", key) : NULL;
    if (literal || spelled)
        gitfile_print_setting(out, "user.signingkey", literal ? value : spelled);
}

static void add_remote_setting(
    struct buf *out, const char *name, const char *value, const char *path) {
    AUTO_BUF struct buf plain_name = { 0 }, plain_value = { 0 };
    const char *key = strrchr(name, '.');
    AUTO_FREE char *section = xstrndup(name, (size_t)(key - name));
    copy_without_secrets(&plain_name, section);
    buf_puts(&plain_name, key);
    copy_without_secrets(&plain_value, value);
    gitfile_print_setting(out, plain_name.data, buf_text(&plain_value));
    if (streq(key, ".sslcainfo"))
        pairs_add(&copy.results, COPY_AUTHORITIES, path);
}

/* Without out, only looks for the format of signatures. */
static void add_settings(struct buf *out, const char *path, int depth) {
    AUTO_STRV struct strv settings = { 0 };
    AUTO_FREE char *directory = path_parent(path);
    if (depth < INCLUDE_DEPTH && files++ < FILE_COUNT_LIMIT && copy_may_read(path))
        gitfile_read_config(path, &settings);
    PAIRS_EACH (name, value, &settings) {
        AUTO_FREE char *named = gitfile_path(value, directory, plan.home);
        if (gitfile_is_include(name)) {
            AUTO_BUF struct buf text = { 0 };
            AUTO_FREE char *copied = xasprintf(NET_DIRECTORY "/gitconfig-%d", files);
            add_settings(out ? &text : NULL, named, depth + 1);
            copy_add(path_name(copied), &text);
            if (text.len)
                gitfile_print_setting(out, name, copied);
        } else if (!out) {
            signs_with_ssh |= copy.agent && streq(name, "gpg.format") && streq(value, "ssh");
        } else if (gitfile_matches(name, remote_keys)) {
            add_remote_setting(out, name, value, named);
        } else if (signs_with_ssh && gitfile_matches(name, signing_keys)) {
            gitfile_print_setting(out, name, value);
        } else if (signs_with_ssh && streq(name, "user.signingkey")) {
            add_signing_key(out, value, named);
        }
    }
}

static void add_own_files(struct buf *out) {
    AUTO_FREE char *first = path_join(copy.config, "git/config");
    AUTO_FREE char *second = path_join(copy.home, ".gitconfig");
    files = 0;
    add_settings(out, first, 0);
    add_settings(out, second, 0);
}

void copy_git(void) {
    AUTO_BUF struct buf text = { 0 }, whole = { 0 };
    if (copy.home) {
        add_own_files(NULL);
        add_own_files(&text);
    }
    STRV_EACH (host, &copy.hosts) {
        AUTO_FREE char *name = xasprintf("credential.https://%s.helper", host);
        gitfile_print_setting(&text, name,
            "!f() { echo username=kigi; echo password=" CREDENTIAL_PLACEHOLDER "; }; f");
    }
    if (!text.len)
        return;
    const char *system = pairs_get(&plan.environment, "GIT_CONFIG_SYSTEM");
    gitfile_print_setting(&whole, "include.path", system ? system : "/etc/gitconfig");
    buf_puts(&whole, text.data);
    copy_add("gitconfig", &whole);
}
