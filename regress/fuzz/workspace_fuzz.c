/* What jobs read: git's and other tools' settings, front matter, hooks, checkpoints, notes. */
#include <fcntl.h>
#include <glob.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/role.h"
#include "policy/glob.h"
#include "regress/fuzz/driver.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/plan.h"
#include "worker/checkpoint/ignore.h"
#include "worker/checkpoint/tree.h"
#include "worker/hooks/mention.h"
#include "worker/hooks/verdict.h"
#include "worker/memory/chunk.h"
#include "worker/memory/terms.h"
#include "worker/tools/diff.h"
#include "worker/tools/library/front.h"

#define SECRET "hunter"
#define SSH_CONFIG "home/.ssh/config"

/* The child that reads YAML is left free to report what a sanitizer finds. */
void role_start(const char *program, int death_signal) {
}

void confine(const struct confinement *allowed) {
}

/* Whatever ssh's configuration includes is that file again, and none of this machine's. */
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), /* NOLINT */
    glob_t *found) {
    static char *paths[] = { SSH_CONFIG, NULL };
    *found = (glob_t){ !has_prefix(pattern, "/etc/"), paths };
    return 0;
}

void globfree(glob_t *found) { /* NOLINT: glibc's names for the parameters are reserved */
}

/* The settings that are kept are printed anew, and must then read as the same ones. */
static void fuzz_git_config(struct bytes input) {
    AUTO_STRV struct strv settings = { 0 }, named = { 0 }, again = { 0 };
    AUTO_BUF struct buf printed = { 0 };
    gitfile_parse_config(input, &settings);
    PAIRS_EACH (name, value, &settings) {
        /* Git refuses a key outside any section. */
        if (*name == '.')
            continue;
        gitfile_print_setting(&printed, name, value);
        pairs_add(&named, name, value);
    }
    REQUIRE(gitfile_parse_config((struct bytes){ buf_text(&printed), printed.len }, &again));
    REQUIRE(is_same_list(&named, &again));
}

/* The input is followed by a setting that holds a secret, which no copy may. */
static void fuzz_copies(struct bytes input) {
    static const struct {
        const char *path, *secret;
        void (*copy)(void);
    } files[] = {
        { "home/.gitconfig", "[http]\nextraHeader = " SECRET, copy_git },
        { "home/.npmrc", "//a.test/:_authToken=" SECRET, copy_npm },
        { "home/pip/pip.conf", "[global]\nindex-url = https://me:" SECRET "@a.test/", copy_pip },
        { "home/config.toml", "[registry]\ntoken = \"" SECRET "\"", copy_cargo },
        { SSH_CONFIG, "SetEnv TOKEN=" SECRET, copy_ssh },
    };
    AUTO_BUF struct buf text = { 0 };
    size_t row = take_byte(&input) % NITEMS(files);
    buf_add(&text, input.data, input.len);
    buf_printf(&text, "\n\n%s\n", files[row].secret);
    fuzz_write(files[row].path, (struct bytes){ text.data, text.len });
    if (plan.home == NULL)
        copy.home = copy.config = copy.cargo = plan.home = realpath("home", NULL);
    plan.temp = "/tmp";
    copy.agent = true;
    files[row].copy();
    STRV_EACH (result, &copy.results)
        REQUIRE(!strstr(result, SECRET) || memchr(input.data, *SECRET, input.len));
    strv_free(&copy.results);
    unlink(files[row].path);
}

/* No password that a URL can hold survives. */
static void fuzz_password(struct bytes input) {
    AUTO_BUF struct buf out = { 0 };
    const char *before = take_text(&input, ' '), *after = take_text(&input, ' ');
    AUTO_FREE char *url = xasprintf("https://me:%s" SECRET "%s@a.test/", before, after);
    copy_without_secrets(&out, url);
    if (!strpbrk(before, "\t\n/h") && !strpbrk(after, "\t\n/h"))
        REQUIRE(!strstr(buf_text(&out), SECRET));
}

static void fuzz_front_matter(struct bytes input) {
    AUTO_STRV struct strv fields = { 0 };
    AUTO_FREE char *cause = NULL;
    const char *text = take_text(&input, '\0'), *body = NULL;
    if (front_parse(text, &fields, &body, &cause))
        REQUIRE(cause == NULL && fields.len % 2 == 0 && has_suffix(text, body));
    else
        REQUIRE(strstr(cause, "its front matter"));
}

