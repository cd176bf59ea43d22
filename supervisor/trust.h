/*
 * Which of a project's settings count. Those that loosen need the person's trust in their exact
 * content; those that tighten apply at once, and are held until the person accepts their removal.
 */

/* Marks the project's settings as trusted if they are, and adds those that are held. */
void trust_apply(void);
/* Whether anything awaits the person's word. */
bool trust_is_pending(void);
bool trust_is_skipped(const struct setting *setting);
/* What would be trusted or let go, as lines that differ from what was last accepted. */
const char *trust_difference(void);
/* Accepts the files as they were read. */
void trust_accept(void);
void trust_revoke(void);
/* Accepts on --trust, else asks if someone can answer, else says what is skipped. */
void trust_settle(void);
