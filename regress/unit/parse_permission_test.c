#include <atf-c.h>
#include <fcntl.h>

#include "lib/file.h"
#include "regress/unit/rules.h"

#define NEWLINE "⏎"

static struct permissions fresh(void) {
    return (struct permissions){ .workspace = "/w", .home = "/h", .split = shell_split };
}

static void add_rule(struct permissions *permissions, enum verdict verdict, const char *rule) {
    char *cause = NULL;
    ATF_REQUIRE_MSG(
        add_written_rule(permissions, verdict, rule, permissions->workspace, &cause) == RULE_ADDED,
        "%s: %s", rule, cause);
}

static void check_call(const struct permissions *permissions, bool confined, const char *expected,
    const char *action, const char *written) {
    AUTO_BUF struct buf subject = { 0 };
    for (const char *at = written; *at; at += has_prefix(at, NEWLINE) ? strlen(NEWLINE) : 1)
        buf_add(&subject, has_prefix(at, NEWLINE) ? "\n" : at, 1);
    char *arrow = strstr(buf_text(&subject), " <- ");
    if (arrow)
        *arrow = '\0';
    int index = word_index(WORDS("bash", "read", "grep", "edit", "fetch", "search", "mcp"), action);
    ATF_REQUIRE_MSG(index >= 0, "no action %s", action);
    struct decision decision = permissions_decide(
        permissions, &(struct request){ index, subject.data, arrow ? arrow + 4 : NULL, confined });
    const char *got = decision.inspect_only ? "inspect" : verdict_names[decision.verdict];
    ATF_CHECK_MSG(streq(got, expected), "%s %s: %s by %s, not %s", action, written, got,
        decision.reason, expected);
    decision_free(&decision);
}

ATF_TC_WITHOUT_HEAD(decisions_are_those_of_the_table);
ATF_TC_BODY(decisions_are_those_of_the_table, tc) {
    AUTO_FREE char *path = xasprintf("%s/regress/unit/decisions.txt", getenv("KIGI_SOURCE"));
    AUTO_BUF struct buf table = { 0 };
    ATF_REQUIRE(file_read(AT_FDCWD, path, 1 << 20, &table));
    struct permissions permissions = fresh();
    bool confined = false;
    int calls = 0;
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
        if (*line == '\0' || *line == '#')
            continue;
        const char *first = strsep(&line, " "), *second = strsep(&line, " ");
        if (streq(first, "=")) {
            permissions_free(&permissions);
            permissions = fresh();
        }
        if (streq(first, "=") || streq(first, "mode")) {
            permissions.mode = word_index(mode_names, second);
            confined = streq(line, "confined");
        } else if (streq(second, "grant")) {
            strv_add(&permissions.grants, line);
        } else if (streq(first, "+")) {
            add_rule(&permissions, word_index(verdict_names, second), line);
        } else {
            check_call(&permissions, confined, first, second, line);
            calls++;
        }
    }
    permissions_free(&permissions);
    ATF_CHECK(calls >= 200);
}

static void check_refused(const char *rule, enum rule_status expected, const char *hint) {
    struct permissions permissions = fresh();
    AUTO_FREE char *cause = NULL;
    ATF_REQUIRE_MSG(
        add_written_rule(&permissions, VERDICT_DENY, rule, "/w", &cause) == expected, "%s", rule);
    ATF_CHECK_MSG(strstr(cause, hint), "%s: %s", rule, cause);
    ATF_CHECK_EQ(0, permissions.rule_count);
}

ATF_TC_WITHOUT_HEAD(a_mistyped_rule_is_told_from_a_foreign_one);
ATF_TC_BODY(a_mistyped_rule_is_told_from_a_foreign_one, tc) {
    check_refused("Bash(rm *", RULE_MALFORMED, "end with )");
    check_refused("Bash(rm) x", RULE_MALFORMED, "end with )");
    check_refused("Bash()", RULE_MALFORMED, "pattern");
    check_refused("Bsh(rm *)", RULE_MALFORMED, "\"Bash\"?");
    check_refused("Raed(.env)", RULE_MALFORMED, "\"Read\"?");
    check_refused("rm -rf *", RULE_MALFORMED, "looks like");
    check_refused("Bash rm", RULE_MALFORMED, "looks like");
    check_refused("Web*", RULE_MALFORMED, "looks like");
    check_refused("", RULE_MALFORMED, "looks like");
    check_refused("mcp__", RULE_MALFORMED, "pattern");
    check_refused("*(x)", RULE_MALFORMED, "name a tool");
    check_refused("Read([abc)", RULE_MALFORMED, "not closed");
    check_refused("Read(*.{pem,key})", RULE_MALFORMED, "{a,b}");
    check_refused("WebFetch(domain:a.*.com)", RULE_MALFORMED, "domain:example.com");
    check_refused("WebFetch(domain:https://a.com)", RULE_MALFORMED, "domain:example.com");
    check_refused("Agent(model:opus)", RULE_FOREIGN, "Agent");
    check_refused("TodoWrite", RULE_FOREIGN, "TodoWrite");
}

