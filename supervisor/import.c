#include "supervisor/includes.h"

static struct strv entries; /* as SUP_EDIT_SETTING takes them */
static bool answered, saved;

static void on_answer(void *context, const char *choice, const char *reason) {
    AUTO_FREE char *cause = NULL,
                   *text = streq(choice, "no")
        ? NULL
        : revise_text(NULL, NULL, WORDS("import"), strv_items(&entries), &cause);
    answered = true;
    if ((saved = revise_save(text, &cause)) || cause)
        ui_notice(saved ? NOTICE_INFO : NOTICE_ERROR, "%s",
            saved ? "Copied. Claude's own files are unchanged, and its hooks still run from there."
                  : cause);
}

bool import_command(const struct strv *words, char **reply) {
    AUTO_BUF struct buf shown = { 0 };
    strv_free(&entries);
    CONFIG_EACH (setting, FROM_USER, NULL) {
        if (fnmatch("*/.claude@(/settings*|).json", setting->file, FNM_EXTMATCH) != 0 ||
            fnmatch("@(permission|mcp_servers).*", setting->name, FNM_EXTMATCH) != 0 ||
            pairs_get(&setting->detail, "directory"))
            continue;
        strv_add_all(&entries, WORDS("setting", setting->name, "value", setting->value));
        strv_add_all(&entries, strv_items(&setting->detail));
        buf_printf(&shown, "%s: %s\n", setting->name,
            setting->detail.len ? pairs_text(&setting->detail, "shown") : setting->value);
    }
    if (shown.len == 0)
        return fail(reply, "Claude's settings have no permission rule or MCP server to copy");
    ui_ask("import",
        "Copy these from Claude's settings to config.toml? What it already sets is kept.",
        (struct bytes){ shown.data, shown.len }, WORDS("yes", "Copy them"), on_answer, &entries);
    return true;
}

int import_subcommand(void) {
    char *cause = NULL;
    if (!import_command(NULL, &cause))
        fatal("%s", cause);
    session_wait(&answered);
    return !saved;
}
