/* The sandbox choice that is remembered for the workspace. */

struct preference {
    bool present, enabled;
    const char *profile; /* or NULL for the configured one */
};

/* A damaged one means on, with a warning. */
struct preference preference_read(void);
/* A NULL profile keeps the remembered one. Returns false with errno set. */
bool preference_write(bool enabled, const char *profile);
bool preference_forget(void);
