#include "worker/parse/person.h"

/* As enum origin of the supervisor. */
#define MANAGED "2"

struct person_setting *person_settings;
static const struct strv *environment;

void person_take(const struct strv *settings, const struct strv *variables) {
    struct person_setting *next = xcalloc(settings->len + 1, sizeof(*next)), *last = NULL;
    person_settings = next;
    environment = variables;
    PAIRS_EACH (field, text, settings) {
        if (streq(field, "setting"))
            *(last = next++) = (struct person_setting){ text, "" };
        else if (last && streq(field, "value"))
            last->value = text;
        else if (last && streq(field, "section"))
            last->section = text;
        else if (last && streq(field, "origin"))
            last->is_managed = streq(text, MANAGED);
    }
}

void person_forget(void) {
    free(person_settings);
    person_settings = NULL;
    environment = NULL;
}

const char *person_get(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *name = xvasprintf(format, args);
    va_end(args);
    const char *value = NULL;
    CONFIG_EACH (setting)
        if (streq(setting->name, name))
            value = setting->value;
    return value;
}

const char *person_variable(const char *name) {
    size_t len = strlen(name);
    STRV_EACH (entry, environment)
        if (has_prefix(entry, name) && entry[len] == '=')
            return entry[len + 1] ? entry + len + 1 : NULL;
    return NULL;
}
