/* Shell splitting, and policy/: permission rules, globs and hosts. */
#include "policy/glob.h"
#include "policy/host.h"
#include "regress/fuzz/driver.h"
#include "regress/unit/rules.h"

#define AUTO_PERMISSIONS __attribute__((cleanup(permissions_free)))
/* The reference matcher takes exponential time. */
#define PATTERN_LIMIT 48

static void add_quoted(struct buf *out, const char *word) {
    buf_putc(out, '\'');
    for (; *word; word++)
        buf_add(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buf_putc(out, '\'');
}

static void fuzz_shell(struct bytes input) {
    const char *text = take_text(&input, '\0');
    AUTO_SCRIPT struct shell_script script, followed, quoted;
    shell_split(text, &script);
    REQUIRE(!(script.understood && script.opaque) && (script.understood || !script.plain));
    STRV_EACH (segment, &script.segments)
        REQUIRE(!script.understood || strv_has(&script.commands, segment));
    STRV_EACH (target, &script.written)
        REQUIRE(!script.understood || streq(target, "/dev/null"));

    /* What is understood is over at its end, so it cannot hide a command that follows. */
    AUTO_FREE char *more = xasprintf("%s\n\nzap it", text);
    shell_split(more, &followed);
    REQUIRE(!script.understood || strv_has(&followed.segments, "zap it"));

    /* The supervisor reads such a text by itself. */
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, text, " ");
    AUTO_FREE char *spelt = strv_join(&words, " ");
    if (words.len && !strpbrk(text, SHELL_OPERATORS SHELL_QUOTING))
        REQUIRE(script.segments.len == 1 && streq(script.segments.item[0], spelt));

    /* In quotes, any text is one word. */
    AUTO_BUF struct buf echo = { 0 };
    buf_puts(&echo, "echo ");
    add_quoted(&echo, text);
    shell_split(echo.data, &quoted);
    REQUIRE(quoted.plain && quoted.commands.len == 1 && quoted.operands.len == 2);
    REQUIRE(streq(quoted.operands.item[1], text));
}

static struct decision decide(
    const struct permissions *permissions, enum action action, const char *subject) {
    struct decision decision =
        permissions_decide(permissions, &(struct request){ action, subject, NULL, true });
    REQUIRE(decision.reason != NULL);
    xreplace(&decision.reason, NULL);
    return decision;
}

static bool allows(const struct permissions *permissions, enum action action, const char *subject) {
    struct decision decision = decide(permissions, action, subject);
    free(decision.grant);
    return decision.verdict == VERDICT_ALLOW;
}

static bool add_rule(struct permissions *permissions, enum verdict verdict, const char *text) {
    AUTO_FREE char *cause = NULL;
    bool added = add_written_rule(permissions, verdict, text, "/w", &cause) == RULE_ADDED;
    REQUIRE(added == (cause == NULL));
    return added;
}

/* A restriction never allows what was not allowed, and beats an allow rule of the same text. */
static void fuzz_rule(struct bytes input) {
    enum action action = take_byte(&input) % (ACTION_MCP + 1);
    const char *rule = take_text(&input, '\n'), *given = take_text(&input, '\0');
    bool is_path = action == ACTION_READ || action == ACTION_GREP || action == ACTION_EDIT;
    AUTO_FREE char *subject = is_path ? path_normal(given, "/w", "/h") : xstrdup(given);
    AUTO_PERMISSIONS struct permissions permissions = { "/w", "/h", .split = shell_split };
    bool by_default = allows(&permissions, action, subject);
    if (!add_rule(&permissions, VERDICT_ALLOW, rule))
        return;
    REQUIRE(allows(&permissions, action, subject) || !by_default);
    REQUIRE(add_rule(&permissions, VERDICT_DENY, rule));
    REQUIRE(!allows(&permissions, action, subject) || by_default);
}

