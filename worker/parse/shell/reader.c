/*
 * A reader of bash with two aims. To approve, it must be sure, so it understands a small subset.
 * To refuse, it must be nosy, so it reads on through everything else and notes each command.
 */
#include "worker/parse/shell/reader.h"

#include <ctype.h>

#include "lib/buf.h"
#include "worker/parse/shell/kind.h"

#define DEPTH_LIMIT 24
#define WORK_LIMIT (8U << 20)
#define NAME_CHARACTERS "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define WORD_ENDS " \t\n;&|()<>"

/* Programs that run their arguments. */
static const struct wrapper {
    const char *names, *valued; /* valued: the option letters that take a value */
    int operands;               /* how many come before the command */
    char script;                /* the option after which the command is one text; ' ' if always */
} wrappers[] = {
    { " sh bash dash zsh ksh ash rbash source . ", "oO", 0, 'c' },
    { " su runuser script flock ", "sgGuwE", 1, 'c' },
    { " eval trap watch ", "n", 0, ' ' },
    { " env ", "uC", 0, 'S' },
    { " timeout chrt taskset chroot ", "sk", 1 },
    { " sudo doas ", "ughpCDRrTtU" },
    { " nice ionice stdbuf exec time ", "acnioef" },
    { " xargs ", "adEILnPs" },
    { " command builtin nohup setsid busybox unshare ", "" },
    { " git ", "Cc" },
};
static const char valued_options[] =
    " --signal --kill-after --user --group --unset --chdir --adjustment --class --classdata "
    "--max-args --max-procs --delimiter --arg-file --input --output --error --interval --format "
    "--rcfile --git-dir --work-tree --namespace ";

struct reader {
    const char *at;
    struct shell_script *script;
    int depth;
    struct strv documents; /* here-documents that start on the next line: flags, then delimiter */
};

static void read_list(struct reader *reader, bool nested);

/* list has a space on both sides of each word. */
static bool listed(const char *list, const char *word) {
    size_t len = word ? strcspn(word, " ") : 0;
    while (len && !word[len] && (list = strstr(list + 1, word)))
        if (list[-1] == ' ' && list[len] == ' ')
            return true;
    return false;
}

/* Accounts for work. Past a limit the rest is unknown. */
static bool within_limits(struct shell_script *script, int depth, size_t work) {
    bool within = depth < DEPTH_LIMIT && (script->work += work) < WORK_LIMIT;
    script->opaque |= !within;
    return within;
}

static void read_script(struct shell_script *script, const char *text, int depth) {
    struct reader reader = { text, script, depth };
    if (within_limits(script, depth, strlen(text)))
        read_list(&reader, false);
    strv_free(&reader.documents);
}

