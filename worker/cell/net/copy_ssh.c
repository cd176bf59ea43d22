/*
 * ssh's configuration and known hosts. The system's is copied too: in a user namespace root's
 * files seem to be nobody's, and ssh refuses to include such a file.
 */
#include <ctype.h>
#include <glob.h>

#include "worker/cell/gitfile.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"

#define INCLUDE_DEPTH 8
#define FILE_COUNT_LIMIT 512
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

/* Not commands, forwards, SetEnv or control sockets. */
static const char *const copied[] = { "host", "match", "hostname", "user", "port", "hostkeyalias",
    "proxyjump", "identitiesonly", "stricthostkeychecking", "hashknownhosts",
    "globalknownhostsfile", "ciphers", "macs", "*algorithms", "*keytypes", "requiredrsasize",
    "*authentication", "preferredauthentications", "connecttimeout", "connectionattempts",
    "serveralive*", "tcpkeepalive", "compression", "loglevel", "batchmode", "requesttty", "sendenv",
    "tag", NULL };

static int files;

/* The SSH wire format makes every public key begin this way, and no private one. */
static bool is_key(const char *type, const char *data) {
    return gitfile_matches(type, WORDS("ssh-*", "ecdsa-*", "sk-*")) && has_prefix(data, "AAAA") &&
        !data[strspn(data, BASE64)];
}

char *copy_public_key(const char *path) {
    AUTO_FREE char *public = xasprintf("%s%s", path, has_suffix(path, ".pub") ? "" : ".pub");
    AUTO_STRV struct strv lines = { 0 }, words = { 0 };
    copy_read(public, &lines);
    strv_split(&words, lines.len ? lines.item[0] : "", " \t");
    return words.len >= 2 && is_key(words.item[0], words.item[1])
        ? xasprintf("%s %s", words.item[0], words.item[1])
        : NULL;
}

/* Adds text as a new file, and appends its path to a line. */
static void refer(struct buf *line, const char *stem, const struct buf *text) {
    AUTO_FREE char *name = xasprintf("%s-%d", stem, ++files);
    copy_add(name, text);
    if (text->len)
        buf_printf(line, " " NET_DIRECTORY "/%s", name);
}

static void add_known_hosts(struct buf *out, const struct strv *paths) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv lines = { 0 };
    STRV_EACH (path, paths)
        copy_read(path, &lines);
    STRV_EACH (line, &lines) {
        AUTO_STRV struct strv words = { 0 };
        strv_split(&words, line, " \t");
        size_t type = words.len && words.item[0][0] == '@' ? 2 : 1;
        if (words.len < type + 2 || !is_key(words.item[type], words.item[type + 1]))
            continue;
        for (size_t i = 0; i < type + 2; i++)
            buf_printf(&text, "%s%c", words.item[i], i <= type ? ' ' : '\n');
    }
    /* ssh writes to the first, so what a command accepts stays in the session. */
    buf_printf(out, "UserKnownHostsFile %s/.kigi-known_hosts", copy.temp);
    refer(out, "known_hosts", &text);
    buf_putc(out, '\n');
}

/* Given a public key as its identity, ssh asks the agent for the signature. */
static void add_identity(struct buf *out, const char *path) {
    AUTO_FREE char *key = copy.agent ? copy_public_key(path) : NULL;
    AUTO_BUF struct buf text = { 0 };
    if (!key)
        return;
    buf_printf(&text, "%s\n", key);
    buf_puts(out, "IdentityFile");
    refer(out, "identity", &text);
    buf_putc(out, '\n');
}

static void add_config(struct buf *out, const char *path, const char *base, int depth);

static void add_includes(
    struct buf *out, const struct strv *patterns, const char *base, int depth) {
    STRV_EACH (pattern, patterns) {
        glob_t found = { 0 };
        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_config(out, found.gl_pathv[i], base, depth + 1);
        globfree(&found);
    }
}

static void split_paths(struct strv *paths, char *rest, const char *base) {
    while (rest && *(rest += strspn(rest, " \t")) && *rest != '#') {
        bool quoted = *rest == '"';
        rest += quoted;
        char *word = strsep(&rest, quoted ? "\"" : " \t");
        if (has_prefix(word, "%d/"))
            *++word = '~';
        strv_adopt(paths, gitfile_path(word, base, plan.home));
    }
}

/* Appends an Include of a copy of the file, which keeps the scope of its Host lines. */
static void add_config(struct buf *out, const char *path, const char *base, int depth) {
    AUTO_STRV struct strv lines = { 0 };
    AUTO_BUF struct buf text = { 0 };
    bool skipping = false;
    if (depth < INCLUDE_DEPTH && files < FILE_COUNT_LIMIT)
        copy_read(path, &lines);
    for (size_t i = 0; i < lines.len; i++) {
        char *line = copy_trim(lines.item[i]), *rest = line + strcspn(line, " \t=");
        AUTO_FREE char *keyword = xstrndup(line, (size_t)(rest - line));
        AUTO_STRV struct strv paths = { 0 };
        for (char *at = keyword; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        rest += strspn(rest, " \t=");
        if (streq(keyword, "host") || streq(keyword, "match"))
            skipping = streq(keyword, "match") && strcasestr(rest, "exec");
        if (skipping)
            continue;
        if (gitfile_matches(keyword, copied)) {
            copy_cut_comment(rest, "#");
            buf_printf(&text, "%s %s\n", keyword, rest);
            continue;
        }
        split_paths(&paths, rest, base);
        if (streq(keyword, "include"))
            add_includes(&text, &paths, base, depth);
        else if (streq(keyword, "identityfile") && paths.len)
            add_identity(&text, paths.item[0]);
        else if (streq(keyword, "userknownhostsfile"))
            add_known_hosts(&text, &paths);
    }
    if (text.len) {
        buf_puts(out, "Include");
        refer(out, "ssh_config", &text);
        buf_putc(out, '\n');
    }
}

void copy_ssh(void) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv known = { 0 };
    AUTO_FREE char *base = path_join(plan.home, ".ssh"), *own = path_join(base, "config");
    /* The addresses in a cell are made up. */
    buf_puts(&text, "CheckHostIP no\n");
    if (copy.home)
        add_config(&text, own, base, 0);
    add_config(&text, "/etc/ssh/ssh_config", "/etc/ssh", 0);
    strv_adopt(&known, path_join(base, "known_hosts"));
    if (plan.sandbox.reads != READ_BUT_KIGI)
        add_known_hosts(&text, &known);
    copy_add("ssh_config", &text);
}