static bool reference_matches(const char *pattern, const char *path) {
    if (*pattern == '\0')
        return *path == '\0';
    const char *pattern_rest = strchrnul(pattern + 1, '/');
    const char *path_rest = *path ? strchrnul(path + 1, '/') : path;
    AUTO_FREE char *wanted = xstrndup(pattern, (size_t)(pattern_rest - pattern));
    AUTO_FREE char *name = xstrndup(path, (size_t)(path_rest - path));
    if (streq(wanted, "/**"))
        return reference_matches(pattern_rest, path) ||
            (*path && reference_matches(pattern, path_rest));
    return *path && glob_matches_text(wanted + 1, name + 1, 0) &&
        reference_matches(pattern_rest, path_rest);
}

static void fuzz_glob(struct bytes input) {
    const char *written = take_text(&input, '\n');
    AUTO_FREE char *pattern = glob_anchor(written, "/w[", "/h*");
    AUTO_FREE char *path = path_normal(take_text(&input, '\n'), "/w[", "/h*");
    AUTO_FREE char *again = path_normal(path, "/", "/"), *literal = glob_literal(path);
    REQUIRE(streq(path, again) && !strstr(path, "//") && !strstr(path, "/../"));
    REQUIRE(glob_matches(literal, path));
    glob_fault(written);
    bool matches = glob_matches(pattern, path);
    if (strlen(pattern) < PATTERN_LIMIT && strlen(path) < PATTERN_LIMIT)
        REQUIRE(matches == reference_matches(pattern + !pattern[1], path + !path[1]));
    if (!matches || !path[1])
        return;
    AUTO_FREE char *below = xasprintf("%s/x", path), *above = path_normal("..", path, "/");
    REQUIRE(glob_covers(pattern, path) && glob_covers(pattern, below));
    REQUIRE(glob_reaches_below(pattern, above));
}

/* Nothing is dialled: this is the pure classifier. */
static void fuzz_host(struct bytes input) {
    AUTO_STRV struct strv wide = { 0 }, narrow = { 0 }, own = { 0 };
    strv_add(&wide, take_text(&input, ' '));
    strv_add(&narrow, take_text(&input, ' '));
    REQUIRE(host_entries_cover(&narrow, *narrow.item) == !host_entry_fault(*narrow.item));
    struct host host, again;
    char text[HOST_TEXT_SIZE];
    if (!host_parse(&host, input.data, input.len, 443))
        return;
    host_text(&host, false, text);
    REQUIRE(text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.:[]")] == '\0');
    REQUIRE(host_parse(&again, text, strlen(text), 0) && streq(again.name, host.name));
    REQUIRE(again.port == host.port && host_classify(&again) == host_classify(&host));

    /* The remedy that is offered helps, and a ceiling that covers an entry covers its hosts. */
    strv_add(&own, host_text(&host, true, text));
    REQUIRE(host_listed(&own, &host));
    if (host_entries_cover(&wide, *narrow.item) && host_listed(&narrow, &host))
        REQUIRE(host_listed(&wide, &host));
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_shell, { SEED("A=1 git -C x log 2>&1 | head -n 'a b' && ls \"q\" <in >/dev/null; cd ~ # c"),
        SEED("cat <<-E\n\t$(rm `x` ${y:-z})\n\tE\nfor a in b; do $((1<<2)) <(c) $'\\n'; done"),
        SEED("sudo -u x env -S 'timeout 1 sh -c \"eval y\"' ; find . -exec rm {} + & case a in b) ;; esac") } },
    { fuzz_rule, { SEED("\0Bash(git push:*)\ngit push -f && make test"), SEED("\3Edit(src/**)\nsrc/a"),
        SEED("\4WebFetch(domain:*.a.test)\nhttps://b.a.test:1/x"), SEED("\6mcp__a\na__b"),
        SEED("\0Read(~/.ssh/)\ncat ~/.ssh/x >y"), SEED("\0Bash(npm * x)\nnpm run x") } },
    { fuzz_glob, { SEED("**/a*/[!b-d]?/**\nx/ab/ez/y"), SEED("~/../\\*/./{a,b}\n~/../*/{a,b}") } },
    { fuzz_host, { SEED("*.test *.a.test B.a.test."), SEED("10.0.0.0/8:22 10.1.0.0/16:22 10.1.2.3:22"),
        SEED("2002::/16 [2002:a00::1]:443 [2002:a00::1]"), SEED("localhost:1 127.0.0.1:1 [::ffff:127.0.0.1]:1") } },
    { 0 },
};