ATF_TC_WITHOUT_HEAD(the_grant_offered_is_narrow);
ATF_TC_BODY(the_grant_offered_is_narrow, tc) {
    static const char *const offers[][2] = {
        { "cargo test --all", "Bash(cargo test *)" },
        { "npm run build -- -w", "Bash(npm run build *)" },
        { "uv run python x.py", "Bash(uv run python x.py)" },
        { "gh pr view 3", "Bash(gh pr view *)" },
        { "npm run", "Bash(npm run)" },
        { "make", "Bash(make)" },
        { "make CC=evil", "Bash(make CC=evil)" },
        { "git -c a=b log", "Bash(git -c a=b log)" },
        { "python3 -c 'print(1)'", "Bash(python3 -c print(1))" },
        { "touch a", "Bash(touch a)" },
        { "touch '*'", "" },
        { "make && make install", "" },
        { "cargo test 2>&1 | tail", "Bash(cargo test *)" },
        { "tail -n 3 log", "Bash(tail *)" },
        { "git push", "" },
        { "sudo rm a", "" },
    };
    struct permissions permissions = fresh();
    for (size_t i = 0; i < NITEMS(offers); i++) {
        struct decision decision =
            permissions_decide(&permissions, &(struct request){ ACTION_BASH, offers[i][0] });
        ATF_CHECK_STREQ(offers[i][1], decision.grant ? decision.grant : "");
        decision_free(&decision);
    }
}

ATF_TC_WITHOUT_HEAD(path_rules_become_absolute_globs);
ATF_TC_BODY(path_rules_become_absolute_globs, tc) {
    struct permissions permissions = { .workspace = "/w[1]", .home = "/h", .split = shell_split };
    for (const char *const *rule =
             WORDS("Read(**/.env)", "Read(~/a/)", "Write(../b)", "Edit", "Grep(c)", "Bash(d)");
         *rule; rule++)
        add_rule(&permissions, VERDICT_DENY, *rule);
    add_rule(&permissions, VERDICT_ASK, "Read(e)");
    AUTO_STRV struct strv globs = { 0 };
    permissions_globs(&permissions, VERDICT_DENY, ACTION_READ, &globs);
    strv_add(&globs, "|");
    permissions_globs(&permissions, VERDICT_DENY, ACTION_EDIT, &globs);
    AUTO_FREE char *all = strv_join(&globs, " ");
    ATF_CHECK_STREQ("/w\\[1]/**/.env /h/a/** | /b /w\\[1]", all);
    permissions_free(&permissions);
}

ATF_TC_WITHOUT_HEAD(endless_nesting_is_never_allowed_past_a_deny_rule);
ATF_TC_BODY(endless_nesting_is_never_allowed_past_a_deny_rule, tc) {
    struct permissions permissions = fresh();
    permissions.mode = MODE_BYPASS;
    add_rule(&permissions, VERDICT_DENY, "Bash(rm *)");
    for (const char *const *piece = WORDS("$(", "\"$(", "${a:-", "(", "$((", "eval ", "env ",
             "eval $(", "find -exec ", "cat <<a\n$(", "<(", "a=1 ", "! ");
         *piece; piece++) {
        AUTO_BUF struct buf command = { 0 };
        while (command.len < 50000)
            buf_puts(&command, *piece);
        buf_puts(&command, "rm x");
        struct decision decision =
            permissions_decide(&permissions, &(struct request){ ACTION_BASH, command.data });
        ATF_CHECK_MSG(decision.verdict != VERDICT_ALLOW, "%s", *piece);
        decision_free(&decision);
    }
    permissions_free(&permissions);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, decisions_are_those_of_the_table);
    ATF_TP_ADD_TC(tp, a_mistyped_rule_is_told_from_a_foreign_one);
    ATF_TP_ADD_TC(tp, the_grant_offered_is_narrow);
    ATF_TP_ADD_TC(tp, path_rules_become_absolute_globs);
    ATF_TP_ADD_TC(tp, endless_nesting_is_never_allowed_past_a_deny_rule);
    return atf_no_error();
}
