/* What a bash command line runs, as far as its text can tell. */
#pragma once

#include "lib/strv.h"

/* A command is its words without their quotes, except around a word with a blank or a quote. */
struct shell_script {
    struct strv segments; /* the commands as written: all that runs, if understood */
    struct strv commands; /* every command in sight, also unwrapped and by its bare name */
    struct strv operands; /* every word that may name a file to read */
    struct strv written;  /* the targets of redirections that write */
    bool understood; /* simple commands joined by && || ; | that expand no $ and write no file */
    bool plain;      /* understood, and with no wildcard, assignment or redirection but 2>&1 */
    bool opaque;     /* it may run a program that commands does not name */
    size_t work;
};

void shell_split(const char *text, struct shell_script *script);
void shell_free(struct shell_script *script);
