/* Finding file names in shell text, whatever the quoting around them. */
#include "worker/hooks/mention.h"

#include <ctype.h>
#include <limits.h>

#include "worker/tools/path.h"

#define SEPARATORS ";|&\n(`"
#define BOUNDARIES SEPARATORS " \t\r\"')<>=,{}"
#define VISITED_LIMIT 8

static const char *const project_variables[] = { "CLAUDE_PROJECT_DIR", "KIGI_WORKSPACE_ROOT",
    "CURSOR_PROJECT_DIR", "PWD", NULL };
static const char *const project_commands[] = { "$(pwd)", "$(git rev-parse --show-toplevel)",
    NULL };
static const char *const keywords[] = { "if", "then", "else", "elif", "do", "while", "until", "!",
    NULL };
static const char *const runners[] = { ".", "source", "sh", "bash", "dash", "zsh", "ksh", "fish",
    "pwsh", "python", "node", "deno", "bun", "tsx", "ts-node", "npx", "uv", "uvx", "ruby", "perl",
    "php", "lua", "awk", "jq", "env", "exec", "command", "timeout", "nice", "nohup", "time",
    "xargs", NULL };
static const char *const script_suffixes[] = { ".sh", ".bash", ".zsh", ".fish", ".ps1", ".py",
    ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua", ".awk", ".jq", NULL };

struct scanner {
    const char *text, *at;
    const struct mention_scope *scope;
    struct strv visited; /* the directories that cd has named */
    int depth;
    /* The present simple command. */
    char *program, *previous;
    bool awaits_script, assigning, redirecting;
};

bool mention_is_script(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && word_index(script_suffixes, suffix) >= 0;
}

bool mention_is_installed(const char *path, const char *project) {
    AUTO_STRV struct strv names = { 0 };
    strv_split(&names, path_relative(path, project), "/");
    return strv_has(&names, "node_modules") || strv_has(&names, ".venv") ||
        strv_has(&names, "venv");
}

bool mention_is_hook_directory(const char *directory) {
    AUTO_FREE char *inside = path_join(directory, "");
    return strstr(inside, "/.kigi/hooks/") || strstr(inside, "/.claude/hooks/") ||
        strstr(inside, "/.cursor/hooks/");
}

static bool is_runner(const char *word) {
    const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    size_t len = strlen(name);
    while (len > 1 && (isdigit((unsigned char)name[len - 1]) || name[len - 1] == '.'))
        len--;
    AUTO_FREE char *unversioned = xstrndup(name, len);
    return word_index(runners, unversioned) >= 0;
}

/* The end of the variable or substitution at text, or text itself. */
static const char *expansion_end(const char *text) {
    if (text[0] != '$')
        return text;
    if (text[1] != '(' && text[1] != '{') {
        do
            text++;
        while (isalnum((unsigned char)*text) || *text == '_');
        return text;
    }
    int depth = 0;
    for (const char *at = text + 1; *at && at < text + 256; at++) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        if (depth == 0)
            return at + 1;
    }
    return text;
}

static bool means_project(const char *text, size_t len) {
    AUTO_FREE char *whole = xstrndup(text, len);
    const char *start = whole + 1 + (whole[1] == '{');
    AUTO_FREE char *name = xstrndup(start, strcspn(start, ":}-"));
    return word_index(project_variables, name) >= 0 || word_index(project_commands, whole) >= 0;
}

/* Passes over what stands for a directory, if a slash follows it. */
static void take_directory(struct scanner *scanner, struct mention *mention) {
    const char *project = scanner->scope->project, *at = scanner->at;
    bool literal = has_prefix(at, project);
    const char *end = literal ? at + strlen(project) : expansion_end(at);
    const char *slash = end + (*end == '"');
    mention->start = mention->end = (size_t)(at - scanner->text);
    if (end == at || *slash != '/')
        return;
    mention->from_project = literal || means_project(at, (size_t)(end - at));
    mention->from_unknown = !mention->from_project;
    mention->end = (size_t)(end - scanner->text);
    scanner->at = slash + 1;
}

static char *take_name(struct scanner *scanner) {
    struct buf name = { 0 };
    for (; *scanner->at && !strchr(BOUNDARIES, *scanner->at); scanner->at++) {
        scanner->at += scanner->at[0] == '\\' && scanner->at[1];
        buf_putc(&name, *scanner->at);
    }
    return buf_take(&name);
}

static void list_bases(const struct scanner *scanner, struct mention *mention) {
    bool bare_program = mention->use == USE_PROGRAM && !strchr(mention->name, '/');
    for (size_t i = scanner->visited.len; i-- > 0 && !mention->from_project;)
        strv_add(&mention->bases, scanner->visited.item[i]);
    if (!mention->from_project)
        strv_add(&mention->bases, scanner->scope->beside);
    /* The shell looks for a bare program on PATH, never in its working directory. */
    if (mention->from_project || !bare_program)
        strv_add(&mention->bases, scanner->scope->project);
}

