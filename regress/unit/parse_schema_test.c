/* The table of settings and the manual name the same keys, each in its own section. */
#include <atf-c.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "lib/file.h"
#include "worker/parse/reading.h"
#include "worker/parse/schema.h"

static void read_page(const char *name, struct buf *text) {
    AUTO_FREE char *path = xasprintf("%s/docs/%s", getenv("KIGI_SOURCE"), name);
    ATF_REQUIRE(file_read(AT_FDCWD, path, 1 << 20, text));
}

/* Appends what stands between opening and closing in the first cell of a table's row. */
static void first_cell(const char *row, const char *opening, char closing, struct strv *spans) {
    const char *end = row + 1 + strcspn(row + 1, "|");
    for (const char *at = row; (at = strstr(at, opening)) && at < end;) {
        at += strlen(opening);
        const char *last = strchrnul(at, closing);
        strv_adopt(spans, xstrndup(at, (size_t)(last - at)));
        at = last + (*last != '\0');
    }
}

/* A table of settings is headed by its sections, or by "Key" if its keys are written in full. */
static void list_documented(struct strv *keys) {
    AUTO_BUF struct buf page = { 0 };
    AUTO_STRV struct strv lines = { 0 }, sections = { 0 };
    read_page("configuration.md", &page);
    strv_split(&lines, page.data, "\n");
    for (size_t i = 0; i < lines.len; i++) {
        AUTO_STRV struct strv names = { 0 };
        if (i + 1 < lines.len && has_prefix(lines.item[i + 1], "|-")) {
            strv_free(&sections);
            first_cell(lines.item[i], "`[", ']', &sections);
            if (has_prefix(lines.item[i], "| Key |"))
                strv_add(&sections, "");
        } else if (has_prefix(lines.item[i], "| ")) {
            first_cell(lines.item[i], "`", '`', &names);
        }
        STRV_EACH (section, &sections)
            STRV_EACH (name, &names)
                strv_adopt(keys, xasprintf("%s%s%s", section, *section ? "." : "", name));
    }
}

/* A table of any names, such as extra_headers, is documented as one key. The caller frees it. */
static char *documented_name(const struct setting *setting) {
    return xstrndup(setting->key, strlen(setting->key) - (has_suffix(setting->key, ".*") ? 2 : 0));
}

static bool describes(const char *key, const struct setting *setting) {
    AUTO_FREE char *pattern = documented_name(setting);
    return setting->type == TYPE_SERVERS ? has_prefix(key, pattern) : !fnmatch(pattern, key, 0);
}

ATF_TC_WITHOUT_HEAD(the_manual_names_every_setting);
ATF_TC_BODY(the_manual_names_every_setting, tc) {
    AUTO_STRV struct strv keys = { 0 };
    AUTO_BUF struct buf differences = { 0 };
    list_documented(&keys);
    read_page("differences.md", &differences);
    for (const struct setting *setting = schema; setting->key; setting++) {
        AUTO_FREE char *name = documented_name(setting), *quoted = xasprintf("`%s`", name);
        bool found = setting->mask & FORMAT_CLAUDE;
        STRV_EACH (key, &keys)
            found |= describes(key, setting);
        if (setting->type == TYPE_NEVER || setting->type == TYPE_ABSENT)
            ATF_CHECK_MSG(strstr(differences.data, quoted), "docs/differences.md lacks %s", quoted);
        else
            ATF_CHECK_MSG(found, "docs/configuration.md lacks %s", quoted);
    }
}

ATF_TC_WITHOUT_HEAD(every_setting_in_the_manual_exists);
ATF_TC_BODY(every_setting_in_the_manual_exists, tc) {
    AUTO_STRV struct strv keys = { 0 };
    list_documented(&keys);
    ATF_REQUIRE(strv_has(&keys, "platforms.ID.oidc.issuer"));
    STRV_EACH (key, &keys) {
        const struct setting *setting = schema;
        while (setting->key && !describes(key, setting))
            setting++;
        ATF_CHECK_MSG(setting->key, "there is no setting %s", key);
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, the_manual_names_every_setting);
    ATF_TP_ADD_TC(tp, every_setting_in_the_manual_exists);
    return atf_no_error();
}
