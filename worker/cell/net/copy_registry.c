/* Where npm, pip and cargo get their packages. */
#include <ctype.h>

#include "lib/protocol.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/plan.h"

/* "kigi:" and the placeholder, in base64. */
#define BASIC_PLACEHOLDER "a2lnaTpraWdpLXBsYWNlaG9sZGVyLWNyZWRlbnRpYWw="

static const char *const npm_keys[] = { "registry", "@*:registry", "scope", "strict-ssl", "cafile",
    "replace-registry-host", "fetch-retr*", "fetch-timeout", "maxsockets", "prefer-offline",
    "audit", "audit-level", "fund", "update-notifier", "ignore-scripts", "engine-strict",
    "legacy-peer-deps", "package-lock", "save-exact", "save-prefix", "before", "min-release-age",
    "minimum-release-age", NULL };
static const char *const pip_keys[] = { "index-url", "extra-index-url", "find-links", "no-index",
    "trusted-host", "cert", "timeout", "retries", "pre", "prefer-binary", "only-binary",
    "no-binary", "require-hashes", "require-virtualenv", "disable-pip-version-check", NULL };
static const char *const cargo_keys[] = { "registries.*.index", "registries.*.protocol",
    "registry.default", "source.*.registry", "source.*.replace-with", "net.git-fetch-with-cli",
    "net.retry", "net.offline", "http.cainfo", "http.timeout", "http.multiplexing", NULL };

/* Cuts line at the first of the separators, and returns its value, or NULL. */
static char *split_setting(char *line, const char *separators, char **key) {
    *key = copy_trim(strsep(&line, separators));
    return line ? copy_trim(line) : NULL;
}

static void note_authorities(const char *value) {
    const char *start = value + strspn(value, "\"'");
    AUTO_FREE char *bare = xstrndup(start, strcspn(start, "\"'"));
    AUTO_FREE char *path = gitfile_path(bare, plan.home, plan.home);
    pairs_add(&copy.results, COPY_AUTHORITIES, path);
}

void copy_npm(void) {
    AUTO_FREE char *path = path_join(plan.home, ".npmrc");
    AUTO_STRV struct strv lines = { 0 }, wants_basic = { 0 };
    AUTO_BUF struct buf text = { 0 };
    if (copy.home)
        copy_read(path, &lines);
    for (size_t i = 0; i < lines.len; i++) {
        char *key = NULL, *value = split_setting(lines.item[i], "=", &key);
        if (value && gitfile_matches(key, WORDS("//*:_auth", "//*:_password")))
            strv_adopt(&wants_basic, xstrndup(key + 2, strcspn(key + 2, "/")));
        if (!value || !gitfile_matches(key, npm_keys))
            continue;
        copy_cut_comment(value, "#;");
        buf_printf(&text, "%s=", key);
        copy_without_secrets(&text, value);
        buf_putc(&text, '\n');
        if (streq(key, "cafile"))
            note_authorities(value);
    }
    STRV_EACH (host, &copy.hosts)
        buf_printf(&text, "//%s/:%s\n", host,
            strv_has(&wants_basic, host) ? "_auth=" BASIC_PLACEHOLDER
                                         : "_authToken=" CREDENTIAL_PLACEHOLDER);
    copy_add("npmrc", &text);
}

/* Adds pairs named "[section] key". An indented line continues a value. */
static void read_pip(const char *path, struct strv *settings) {
    AUTO_STRV struct strv lines = { 0 };
    AUTO_FREE char *open = NULL;
    const char *section = NULL;
    copy_read(path, &lines);
    for (size_t i = 0; i < lines.len; i++) {
        bool continues = isblank((unsigned char)lines.item[i][0]);
        char *line = copy_trim(lines.item[i]), *key = NULL, *value = line;
        if (strchr("#;", *line))
            continue;
        if (!continues) {
            xreplace(&open, NULL);
            section = *line == '[' && has_suffix(line, "]") ? line : section;
            if (section == line || !section || !(value = split_setting(line, "=:", &key)))
                continue;
            for (char *at = key; *at; at++)
                *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
            open = gitfile_matches(key, pip_keys) ? xasprintf("%s %s", section, key) : NULL;
            if (streq(key, "cert"))
                note_authorities(value);
        }
        if (!open)
            continue;
        AUTO_BUF struct buf whole = { 0 };
        buf_printf(&whole, "%s ", continues ? pairs_text(settings, open) : "");
        copy_cut_comment(value, "#;");
        copy_without_secrets(&whole, value);
        pairs_set(settings, open, whole.data);
    }
}

void copy_pip(void) {
    AUTO_STRV struct strv settings = { 0 }, lines = { 0 };
    AUTO_BUF struct buf text = { 0 };
    if (!copy.home)
        return;
    AUTO_FREE char *old = path_join(copy.home, ".pip/pip.conf");
    AUTO_FREE char *usual = path_join(copy.config, "pip/pip.conf");
    read_pip(old, &settings);
    read_pip(usual, &settings);
    /* Sorted, because pip refuses a section that appears twice. */
    PAIRS_EACH (name, value, &settings)
        strv_adopt(&lines, xasprintf("%s =%s", name, value));
    strv_sort(&lines);
    for (size_t i = 0; i < lines.len; i++) {
        size_t len = strcspn(lines.item[i], "]") + 1;
        if (i == 0 || strncmp(lines.item[i], lines.item[i - 1], len) != 0)
            buf_printf(&text, "%.*s\n", (int)len, lines.item[i]);
        buf_printf(&text, "%s\n", lines.item[i] + len + 1);
    }
    copy_add("pip.conf", &text);
}

static bool is_scalar(const char *value) {
    if (*value == '"' || *value == '\'')
        return strchr(value + 1, *value) == value + strlen(value) - 1;
    return isalnum((unsigned char)*value) && !strpbrk(value, " \t");
}

static void add_cargo_setting(struct buf *out, const char *table, char *line) {
    char *key = NULL, *value = split_setting(line, "=", &key);
    if (!value || *key == '#')
        return;
    AUTO_FREE char *name = xasprintf("%s%s%s", table, *table ? "." : "", key);
    if (*value == '{' && has_suffix(value, "}")) {
        value[strlen(value) - 1] = '\0';
        for (char *rest = value + 1; rest;)
            add_cargo_setting(out, name, strsep(&rest, ","));
    } else if (gitfile_matches(name, cargo_keys) && is_scalar(value)) {
        buf_printf(out, "%s = ", name);
        copy_without_secrets(out, value);
        buf_putc(out, '\n');
        if (streq(name, "http.cainfo"))
            note_authorities(value);
    }
}

/* By lines: every setting that is copied has a simple value, and comes out with its full name. */
void copy_cargo(void) {
    AUTO_STRV struct strv lines = { 0 };
    AUTO_BUF struct buf text = { 0 };
    const char *table = "";
    for (const char *const *name = WORDS("config", "config.toml"); copy.home && *name && !lines.len;
         name++) {
        AUTO_FREE char *path = path_join(copy.cargo, *name);
        copy_read(path, &lines);
    }
    for (size_t i = 0; i < lines.len; i++) {
        copy_cut_comment(lines.item[i], "#");
        char *line = copy_trim(lines.item[i]);
        if (*line == '[') {
            line[strcspn(line, "]")] = '\0';
            table = copy_trim(line + 1);
        } else {
            add_cargo_setting(&text, table, line);
        }
    }
    copy_add("cargo.toml", &text);
}