static char *locate(const struct scanner *scanner, const struct mention *mention, const char *name,
    const char **base) {
    if (*name == '\0' || *name == '/' || strlen(name) >= PATH_MAX)
        return NULL;
    STRV_EACH (directory, &mention->bases) {
        char *path = path_clean(name, directory);
        if (scanner->scope->exists(scanner->scope->context, path)) {
            *base = directory;
            return path;
        }
        free(path);
    }
    return NULL;
}

static enum mention_use use_of(const struct scanner *scanner) {
    bool case_pattern = *scanner->at == ')' && scanner->depth == 0;
    if (scanner->redirecting || case_pattern ||
        word_index(WORDS("grep", "rg", "case"), scanner->program) >= 0)
        return USE_TEXT;
    if (scanner->assigning || *scanner->at == '=')
        return USE_DATA;
    if (scanner->program == NULL)
        return USE_PROGRAM;
    if (scanner->awaits_script)
        return USE_SCRIPT;
    if (streq(scanner->previous, "cd"))
        return USE_ENTERED;
    return word_index(WORDS("-e", "-f", "-r", "-s", "-x"), scanner->previous) >= 0 ? USE_TESTED
                                                                                   : USE_DATA;
}

static void note_word(struct scanner *scanner, const struct mention *mention, bool found) {
    const char *name = mention->name;
    if (mention->use == USE_ENTERED && scanner->visited.len < VISITED_LIMIT &&
        !mention->from_unknown)
        strv_adopt(&scanner->visited, path_clean(name, scanner->scope->project));
    if (mention->use == USE_PROGRAM && word_index(keywords, name) < 0) {
        xreplace(&scanner->program, name);
        scanner->awaits_script = is_runner(name);
    } else if (mention->use == USE_SCRIPT && found) {
        scanner->awaits_script = false;
    }
    /* Each name of "import a, b" is imported. */
    if (!streq(scanner->previous, "import") || *scanner->at != ',')
        xreplace(&scanner->previous, name);
    scanner->assigning = scanner->redirecting = false;
}

static void take_word(struct scanner *scanner) {
    struct mention mention = { 0 };
    const char *word = scanner->at;
    int quote = word > scanner->text && strchr("\"'", word[-1]) ? (unsigned char)word[-1] : 0;
    take_directory(scanner, &mention);
    const char *start = scanner->at, *base = NULL;
    AUTO_FREE char *name = take_name(scanner);
    mention.name = name;
    mention.previous = scanner->previous;
    mention.use = use_of(scanner);
    list_bases(scanner, &mention);

    /* Within quotes, a name may go on past a space. */
    const char *close =
        quote && *scanner->at == ' ' ? memchr(start, quote, strnlen(start, NAME_MAX)) : NULL;
    AUTO_FREE char *spaced = close ? xstrndup(start, (size_t)(close - start)) : NULL;
    AUTO_FREE char *path = spaced ? locate(scanner, &mention, spaced, &base) : NULL;
    if (path) {
        mention.name = spaced;
        scanner->at = close;
    } else {
        path = locate(scanner, &mention, name, &base);
    }
    scanner->scope->visit(scanner->scope->context, &mention, base, path);
    note_word(scanner, &mention, path != NULL);
    strv_free(&mention.bases);
}

static void take_boundary(struct scanner *scanner) {
    char boundary = *scanner->at++;
    scanner->depth += (boundary == '(') - (boundary == ')' && scanner->depth > 0);
    scanner->redirecting |= boundary == '>';
    scanner->assigning = boundary == '=' || (scanner->assigning && strchr("\"'", boundary));
    if (strchr(SEPARATORS ")", boundary)) {
        xreplace(&scanner->program, NULL);
        /* As in require('./lib'). */
        xreplace(&scanner->previous, boundary == '(' ? scanner->previous : NULL);
        scanner->awaits_script = false;
    }
}

void mention_scan(const char *text, const struct mention_scope *scope) {
    struct scanner scanner = { text, text, scope };
    while (*scanner.at) {
        if (strchr(BOUNDARIES, *scanner.at))
            take_boundary(&scanner);
        else
            take_word(&scanner);
    }
    strv_free(&scanner.visited);
    free(scanner.program);
    free(scanner.previous);
}

void mention_redirect(struct buf *out, const char *text, size_t *copied,
    const struct mention *mention, const char *directory) {
    buf_add(out, text + *copied, mention->start - *copied);
    *copied = mention->end;
    bool quoted = mention->start > 0 && strchr("\"'", text[mention->start - 1]);
    const char *quote = quoted ? (text[mention->start - 1] == '"' ? "\"" : "'") : "";
    /* A character that the shell would interpret is escaped, outside any quotes. */
    for (const char *at = directory; *at; at++) {
        if (isalnum((unsigned char)*at) || strchr("/._-+", *at) || (*at & 0x80))
            buf_putc(out, *at);
        else
            buf_printf(out, "%s\\%c%s", quote, *at, quote);
    }
    if (mention->start == mention->end)
        buf_putc(out, '/');
}
