/* What a bash command line runs, as far as its text can tell. kigi-parse does the reading. */
#pragma once

#include "lib/strv.h"

#define AUTO_SCRIPT __attribute__((cleanup(shell_free)))
/* A text with none of these is one command, whose words are what its spaces separate. */
#define SHELL_OPERATORS "<>&;|()#"
#define SHELL_QUOTING "\t\n'\"\\`{"

/* The flags below, in a PARSE_SCRIPT. */
enum { SHELL_UNDERSTOOD = 1, SHELL_PLAIN = 2, SHELL_OPAQUE = 4, SHELL_INSPECTS = 8 };

/* A command is its words without their quotes, except around a word with a blank or a quote. */
struct shell_script {
    struct strv segments; /* the commands as written: all that runs, if understood */
    struct strv families; /* of each segment: what a person would take for the same, or "" */
    struct strv commands; /* every command in sight, also unwrapped and by its bare name */
    struct strv operands; /* every word that may name a file to read */
    struct strv written;  /* the targets of redirections that write */
    bool understood; /* simple commands joined by && || ; | that expand no $ and write no file */
    bool plain;      /* understood, and with no wildcard, assignment or redirection but 2>&1 */
    bool opaque;     /* it may run a program that commands does not name */
    bool inspects;   /* understood, and of use even where nothing can be changed */
    size_t work;
};

/* Which of the names a command begins with, in whole words, or NULL. */
const char *shell_starts_with(const char *command, const char *const *names);
void shell_free(struct shell_script *script);
