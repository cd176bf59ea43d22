/* What init gives up once, for itself and every job and command after it. Failure is fatal. */
#pragma once

/* The seccomp filter. It leaves the calls that entering the view needs. */
void restrict_calls(void);
/* Landlock and capabilities, once inside the view. */
void restrict_files(void);
/* The last step before a command's exec. */
void restrict_command(void);
