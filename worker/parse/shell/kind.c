#include "worker/parse/shell/kind.h"

#include <fnmatch.h>

/* No boundary: these run in a cell where nothing can be changed. */
static const char *const inspecting[] = { "ls", "cat", "pwd", "date", "whoami", "hostname",
    "uptime", "head", "tail", "wc", "sort", "uniq", "tr", "cut", "grep", "rg", "find", "stat",
    "file", "du", "nl", "diff", "which", "realpath", "git status", "git log", "git diff",
    "git show", "git blame", "git grep", "git ls-files", "git rev-parse", "git branch", NULL };
static const char *const beside_inspecting[] = { "cd", "echo", "true", NULL };
/* Uses of the above that would only fail there, or that start other programs. */
static const char *const not_inspecting[] = { "* --output*", "sort* -o*", "sort* --compress*",
    "rg* --pre*", "find* -exec*", "find* -ok*", "find* -delete*", "find* -fprint*", "find* -fls*",
    "git branch [!-]*", "git branch -[cCdDfmMtu]*", "git branch --del*", "git branch --move*",
    "git branch --copy*", "git branch --*-upstream*", NULL };
/* They only print, so a grant for one covers any arguments. */
static const char *const filters[] = { "head", "tail", "wc", "grep", "cut", "tr", NULL };
/* A grant for one of these covers a subcommand. Any other covers one argument list. */
static const char *const with_subcommands[] = { "git", "cargo", "go", "make", "npm", "pnpm", "yarn",
    "bun", "uv", "poetry", "dotnet", "mvn", "gradle", "./gradlew", "bazel", "just", "gh", NULL };
static const char *const with_two[] = { "run", "exec", "x", "dlx", "tool", "pip", "pr", "issue",
    "repo", "release", "api", "auth", NULL };

static bool only_inspects(const struct shell_script *script) {
    bool inspects = false;
    STRV_EACH (command, &script->segments) {
        for (const char *const *pattern = not_inspecting; *pattern; pattern++)
            if (fnmatch(*pattern, command, 0) == 0)
                return false;
        if (shell_starts_with(command, inspecting))
            inspects = true;
        else if (!shell_starts_with(command, beside_inspecting))
            return false;
    }
    return inspects && script->understood;
}

static char *family_of(const char *command, bool alone) {
    const char *end = command + strcspn(command, " ");
    if (shell_starts_with(command, filters))
        return xasprintf("%.*s *", (int)(end - command), command);
    bool more = shell_starts_with(command, with_subcommands);
    while (more && *end == ' ' && end[1] != '-') {
        if (shell_starts_with(++end, WORDS("python", "python3", "node", "sh", "bash", "env")))
            break;
        more = shell_starts_with(end, with_two);
        end += strspn(end, "-_:0123456789abcdefghijklmnopqrstuvwxyz");
        if (!more && strchr(" ", *end))
            return xasprintf("%.*s *", (int)(end - command), command);
    }
    /* Beside others, the same words may do something else, as an interpreter does in a pipe. */
    return xstrdup(strchr(command, '*') || !(alone || has_prefix(command, "cd ")) ? "" : command);
}

void kind_describe(struct shell_script *script) {
    STRV_EACH (command, &script->segments)
        strv_adopt(&script->families, family_of(command, script->segments.len == 1));
    script->inspects = only_inspects(script);
}
