/* The command line: flags and subcommands, each a row in a table. */

struct subcommand {
    const char *name, *operands, *help;
    int least, most; /* operands; most is -1 for a command with flags of its own */
    int (*run)(void);
    bool standalone; /* needs no configuration, and so works when that is broken */
};

/* Fills launch.flags and launch.operands. Returns the subcommand, or NULL for a session. */
const struct subcommand *options_parse(int argc, char **argv);
