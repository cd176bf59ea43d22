/* Widening the sandbox by one path or host, which only the person can do. */

typedef void access_done(void *context, bool granted, const char *text);

/* The request_access tool. Calls done now or after the person's answer. One at a time. */
void access_request(const struct strv *arguments, access_done *done, void *context);
void access_withdraw(const void *context);
