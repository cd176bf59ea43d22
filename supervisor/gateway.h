/*
 * `kigi agent`: starts kigi-acp, and a supervisor for each session that it asks for. This process
 * decides what a client may ask of a launch, and reads no session's traffic.
 */

/* Keeps the value of a flag that may hold a secret, and wipes it from the argument list. */
void gateway_conceal(const char *flag, char *argument);
void gateway_run(void);