static char *command_text(const char *name, char *const *words, char *const *end) {
    struct buf text = { 0 };
    for (const char *word = name; word; word = words < end ? *words++ : NULL) {
        bool quote = *word == '\0' || strpbrk(word, " \t\n'");
        buf_puts(&text, text.len ? " " : "");
        buf_puts(&text, quote ? "'" : "");
        for (; *word; word++)
            buf_add(&text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
        buf_puts(&text, quote ? "'" : "");
    }
    return buf_take(&text);
}

static bool is_assignment(const char *word) {
    size_t len = strspn(word, NAME_CHARACTERS);
    return len &&
        (word[len] == '=' || has_prefix(word + len, "+=") ||
            (word[len] == '[' && strchr(word, '=')));
}

/* Returns the first word of the wrapped command. *script says that the command is one text. */
static char **skip_options(const struct wrapper *wrapper, char **words, char **end, bool *script) {
    *script = wrapper->script == ' ';
    for (int operands = wrapper->operands; words < end; words++) {
        const char *word = *words;
        if (*word != '-' && *word != '+' && (*script || operands-- == 0))
            break;
        if (has_prefix(word, "--")) {
            *script |= wrapper->script && listed(" --command --split-string ", word);
            words += listed(valued_options, word);
        } else if (*word == '-' || *word == '+') {
            size_t flags = strcspn(word, wrapper->valued);
            *script |= wrapper->script && memchr(word, wrapper->script, flags);
            words += word[flags] && !word[flags + 1];
        }
    }
    return words < end ? words : end;
}

static void note_command(struct shell_script *script, char **words, char **end, int depth);

static void note_wrapped(
    struct shell_script *script, const char *name, char **words, char **end, int depth) {
    const struct wrapper *wrapper = wrappers;
    while (!listed(wrapper->names, name))
        if (++wrapper == wrappers + NITEMS(wrappers))
            return;
    if (words < end && listed(streq(name, "command") ? " -v -V " : " --version --help ", *words))
        return;
    bool is_text = false;
    char **inner = skip_options(wrapper, words, end, &is_text);
    if (streq(name, "git")) {
        strv_adopt(&script->commands, command_text(name, inner, end));
    } else if (is_text) {
        size_t count = wrapper->script == 'c' ? inner < end : (size_t)(end - inner);
        AUTO_FREE char *text = strv_join(&(struct strv){ inner, count }, " ");
        read_script(script, text, depth + 1);
    } else {
        /* Without a file, a shell runs its input. */
        script->opaque |= wrapper == wrappers &&
            (inner == end || has_prefix(*inner, "/dev/") || streq(inner[-1], "-s"));
        note_command(script, inner, end, depth + 1);
    }
}

static void note_command(struct shell_script *script, char **words, char **end, int depth) {
    if (words == end)
        return;
    char *text = command_text(*words, words + 1, end);
    strv_adopt(&script->commands, text);
    if (!within_limits(script, depth, strlen(text)))
        return;
    if (is_assignment(*words)) {
        while (words < end && is_assignment(*words))
            words++;
        script->plain = false;
        note_command(script, words, end, depth + 1);
        return;
    }
    const char *slash = strrchr(*words, '/'), *name = slash ? slash + 1 : *words;
    script->opaque |= strpbrk(*words, "$`*?[{") && !listed(" [ [[ ", *words);
    /* These evaluate a subscript even in quotes, or assign to a variable such as PATH. */
    if (listed(" test [ printf read let wait unset declare typeset local export ", name))
        script->understood &= !strpbrk(text, "$`") && !has_prefix(text, "printf -v");
    if (slash)
        strv_adopt(&script->commands, command_text(name, words + 1, end));
    note_wrapped(script, name, ++words, end, depth);
    while (streq(name, "find") && words < end) {
        if (!listed(" -exec -execdir -ok -okdir ", *words++))
            continue;
        char **first = words;
        while (words < end && !listed(" ; + ", *words))
            words++;
        note_command(script, first, words, depth + 1);
    }
}

static void end_command(struct reader *reader, struct strv *words) {
    struct shell_script *script = reader->script;
    char **word = words->item, **end = words->len ? word + words->len : word;
    if (word < end && reader->depth == 0)
        strv_adopt(&script->segments, command_text(*word, word + 1, end));
    for (; word < end; word++, script->understood = false) {
        /* The ) of a pattern would be taken for the end of a substitution. */
        script->opaque |= reader->depth && streq(*word, "case");
        if (listed(" for select function ", *word) ||
            (streq(*word, "coproc") && end - word > 2 && streq(word[2], "{")))
            word += end - word > 1;
        else if (streq(*word, "case") || streq(*word, "in"))
            word = end - 1;
        else if (!listed(" if then elif else fi while until do done esac ! { } coproc ", *word) &&
            !(streq(*word, "time") && end - word > 1 && *word[1] != '-'))
            break;
    }
    script->understood &= word == end || !streq(*word, "[[");
    note_command(script, word, end, reader->depth);
    strv_free(words);
}

static void read_expansion(struct reader *reader, struct buf *word);

/* Text in which only \ $ and ` are special, up to and past close. */
static void read_quoted(struct reader *reader, struct buf *word, char close) {
    while (*reader->at && *reader->at != close) {
        const char *at = reader->at;
        if (*at == '$' || *at == '`') {
            read_expansion(reader, word);
        } else if (*at == '\\' && at[1] && (at[1] == close || strchr("$`\"\\\n", at[1]))) {
            buf_add(word, at + 1, at[1] != '\n');
            reader->at += 2;
        } else {
            /* Inside ${...}, a quoted } is no end. */
            reader->script->opaque |= close == '}' && strchr("'\"", *at);
            buf_putc(word, *reader->at++);
        }
    }
    reader->script->opaque |= *reader->at != close;
    reader->at += *reader->at != '\0';
}

static void read_expansions(struct reader *reader, const char *start, size_t len) {
    AUTO_FREE char *text = xstrndup(start, len);
    AUTO_BUF struct buf unused = { 0 };
    struct reader inner = { text, reader->script, reader->depth + 1 };
    read_quoted(&inner, &unused, '\0');
    strv_free(&inner.documents);
}

/* Passes over ((...)) if that is what comes, for there * and << mean something else. */
static bool read_arithmetic(struct reader *reader, const char *start) {
    const char *at = start + 2;
    if (!has_prefix(start, "(("))
        return false;
    for (int open = 1; open > 0; at++) {
        if (at - start > 256 || strchr("'\"\\#", *at))
            return false;
        open += (*at == '(') - (*at == ')');
    }
    if (*at != ')')
        return false;
    read_expansions(reader, start, (size_t)(at - start));
    reader->at = at + 1;
    return true;
}

/* Copies up to and past close, which a backslash escapes. */
static void read_escaped(struct reader *reader, struct buf *text, char close) {
    for (; *reader->at && *reader->at != close; buf_putc(text, *reader->at++))
        if (*reader->at == '\\' && reader->at[1] && strchr("\\$`'", reader->at[1]) &&
            (reader->at[1] != '\'' || close == '\''))
            reader->at++;
    reader->script->opaque |= *reader->at != close;
    reader->at += *reader->at != '\0';
}

/* At $, ` or the < or > of a process substitution. The word keeps the text unexpanded. */
static void read_expansion(struct reader *reader, struct buf *word) {
    struct shell_script *script = reader->script;
    const char *start = reader->at++;
    AUTO_BUF struct buf inner = { 0 };
    script->understood &= *start == '$' && strchr(" \t\n\"", start[1]);
    if (!within_limits(script, ++reader->depth, 1)) {
        reader->at += strlen(reader->at);
    } else if (*start == '`') {
        read_escaped(reader, &inner, '`');
        script->opaque |= strstr(buf_text(&inner), "\\\"") != NULL;
        read_script(script, buf_text(&inner), reader->depth);
    } else if (start[1] == '(' && !(*start == '$' && read_arithmetic(reader, start + 1))) {
        reader->at++;
        read_list(reader, true);
    } else if (start[1] == '{') {
        script->opaque |= strchr(" \t\n|", start[2]) != NULL;
        read_quoted(reader, &inner, '}');
    } else {
        script->opaque |= start[1] == '[' || has_prefix(start + 1, "\\\n");
        reader->at += start[1] == '$';
    }
    reader->depth--;
    buf_add(word, start, (size_t)(reader->at - start));
}

static char *read_word(struct reader *reader) {
    struct shell_script *script = reader->script;
    struct buf word = { 0 };
    for (bool braced = false;;) {
        const char *at = reader->at;
        if (has_prefix(at, "$'") || has_prefix(at, "$\"")) {
            script->understood = false;
            reader->at += 1 + (at[1] == '\'');
            if (at[1] == '\'')
                read_escaped(reader, &word, '\'');
            if (memchr(at, '\\', (size_t)(reader->at - at)))
                buf_putc(&word, '$'); /* escapes are not decoded */
        } else if (*at == '$' || *at == '`' || has_prefix(at, "<(") || has_prefix(at, ">(")) {
            read_expansion(reader, &word);
        } else if (strchr(WORD_ENDS, *at)) {
            script->understood &= !braced || (*at != '<' && *at != '>'); /* {NAME}> assigns */
            return buf_take(&word);
        } else if (*reader->at++ == '"') {
            read_quoted(reader, &word, '"');
        } else if (*at == '\'') {
            const char *close = strchrnul(at + 1, '\'');
            buf_add(&word, at + 1, (size_t)(close - at - 1));
            script->opaque |= *close == '\0';
            reader->at = close + (*close != '\0');
        } else if (*at == '\\' && at[1]) {
            buf_add(&word, reader->at++, at[1] != '\n');
        } else {
            braced |= *at == '{';
            script->understood &= !braced || !(*at == ',' || has_prefix(at, ".."));
            script->plain &= !strchr("*?[", *at) && (*at != '~' || word.len > 0);
            buf_putc(&word, *at);
        }
    }
}

static void skip_blanks(struct reader *reader) {
    while (has_prefix(reader->at += strspn(reader->at, " \t"), "\\\n"))
        reader->at += 2;
}

static bool read_redirection(struct reader *reader) {
    static const char *const signs[] = { "<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>",
        ">|", ">&", ">", NULL };
    struct shell_script *script = reader->script;
    const char *at = reader->at + strspn(reader->at, "0123456789"), *const *sign = signs;
    while (*sign && !has_prefix(at, *sign))
        sign++;
    if (*sign == NULL || (at[1] == '(' && *at != '&') || (*at == '&' && at > reader->at))
        return false;
    script->understood &= at - reader->at <= 1;
    reader->at = at + strlen(*sign);
    skip_blanks(reader);
    const char *start = reader->at;
    AUTO_FREE char *target = read_word(reader);
    bool copies = has_suffix(*sign, "&") && isdigit((unsigned char)*target) && !target[1];
    bool reads = streq(*sign, "<") && *target && *start != '#' && !has_prefix(target, "/dev/");
    script->plain &= copies;
    script->understood &= copies || reads || (streq(target, "/dev/null") && at[1] != '<');
    if (streq(*sign, "<<") || streq(*sign, "<<-")) {
        bool quoted = strcspn(start, "'\"\\") < (size_t)(reader->at - start);
        strv_adopt(&reader->documents,
            xasprintf("%c%c%s", (*sign)[2] ? '-' : ' ', quoted ? '\'' : ' ', target));
    } else if (!copies && at[1] != '<') {
        strv_add(streq(*sign, "<") ? &script->operands : &script->written, target);
    }
    return true;
}

static void read_documents(struct reader *reader) {
    STRV_EACH (document, &reader->documents) {
        const char *start = reader->at, *line = start;
        const char *delimiter = document + 2;
        size_t len = strlen(delimiter);
        for (bool found = false; !found && *reader->at;) {
            line = reader->at + (*document == '-' ? strspn(reader->at, "\t") : 0);
            const char *end = strchrnul(line, '\n');
            found = has_prefix(line, delimiter) && line + len == end;
            reader->at = end + (*end != '\0');
            /* No end, or a joined line that bash may take for it. */
            reader->script->opaque |= (!found && !*reader->at) ||
                (document[1] == ' ' && end[-1] == '\\' && (size_t)(end - line) <= len + 1);
        }
        if (document[1] == ' ')
            read_expansions(reader, start, (size_t)(line - start));
    }
    strv_free(&reader->documents);
}

/* Reads to the end of the text, or if nested past the ) that closes a substitution. */
static void read_list(struct reader *reader, bool nested) {
    struct shell_script *script = reader->script;
    struct strv words = { 0 };
    for (int open = 0;;) {
        skip_blanks(reader);
        const char *at = reader->at;
        if (*at == '#') {
            reader->at = strchrnul(at, '\n');
        } else if (read_redirection(reader)) {
            continue;
        } else if (!strchr("\n;&|()", *at)) {
            char *word = read_word(reader);
            /* With its name quoted, what looks like an assignment is a program. */
            if (is_assignment(word) && (!words.len || is_assignment(words.item[words.len - 1])))
                script->understood &= strchr("=+", at[strspn(at, NAME_CHARACTERS)]) != NULL;
            strv_adopt(&words, word);
            strv_add(&script->operands, word);
        } else if (read_arithmetic(reader, at)) {
            script->understood = false;
        } else {
            if (*at == ')' && open == 0 && !nested)
                strv_free(&words); /* a pattern of a case */
            end_command(reader, &words);
            script->opaque |= nested && *at == '\0';
            reader->at += (has_prefix(at, "&&") || has_prefix(at, "|&")) + (*at != '\0');
            script->understood &= *at != '(' && *at != ')' && (*at != '&' || at[1] == '&');
            if (*at == '\0' || (*at == ')' && open == 0 && nested))
                return;
            open += (*at == '(') - (*at == ')' && open > 0);
            if (*at == '\n')
                read_documents(reader);
        }
    }
}

bool shell_split(const char *text, struct shell_script *script) {
    *script = (struct shell_script){ .understood = true, .plain = true };
    read_script(script, text, 0);
    script->understood &= !script->opaque && script->segments.len > 0;
    script->plain &= script->understood;
    kind_describe(script);
    return true;
}
