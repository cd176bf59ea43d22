/* kigi sandbox run: one command in the cell, with no model. */

void run_command(void);
