/* The person's settings and variables, as SUP_GATHER gave them. */
#pragma once

#include "lib/strv.h"

struct person_setting {
    const char *name, *value;
    const char *section; /* the second segment of a key that has three or more, or NULL */
    bool is_managed;
};

/* From the weakest to the strongest. */
#define CONFIG_EACH(each) \
    for (const struct person_setting *each = person_settings; each->name; each++)

extern struct person_setting *person_settings;

/* Both lists must last until person_forget(). */
void person_take(const struct strv *settings, const struct strv *variables);
void person_forget(void);
/* The strongest value of that name, or NULL. */
const char *person_get(const char *format, ...) PRINTF(1, 2);
/* Adds the settings of [table], or of [table.name], the user's before the managed ones. */
void person_add_section(struct strv *pairs, const char *table, const char *name);
/* NULL if it is unset or empty. */
const char *person_variable(const char *name);
