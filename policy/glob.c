/* Path patterns, matched name by name in time proportional to pattern times path. */
#include "policy/glob.h"

#include "lib/includes.h"

#define WILDCARDS "*?[\\"
/* Twice as many ranks have to fit in the upper half of a byte. */
#define NAMED_LIMIT 63

const char *glob_fault(const char *pattern) {
    if (*pattern == '\0')
        return "it is empty";
    if (*pattern == '!')
        return "a leading ! is not supported; write \\! for the character";
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\') {
            if (*++at == '\0' || *at == '/')
                return "a backslash must be followed by a character of the name";
            continue;
        }
        if (*at == '{' && at[1 + strcspn(at + 1, ",}/")] == ',' && strchr(at, '}'))
            return "{a,b} is not supported; write one pattern for each";
        if (*at != '[')
            continue;
        at += 1 + (at[1] == '!' || at[1] == '^');
        at += *at == ']';
        at += strcspn(at, "]/");
        if (*at != ']')
            return "a [ is not closed; write \\[ for the character";
    }
    return NULL;
}

static const char *next_name(const char *path) {
    return path + 1 + strcspn(path + 1, "/");
}

static size_t next_character(const char *text, uint32_t *codepoint) {
    size_t len = text_decode(text, strnlen(text, 4), codepoint);
    *codepoint = len ? *codepoint : (unsigned char)*text;
    return len ? len : 1;
}

/*
 * fnmatch() goes by bytes unless a locale is loaded. So each character beyond ASCII becomes one
 * byte, which keeps its place in the order of those that the pattern names.
 */
static char *narrow(const char *text, const uint32_t *named, size_t count) {
    char *narrowed = xcalloc(strlen(text) + 1, 1), *to = narrowed;
    for (uint32_t codepoint = 0; *text; to++) {
        text += next_character(text, &codepoint);
        unsigned rank = 0x80;
        for (size_t i = 0; i < count; i++)
            rank += (named[i] < codepoint) + (named[i] <= codepoint);
        *to = (char)(codepoint < 0x80 ? codepoint : rank);
    }
    return narrowed;
}

bool glob_matches_text(const char *pattern, const char *text, int flags) {
    uint32_t named[NAMED_LIMIT + 1];
    size_t count = 0;
    bool counts = strpbrk(pattern, "?[") != NULL;
    for (const char *at = pattern; counts && *at && count <= NAMED_LIMIT;
         count += named[count] >= 0x80)
        at += next_character(at, &named[count]);
    if (!counts || count > NAMED_LIMIT)
        return fnmatch(pattern, text, flags) == 0;
    AUTO_FREE char *wanted = narrow(pattern, named, count), *given = narrow(text, named, count);
    return fnmatch(wanted, given, flags) == 0;
}

/* Both point at the slash before a name. A name too long for any file matches nothing. */
static bool name_matches(const char *pattern, const char *path) {
    char wanted[PATH_MAX], name[PATH_MAX];
    size_t wanted_len = strcspn(++pattern, "/"), len = strcspn(++path, "/");
    if (strcspn(pattern, WILDCARDS "/") == wanted_len)
        return len == wanted_len && memcmp(pattern, path, len) == 0;
    if (wanted_len >= sizeof wanted || len >= sizeof name)
        return false;
    *(char *)mempcpy(wanted, pattern, wanted_len) = '\0';
    *(char *)mempcpy(name, path, len) = '\0';
    return glob_matches_text(wanted, name, 0);
}

static bool at_end(const char *path) {
    return path[0] == '\0' || path[1] == '\0';
}

enum extent { EXACTLY, OR_ANCESTOR, OR_BELOW };

/* Only the latest ** is ever retried, which is enough and keeps the cost quadratic. */
static bool walk(const char *pattern, const char *path, enum extent extent) {
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (!at_end(pattern) || (extent == EXACTLY && !at_end(path))) {
        if (has_prefix(pattern, "/**/") || streq(pattern, "/**")) {
            if (extent == OR_BELOW)
                return true;
            retry_pattern = pattern += 3;
            retry_path = path;
        } else if (at_end(path)) {
            return extent == OR_BELOW;
        } else if (!at_end(pattern) && name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            path = retry_path = next_name(retry_path);
        } else {
            return false;
        }
    }
    return true;
}

bool glob_matches(const char *pattern, const char *path) {
    return walk(pattern, path, EXACTLY);
}

bool glob_covers(const char *pattern, const char *path) {
    return walk(pattern, path, OR_ANCESTOR);
}

bool glob_reaches_below(const char *pattern, const char *directory) {
    return walk(pattern, directory, OR_BELOW);
}

char *path_normal(const char *path, const char *base, const char *home) {
    bool in_home = path[0] == '~' && (path[1] == '\0' || path[1] == '/');
    const char *start = in_home ? home : *path == '/' ? "" : base;
    char *normal = xasprintf("/%s/%s", start, path + in_home), *end = normal;
    for (const char *step = normal, *next; *step; step = next) {
        size_t len = (size_t)((next = strchrnul(step + 1, '/')) - step);
        if (len == 3 && has_prefix(step, "/.."))
            end = end == normal ? end : memrchr(normal, '/', (size_t)(end - normal));
        else if (len > 2 || (len == 2 && step[1] != '.'))
            end = (char *)memmove(end, step, len) + len;
    }
    end[end == normal] = '\0';
    return normal;
}

char *glob_literal(const char *path) {
    struct buf pattern = { 0 };
    for (; path && *path; path++)
        buf_printf(&pattern, strchr(WILDCARDS, *path) ? "\\%c" : "%c", *path);
    return buf_take(&pattern);
}

char *glob_anchor(const char *pattern, const char *base, const char *home) {
    AUTO_FREE char *literal_base = glob_literal(base), *literal_home = glob_literal(home);
    return path_normal(pattern, literal_base, literal_home);
}
