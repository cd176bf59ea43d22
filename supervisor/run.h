/* kigi sandbox run: one command in the cell, with no model. */
#pragma once

int run_command(void);
