/* kigi sandbox run: one command in the cell, with no model. */

int run_command(void);
