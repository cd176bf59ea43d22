/* Which sandbox a session starts with. */

/* Fills the sandbox by the order of precedence, and returns the rule that decided. */
const char *choice_make(struct sandbox *sandbox);
/* A sandbox for reading the project's files, before they can have their say in the choice. */
struct sandbox *choice_provisional(void);
/* Whether the sandbox may be off: neither required, nor needed for a network restriction. */
bool choice_may_be_off(void);
