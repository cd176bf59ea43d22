#include <atf-c.h>
#include <fcntl.h>

#include "lib/file.h"
#include "worker/parse/schema.h"

ATF_TC_WITHOUT_HEAD(the_manual_names_every_setting);
ATF_TC_BODY(the_manual_names_every_setting, tc) {
    AUTO_FREE char *path = xasprintf("%s/docs/configuration.md", getenv("KIGI_SOURCE"));
    AUTO_BUF struct buf manual = { 0 };
    ATF_REQUIRE(file_read(AT_FDCWD, path, 1 << 20, &manual));
    for (const struct setting *setting = schema; setting->key; setting++) {
        AUTO_FREE char *key = xstrdup(setting->key);
        if (has_suffix(key, ".*"))
            *strrchr(key, '.') = '\0';
        AUTO_FREE char *name = xasprintf("`%s`", strrchr(key, '.') ? strrchr(key, '.') + 1 : key);
        if (setting->type != TYPE_NEVER && setting->type != TYPE_ABSENT)
            ATF_CHECK_MSG(strstr(manual.data, name), "%s is not in the manual", setting->key);
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, the_manual_names_every_setting);
    return atf_no_error();
}