/* The shortcuts of a rule agree with its pattern, and the last rule decides. */
static void fuzz_ignore(struct bytes input) {
    AUTO_IGNORE struct ignore ignore = { 0 };
    AUTO_BUF struct buf rules = { 0 };
    AUTO_FREE char *path = path_normal(take_text(&input, '\n'), "/", "/");
    AUTO_FREE char *literal = glob_literal(path);
    fuzz_write("ignore", input);
    ignore_read(&ignore, AT_FDCWD, "ignore");
    ignore_matches(&ignore, path, true);
    if (path[1] == '\0' || strpbrk(path, " \r\n"))
        return;
    buf_printf(&rules, "%s%s", ignore_matches(&ignore, path, false) ? "!" : "", literal);
    fuzz_write("ignore", (struct bytes){ rules.data, rules.len });
    ignore_read(&ignore, AT_FDCWD, "ignore");
    REQUIRE(ignore_matches(&ignore, path, false) == (*rules.data != '!'));
}

static void take_line(const char **text, struct buf *out) {
    size_t len = strcspn(*text, "\n");
    len += (*text)[len] == '\n';
    buf_add(out, *text, len);
    *text += len;
}

/* The diff that a person approves turns the old text into the new. */
static void fuzz_diff(struct bytes input) {
    AUTO_BUF struct buf old = { 0 }, new = { 0 }, diff = { 0 }, patched = { 0 };
    buf_puts(&old, take_text(&input, '|'));
    buf_puts(&new, take_text(&input, '|'));
    diff_unified(&diff, "f", &old, &new);
    const char *source = buf_text(&old);
    long passed = 0;
    for (const char *at = diff.data + strlen("--- f\n+++ f\n"); *at;) {
        AUTO_BUF struct buf line = { 0 };
        char sign = *at++, *count = NULL;
        take_line(&at, &line);
        if (*at == '\\') {
            buf_truncate(&line, line.len - 1);
            at = strchr(at, '\n') + 1;
        }
        long first = sign == '@' ? strtol(line.data + strlen("@ -"), &count, 10) : 0;
        for (; count && passed < first - !has_prefix(count, ",0 "); passed++)
            take_line(&source, &patched);
        if (sign == ' ' || sign == '-') {
            REQUIRE(has_prefix(source, line.data));
            source += line.len;
            passed++;
        }
        buf_puts(&patched, sign == ' ' || sign == '+' ? line.data : "");
    }
    buf_puts(&patched, source);
    REQUIRE(is_same(&patched, &new));
}

struct rewriting {
    const char *text;
    struct buf out;
    size_t copied;
};

static bool exists(void *context, const char *path) {
    return strlen(path) % 2;
}

static void redirect(
    void *context, const struct mention *mention, const char *base, const char *path) {
    struct rewriting *script = context;
    REQUIRE(mention->start <= mention->end && mention->end <= strlen(script->text));
    REQUIRE(mention->start >= script->copied);
    if (path)
        mention_redirect(&script->out, script->text, &script->copied, mention, "/copy");
}

static void fuzz_mentions(struct bytes input) {
    struct rewriting script = { take_text(&input, '\0') };
    mention_scan(script.text, &(struct mention_scope){ "/w", "/w/h", exists, redirect, &script });
    buf_free(&script.out);
}

/* A line that refuses counts, whatever a hook prints before it. */
static void fuzz_verdict(struct bytes input) {
    struct call call = { .cell = &(struct job_context){ 0 } };
    struct hook hook = { &call, .file = "f", .guards = true };
    buf_puts(&hook.output, take_text(&input, '\0'));
    verdict_read(&hook, false, NULL);
    buf_puts(&hook.output, "\n{\"decision\":\"deny\"}\n");
    REQUIRE(verdict_read(&hook, false, NULL) == HOOK_FAILED);
    buf_free(&hook.output);
    buf_free(&call.text);
}

/* A pack that holds the input as a directory is damaged, and gives that back whole or not at all.
 */
