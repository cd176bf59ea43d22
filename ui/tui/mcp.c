#include "ui/tui/mcp.h"

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/question.h"
#include "ui/tui/view/view.h"

static char *to_remove, *its_scope;
static char *signing_in; /* the server whose outcome the person awaits */
static int unanswered;   /* commands */

static void send_command(const char *const *words) {
    unanswered++;
    link_command(words);
}

static void load(void) {
    if (extension_begin_reading(&mcp_tab))
        send_command(WORDS("mcp", "reload"));
}

void mcp_on_done(void) {
    if (unanswered > 0 && --unanswered == 0)
        extension_end_reading(&mcp_tab);
}

void mcp_on_row(const struct strv *row) {
    const char *name = pairs_text(row, "name"), *state = pairs_text(row, "state"),
               *tools = pairs_get(row, "tools"), *detail = pairs_get(row, "detail");
    AUTO_STRV struct strv shown = { 0 };
    AUTO_FREE char *summary = xasprintf("%s%s%s", tools ? tools : "", tools ? " tools · " : "",
        detail                          ? detail
            : streq(state, "untrusted") ? "the project's: /hooks trust reviews it"
                                        : pairs_text(row, "shown"));
    pairs_add(&shown, "summary", summary);
    PAIRS_EACH (field, value, row)
        pairs_add(
            &shown, streq(field, "shown") ? "server" : field, streq(field, "tools") ? NULL : value);
    extension_put(&mcp_tab, &shown);
    if (!streq(signing_in, name) || streq(state, "starting"))
        return;
    if (streq(state, "ready"))
        transcript_notice(NOTICE_INFO, "Signed in to %s.", name);
    xreplace(&signing_in, NULL);
}

/* As a shell would, but only for quotation marks. */
static void split_words(const char *line, struct strv *words) {
    while (*(line += strspn(line, " \t\n"))) {
        struct buf word = { 0 };
        for (char quote = 0; *line && (quote || !strchr(" \t\n", *line)); line++)
            if (quote ? *line == quote : strchr("'\"", *line) != NULL)
                quote = (char)(quote ? 0 : *line);
            else
                buf_putc(&word, *line);
        strv_adopt(words, buf_take(&word));
    }
}

static void send_words(const char *verb, const char *line) {
    AUTO_STRV struct strv words = { 0 };
    strv_add_all(&words, WORDS("mcp", verb));
    split_words(line, &words);
    if (words.len == 3 && streq(words.item[1], "login"))
        xreplace(&signing_in, words.item[2]);
    send_command(strv_items(&words));
}

static void on_entered(const char *line) {
    if (!is_empty(line))
        send_words("add", line);
}

static void on_removal_confirmed(void) {
    send_command(WORDS("mcp", "remove", to_remove, "--scope", its_scope));
    load();
}

static void ask_to_remove(const struct strv *row) {
    if (!has_suffix(pairs_text(row, "source"), "/config.toml")) {
        app_toast("It is defined in %s: remove it there", pairs_text(row, "source"));
        return;
    }
    xreplace(&to_remove, pairs_text(row, "name"));
    xreplace(&its_scope, pairs_text(row, "scope"));
    question_confirm(
        "Remove this MCP server from config.toml?", to_remove, "Remove it", on_removal_confirmed);
}

static bool take_key(const struct key *key, const struct strv *row) {
    const char *name = row ? pairs_text(row, "name") : NULL;
    if (key_is(key, "a"))
        view_ask_line(
            "Add an MCP server", "As `NAME -- COMMAND...` or `NAME URL`.", "", false, on_entered);
    else if (name && key_is(key, "Space"))
        send_words(streq(pairs_get(row, "state"), "disabled") ? "enable" : "disable", name);
    else if (name && key_is(key, "i s"))
        send_words(key_is(key, "i") ? "login" : "restart", name);
    else if (name && key_is(key, "x"))
        ask_to_remove(row);
    return key_is(key, "Space a i s x");
}

const struct extension_tab mcp_tab = { "MCP Servers",
    "Space\ton/off\ti\tsign in\ta\tadd\tx\tremove\ts\trestart",
    "There are no MCP servers. /docs mcp says more.", load, take_key };

void mcp_slash_command(const char *argument) {
    if (*argument == '\0' || streq(argument, "list") || streq(argument, "doctor"))
        extension_open(&mcp_tab);
    else
        send_words(NULL, argument);
}
