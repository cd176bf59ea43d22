/* The subcommands. Each sends rows to kigi-ctl and returns the exit status. */

int report_version(void);
int report_sandbox(void);
int report_turn_on(void);
int report_turn_off(void);
int report_reset(void);
int report_explain(void);
int report_log(void);
int report_grants(void);
int report_revoke(void);
int report_trust(void);
int report_distrust(void);
int report_inspect(void);
int report_doctor(void);
