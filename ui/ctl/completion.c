#include "ui/ctl/completion.h"

#include <ctype.h>

#include "lib/log.h"

#define ENTRY_EACH(entry, list) \
    for (const struct entry *entry = (list).entries; entry < (list).entries + (list).count; entry++)

/* A flag or a command. */
struct entry {
    struct strv names; /* a flag's spellings, or a command's one or two words */
    char *help;
    char *value;   /* what follows it, or "" */
    char *choices; /* the words that the value may be, between spaces, or "" */
    bool is_path;
};

struct list {
    struct entry *entries;
    size_t count;
};

static struct list flags, commands;

static char *choices_of(const char *value, const char *help) {
    AUTO_STRV struct strv words = { 0 };
    if (strstr(value, "PROFILE"))
        return xstrdup("workspace read-only strict devbox off");
    if (streq(value, "SHELL"))
        return xstrdup("bash zsh fish");
    if (streq(value, "WORD"))
        strv_split(&words, strrchr(help, ' '), "| ");
    else if (islower((unsigned char)*value))
        strv_split(&words, value, "|");
    return strv_join(&words, " ");
}

static void add_entry(struct list *list, const struct strv *row) {
    list->entries = xreallocarray(list->entries, list->count + 1, sizeof(struct entry));
    struct entry *entry = &list->entries[list->count++];
    *entry = (struct entry){ .help = xstrdup(pairs_text(row, "help")), .value = xstrdup("") };
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, pairs_text(row, "name"), " ");
    STRV_EACH (word, &words) {
        if (list == &flags ? *word != '-' : !islower((unsigned char)*word) || strchr(word, '|'))
            xreplace(&entry->value, word);
        else if (!streq(word, "kigi"))
            strv_adopt(&entry->names, xstrndup(word, strcspn(word, ",[")));
    }
    entry->choices = choices_of(entry->value, entry->help);
    entry->is_path = has_prefix(entry->value, "PATH") || has_prefix(entry->value, "COMMAND");
    /* No shell then needs anything escaped. */
    for (char *letter = entry->help; *letter; letter++)
        if (strchr("\"$`\\[]", *letter))
            *letter = ' ';
}

/* Appends the words that may follow a command's first word, or with NULL the first words. */
static void add_next_words(struct buf *out, const char *first) {
    AUTO_STRV struct strv words = { 0 };
    ENTRY_EACH (entry, commands)
        if (first == NULL)
            strv_add_once(&words, entry->names.item[0]);
        else if (streq(entry->names.item[0], first))
            strv_add_once(&words, entry->names.len > 1 ? entry->names.item[1] : entry->choices);
    AUTO_FREE char *text = strv_join(&words, " ");
    buf_puts(out, text);
}

static bool opens_group(const struct entry *entry) {
    return entry == commands.entries || !streq(entry[-1].names.item[0], entry->names.item[0]);
}

/* The arms of a case on the operands so far, which set choices or ask for files. */
static void add_operand_cases(struct buf *out, const char *files) {
    buf_puts(out, "\t'') choices='");
    add_next_words(out, NULL);
    buf_puts(out, "' ;;\n");
    ENTRY_EACH (entry, commands) {
        AUTO_FREE char *name = strv_join(&entry->names, " ");
        if (opens_group(entry)) {
            buf_printf(out, "\t'%s') choices='", entry->names.item[0]);
            add_next_words(out, entry->names.item[0]);
            buf_puts(out, "' ;;\n");
        }
        if (entry->is_path)
            buf_printf(out, "\t'%s'*) %s ;;\n", name, files);
        else if (entry->names.len > 1 && *entry->choices)
            buf_printf(out, "\t'%s') choices='%s' ;;\n", name, entry->choices);
    }
}

