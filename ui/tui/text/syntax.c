#include "ui/tui/text/syntax.h"

#include <ctype.h>
#include <stdio.h>

#define WORD_LIMIT 24
#define SLASHES "//", "/*", "*/"
#define C_WORDS " if else for while do switch case default break continue return true false "

/* Each list of words begins and ends with a space. */
static const struct language {
    const char *names, *quotes, *comment, *opening, *closing, *keywords;
} languages[] = {
    { " c h cc cpp cxx hpp c++ objc cu ", "\"'", SLASHES,
        C_WORDS
        "auto bool char class const constexpr delete double enum extern float goto inline int "
        "long namespace new nullptr NULL private protected public short signed size_t sizeof "
        "static "
        "struct template this throw try catch typedef typename union unsigned using virtual "
        "void "
        "volatile #include #define #if #ifdef #ifndef #else #endif #pragma " },
    { " java kt kotlin cs csharp scala swift dart php groovy ", "\"'", SLASHES,
        C_WORDS
        "abstract boolean catch class const def double enum extends final finally float fun "
        "func function implements import in int interface let long namespace new null nil "
        "object "
        "override package private protected public static struct super this throw throws try "
        "using "
        "val var void when " },
    { " js jsx mjs cjs javascript ts tsx typescript ", "\"'`", SLASHES,
        C_WORDS "as async await catch class const delete enum export extends finally from function "
                "implements import in instanceof interface let new null of private public readonly "
                "static "
                "super this throw try type typeof undefined var void yield " },
    { " go golang ", "\"'`", SLASHES,
        C_WORDS "chan const defer error fallthrough func go goto import int interface map nil "
                "package range select string struct type var " },
    { " rs rust zig ", "\"", SLASHES,
        C_WORDS
        "as async await const crate dyn enum fn impl in let loop match mod move mut pub ref "
        "self Self static struct super trait try type unsafe use var where " },
    { " py python pyi python3 ", "\"'", "#", NULL, NULL,
        " and as assert async await break class continue def del elif else except False "
        "finally for "
        "from global if import in is lambda match None nonlocal not or pass raise return self "
        "True "
        "try while with yield " },
    { " rb ruby pl perl ex exs elixir ", "\"'", "#", NULL, NULL,
        " begin case class def defmodule do else elsif end ensure false for if in module my "
        "nil "
        "require rescue return self sub then true unless until use when while yield " },
    { " sh bash zsh shell console fish makefile make mk dockerfile ", "\"'", "#", NULL, NULL,
        " case do done elif else esac exit export fi for function if in local return set then "
        "until "
        "while FROM RUN COPY CMD ENV WORKDIR " },
    { " lua ", "\"'", "--", NULL, NULL,
        " and break do else elseif end false for function if in local nil not or repeat return "
        "then "
        "true until while " },
    { " sql ", "\"'", "--", "/*", "*/",
        " ALTER AND AS BY CREATE DELETE DROP FROM GROUP HAVING IN INDEX INSERT INTO JOIN KEY "
        "LEFT "
        "LIMIT NOT NULL ON OR ORDER PRIMARY SELECT SET TABLE UPDATE VALUES WHERE WITH and as "
        "by "
        "create delete from group insert into join not null on or order select table update "
        "where " },
    { " json jsonc jsonl ", "\"", SLASHES, " true false null " },
    { " toml yaml yml ini conf ", "\"'", "#", NULL, NULL, " true false null " },
    { " css scss ", "\"'", NULL, "/*", "*/", " important media import " },
    { " html xml svg vue ", "\"", NULL, "<!--", "-->", " " },
};

static bool is_listed(const char *list, const char *word, size_t len) {
    char padded[WORD_LIMIT + 3];
    return len > 0 && len <= WORD_LIMIT &&
        snprintf(padded, sizeof(padded), " %.*s ", (int)len, word) > 0 && strstr(list, padded);
}

struct syntax syntax_for(const char *name) {
    const char *last = name + strlen(name);
    while (last > name && !strchr("./", last[-1]))
        last--;
    AUTO_FREE char *word = xstrdup(last);
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (size_t i = 0; i < NITEMS(languages); i++)
        if (is_listed(languages[i].names, word, strlen(word)))
            return (struct syntax){ &languages[i] };
    return (struct syntax){ 0 };
}

static bool begins(struct bytes line, size_t at, const char *token) {
    return token && line.len - at >= strlen(token) &&
        memcmp(line.data + at, token, strlen(token)) == 0;
}

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

/* Returns the end of the open comment or string, or of the line. */
static size_t close_span(struct syntax *syntax, struct bytes line, size_t at) {
    while (at < line.len && !begins(line, at, syntax->closing))
        at += !syntax->in_comment && line.data[at] == '\\' && at + 1 < line.len ? 2 : 1;
    bool closed = at < line.len;
    at += closed ? strlen(syntax->closing) : 0;
    if (closed || streq(syntax->closing, "\"") || streq(syntax->closing, "'"))
        syntax->closing = NULL;
    return at;
}

/* Returns the length of what opens a comment or string here, or 0. */
static size_t open_span(struct syntax *syntax, struct bytes line, size_t at) {
    const struct language *language = syntax->language;
    if ((syntax->in_comment = begins(line, at, language->opening))) {
        syntax->closing = language->closing;
        return strlen(language->opening);
    }
    for (const char *const *quote = WORDS("\"\"\"", "'''", "\"", "'", "`"); *quote; quote++)
        if (**quote == line.data[at] && strchr(language->quotes, **quote) &&
            begins(line, at, *quote))
            return strlen(syntax->closing = *quote);
    return 0;
}

static size_t scan_token(struct syntax *syntax, struct bytes line, size_t at, struct style *style) {
    const struct language *language = syntax->language;
    size_t end = at + (syntax->closing ? 0 : open_span(syntax, line, at));
    if (syntax->closing) {
        *style = syntax->in_comment ? STYLE(INK_MUTED, ITALIC) : STYLE(INK_GREEN);
        return close_span(syntax, line, end);
    }
    if (begins(line, at, language->comment) && (at == 0 || !strchr("${:", line.data[at - 1]))) {
        *style = STYLE(INK_MUTED, ITALIC);
        return line.len;
    }
    for (end += line.data[at] == '#'; end < line.len && is_word(line.data[end]);)
        end++;
    if (end == at)
        return at + 1;
    if (isdigit((unsigned char)line.data[at]))
        *style = STYLE(INK_YELLOW);
    else if (is_listed(language->keywords, line.data + at, end - at))
        *style = STYLE(INK_ACCENT);
    else if (begins(line, end, "("))
        *style = STYLE(INK_BLUE);
    return end;
}

void syntax_line(struct syntax *syntax, struct row *row, struct bytes line) {
    for (size_t at = 0, end = 0; at < line.len; at = end) {
        struct style style = PLAIN;
        end = syntax->language ? scan_token(syntax, line, at, &style) : line.len;
        row_add(row, style, line.data + at, end - at);
    }
}
