/* The subcommands, each a row in a table. Each sends rows to kigi-ctl. */

struct subcommand {
    const char *name, *operands;
    int least, most;   /* operands; most is -1 for a command with flags of its own */
    void (*run)(void); /* exits by itself if it fails */
    /* What is loaded first. With nothing, it works even when the configuration is broken. */
    enum { NEEDS_NOTHING = -1, NEEDS_CONFIG, NEEDS_PROJECT, NEEDS_SANDBOX } needs;
    const char *job; /* for errand_run(), afterwards. With neither, kigi-ctl answers alone. */
};

/* The one whose name is the most of the first launch.operands, or NULL. */
const struct subcommand *subcommand_find(void);
/* The same, or NULL for a session. It takes the name off the operands, and checks the rest. */
const struct subcommand *subcommand_choose(bool is_adopted);
_Noreturn void subcommand_run(const struct subcommand *command);