static void write_bash(struct buf *out) {
    AUTO_STRV struct strv all = { 0 }, valued = { 0 };
    ENTRY_EACH (entry, flags) {
        strv_add_all(&all, strv_items(&entry->names));
        if (*entry->value)
            strv_add_all(&valued, strv_items(&entry->names));
    }
    AUTO_FREE char *names = strv_join(&all, " "), *takes_value = strv_join(&valued, "|");
    buf_printf(out,
        "_kigi() {\n"
        "\tlocal current=$2 choices= flag= operands= word\n"
        "\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
        "\t\tif [[ $flag ]]; then [[ $word == = ]] || flag=; continue; fi\n"
        "\t\tcase $word in\n"
        "\t\t%s) flag=$word ;;\n"
        "\t\t-*) ;;\n"
        "\t\t*) operands+=${operands:+ }$word ;;\n"
        "\t\tesac\n"
        "\tdone\n"
        "\t[[ -z $flag && $current == -* ]] && flag=-\n"
        "\tcase ${flag:-$operands} in\n"
        "\t-) choices='%s' ;;\n",
        takes_value, names);
    ENTRY_EACH (entry, flags) {
        AUTO_FREE char *pattern = strv_join(&entry->names, "|");
        if (entry->is_path)
            buf_printf(out, "\t%s) compopt -o default ;;\n", pattern);
        else if (*entry->choices)
            buf_printf(out, "\t%s) choices='%s' ;;\n", pattern, entry->choices);
    }
    add_operand_cases(out, "compopt -o default");
    buf_puts(out,
        "\tesac\n"
        "\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n"
        "}\n"
        "complete -F _kigi kigi\n");
}

static void write_zsh(struct buf *out) {
    buf_puts(out,
        "#compdef kigi\n"
        "local curcontext=$curcontext state line choices\n"
        "local -A opt_args\n"
        "_arguments -S -C \\\n");
    ENTRY_EACH (entry, flags) {
        STRV_EACH (name, &entry->names) {
            const char *joint = !*entry->value ? "" : name[1] == '-' ? "=" : "+";
            buf_printf(out, "\t\"*%s%s[%s]", name, joint, entry->help);
            if (*entry->choices)
                buf_printf(out, ":%s:(%s)", entry->value, entry->choices);
            else if (*entry->value)
                buf_printf(out, ":%s:%s", entry->value, entry->is_path ? "_files" : " ");
            buf_puts(out, "\" \\\n");
        }
    }
    buf_puts(out,
        "\t'*: :->operand' && return\n"
        "[[ $state == operand ]] || return\n"
        "case ${(j: :)line[1,-2]} in\n");
    add_operand_cases(out, "_files; return");
    buf_puts(out, "esac\ncompadd -- ${=choices}\n");
}

static void add_fish_value(struct buf *out, const struct entry *entry) {
    if (entry->is_path)
        buf_puts(out, " -F");
    else if (*entry->choices)
        buf_printf(out, " -a '%s'", entry->choices);
}

static void write_fish(struct buf *out) {
    buf_puts(out, "complete -c kigi -f\n");
    ENTRY_EACH (entry, flags) {
        buf_puts(out, "complete -c kigi");
        STRV_EACH (name, &entry->names)
            buf_printf(out, name[1] == '-' ? " -l %s" : " -s %s", name + strspn(name, "-"));
        buf_puts(out, !*entry->value ? "" : entry->is_path ? " -r" : " -x");
        add_fish_value(out, entry);
        buf_printf(out, " -d \"%s\"\n", entry->help);
    }
    ENTRY_EACH (entry, commands) {
        const char *first = entry->names.item[0], *last = entry->names.item[entry->names.len - 1];
        if (opens_group(entry))
            buf_printf(out, "complete -c kigi -n __fish_use_subcommand -a %s -d \"%s\"\n", first,
                entry->help);
        if (entry->names.len > 1) {
            buf_printf(out,
                "complete -c kigi -n '__fish_seen_subcommand_from %s; and not "
                "__fish_seen_subcommand_from ",
                first);
            add_next_words(out, first);
            buf_printf(out, "' -a %s -d \"%s\"\n", last, entry->help);
        }
        if (entry->is_path || *entry->choices) {
            buf_printf(out, "complete -c kigi -n '__fish_seen_subcommand_from %s'", last);
            add_fish_value(out, entry);
            buf_putc(out, '\n');
        }
    }
}

void completion_write(const struct report *help, const char *shell, struct buf *out) {
    static void (*const writers[])(struct buf *) = { write_bash, write_zsh, write_fish };
    int index = word_index(WORDS("bash", "zsh", "fish"), shell);
    if (index < 0) {
        log_to_stderr("there are completions for bash, zsh and fish");
        exit(1);
    }
    for (size_t i = 0; i < help->section_count; i++) {
        const struct section *section = &help->sections[i];
        for (size_t row = 0; row < section->row_count && !streq(section->name, "Usage"); row++)
            add_entry(streq(section->name, "Flags") ? &flags : &commands, &section->rows[row]);
    }
    writers[index](out);
}
