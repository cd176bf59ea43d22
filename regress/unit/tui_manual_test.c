/* The manual names every slash command and every tool. */
#include <atf-c.h>
#include <fcntl.h>

#include "lib/file.h"
#include "lib/tool.h"
#include "ui/tui/command.h"

static void read_page(const char *name, struct buf *text) {
    AUTO_FREE char *path = xasprintf("%s/docs/%s", getenv("KIGI_SOURCE"), name);
    ATF_REQUIRE(file_read(AT_FDCWD, path, 1 << 20, text));
}

ATF_TC_WITHOUT_HEAD(the_manual_names_every_slash_command);
ATF_TC_BODY(the_manual_names_every_slash_command, tc) {
    AUTO_BUF struct buf page = { 0 }, help = { 0 };
    read_page("interface.md", &page);
    command_describe(&help);
    ATF_REQUIRE(strstr(help.data, "| `/quit`"));
    for (const char *row = help.data; (row = strstr(row, "| `/")); row++) {
        int len = (int)strcspn(row + 3, "`");
        AUTO_FREE char *alone = xasprintf("`%.*s`", len, row + 3),
                       *with_argument = xasprintf("`%.*s ", len, row + 3);
        ATF_CHECK_MSG(strstr(page.data, alone) || strstr(page.data, with_argument),
            "docs/interface.md lacks %s", alone);
    }
}

ATF_TC_WITHOUT_HEAD(the_manual_names_every_tool);
ATF_TC_BODY(the_manual_names_every_tool, tc) {
    AUTO_BUF struct buf page = { 0 };
    read_page("tools.md", &page);
    for (const struct tool *tool = tools; tool->name; tool++) {
        AUTO_FREE char *name = xasprintf("`%s`", tool->name);
        ATF_CHECK_MSG(strstr(page.data, name), "docs/tools.md lacks %s", name);
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, the_manual_names_every_slash_command);
    ATF_TP_ADD_TC(tp, the_manual_names_every_tool);
    return atf_no_error();
}
