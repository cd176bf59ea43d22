#include "supervisor/includes.h"

static struct strv entries; /* as SUP_EDIT_SETTING takes them */
static bool answered, saved;

static void on_answer(void *context, const char *choice, const char *reason) {
    answered = true;
    if ((saved = !streq(choice, "no") && revise_own(WORDS("import"), strv_items(&entries))))
        ui_inform("Copied. Claude's own files are unchanged, and its hooks still run from there.");
    else if (!streq(choice, "no"))
        ui_tell(NOTICE_ERROR, last_failure);
}

bool import_command(const struct strv *words) {
    struct buf *shown = temp_buf();
    strv_free(&entries);
    CONFIG_EACH (setting, FROM_USER, "@(permission|mcp_servers).*") {
        if (!matches("*/.claude@(/settings*|).json", setting->file) ||
            pairs_get(&setting->detail, "directory"))
            continue;
        PAIRS_ADD(&entries, "setting", setting->name, "value", setting->value);
        strv_append(&entries, &setting->detail);
        buf_printf(shown, "%s: %s\n", setting->name,
            setting->detail.len ? pairs_text(&setting->detail, "shown") : setting->value);
    }
    if (shown->len == 0)
        return failure("Claude's settings have no permission rule or MCP server to copy");
    ui_ask("import",
        "Copy these from Claude's settings to config.toml? What it already sets is kept.",
        buf_bytes(shown), WORDS("yes", "Copy them"), on_answer, &entries);
    return true;
}

void import_subcommand(void) {
    require(import_command(NULL));
    session_wait(&answered);
    session_exit(!saved, NULL);
}