static void fuzz_pack(struct bytes input) {
    AUTO_BUF struct buf pack = { 0 }, shown = { 0 };
    AUTO_TREE struct tree tree = { 0 };
    struct bytes damage = { input.data, take_byte(&input) % 8 };
    struct digest digest;
    const struct buf *object = take_rest(&input);
    digest_of(object->data, object->len, &digest);
    buf_add(&pack, object->data, object->len);
    buf_add(&pack, &digest, sizeof(digest));
    buf_add(&pack, (uint64_t[]){ 0, htole64(object->len), htole64(1) }, 3 * sizeof(uint64_t));
    for (size_t i = 0; i < damage.len && 2 * i + 1 < object->len; i++)
        pack.data[pack.len - 1 - (unsigned char)object->data[2 * i] % pack.len] =
            object->data[2 * i + 1];
    fuzz_write(STORE_NAME "/a.pack", (struct bytes){ pack.data, pack.len });
    store_open("./session");
    if (tree_load(&tree, &digest))
        REQUIRE(is_same(&tree.text, object));
    else
        REQUIRE(damage.len > 0);
    for (size_t i = 0; i < tree.len; i++) {
        tree_find(&tree, tree.entry[i].name);
        change_add_path(&shown, "", tree.entry[i].name);
    }
    REQUIRE(is_harmless(buf_text(&shown), shown.len) && !strchr(buf_text(&shown), '\n'));
    store_close();
}

/* Every byte of a note lies in some passage, and no word of a query can be an operator. */
static void fuzz_notes(struct bytes input) {
    size_t limit = 8 + take_byte(&input) % 64;
    const char *text = take_text(&input, '\0'), *covered = text;
    for (struct chunker chunker = { text, limit, limit / 4 }; chunk_next(&chunker);) {
        REQUIRE(chunker.passage.data <= covered + strspn(covered, "\n"));
        REQUIRE(chunker.passage.len <= limit);
        covered = MAX(covered, chunker.passage.data + chunker.passage.len);
    }
    REQUIRE(covered[strspn(covered, "\n")] == '\0');
    AUTO_STRV struct strv terms = { 0 };
    terms_of_query(text, &terms);
    STRV_EACH (term, &terms)
        REQUIRE(*term == '"' && strchr(term + 1, '"') == term + strlen(term) - 1);
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_git_config, { SEED("\xef\xbb\xbf[A \"b.\\\"c\"]\r\n\tflag\nk = \" x#\\t\"\\\n y ; z\n[d.E]k=\\b") } },
    { fuzz_copies, {
        SEED("\0[url \"x://a:b@c/\"]\ninsteadOf=d\n[gpg]\nformat=ssh\n[user]\nsigningKey=~/k\n[include]\npath=.gitconfig"),
        SEED("\1registry = x://a:b@c/ ; d\n@a:registry=e\ncafile='~/f'\n//a/:_auth=b"),
        SEED("\2[global]\nextra_index_url: a\n  x://b?c # d\ncert=e\n[install]\npre=1"),
        SEED("\3[registries]\na = { index = \"x://b@c\", token = 'd' } # e\n[net]\nretry=1"),
        SEED("\4Match exec x\nUser a\nHost b # c\nInclude \"d\" %d/e\nIdentityFile=f\nUserKnownHostsFile config\n"
            "@a b ssh-x AAAA") } },
    { fuzz_password, { SEED("a@b:'? #\"") } },
    { fuzz_front_matter, { SEED("---\nname: a\ndescription: Some words\n---\nbody"),
        SEED("\n--- \nargument-hint: [a]\nwhenToUse: |\n  b\ndescription: c: d\n e\nf: { g: [1, 'h'] }\n---") } },
    { fuzz_ignore, { SEED("a/b.o\n\xef\xbb\xbf# c\n*.[ao]\r\n!/a/**\nb/\n\\ \n**/b.?") } },
    { fuzz_diff, { SEED("1\n2\n3\n4\n5\n6\n7\n8\n9\n\\|0\n2\n3\n4\n5\n6\n7\n8\n9\nx\n") } },
    { fuzz_mentions, { SEED("cd \"$CLAUDE_PROJECT_DIR\"/a && env X=1 bash ./b.sh >c; [ -f $(dirname \"$0\")/d ] | 'e f'") } },
    { fuzz_verdict, { SEED("x\n{\"hookSpecificOutput\":{\"permissionDecision\":\"ask\",\"reason\":\"r\"}}") } },
    { fuzz_notes, { SEED("\x10# A\n\n- one \"two\" NOT é\n- three\n## B\nanunbrokenlinethatiséééétoolong") } },
    { fuzz_pack, { SEED("\0f\1\xa4" "0123456789abcdef0123456789abcdefn\033\"\xff\0d"), SEED("\2\7\1\x0f\1abc") } },
    { 0 },
};
