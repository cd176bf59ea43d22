/* The calls that only the person decides: no rule or mode stands in for them. */

/* Each begins a call, and sees to it that call_finish() or call_decided() follows. */
void consent_access(struct call *call);
void consent_outside(struct call *call);
void consent_memory(struct call *call);
void consent_plan(struct call *call);
void consent_question(struct call *call);

/* /plan on|off. Plan mode is part of the sandbox, so it is enforced, saved and forked with it. */
bool plan_command(const struct strv *words);
