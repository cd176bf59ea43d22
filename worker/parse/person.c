#include "worker/parse/person.h"

/* As enum origin of the supervisor. */
#define MANAGED "2"

struct person_setting *person_settings;
static const struct strv *environment;
static const struct person_setting **by_name; /* so that many models cost no more each than few */
static size_t count;

static int compare_names(const void *a, const void *b) {
    const struct person_setting *const *first = a, *const *second = b;
    int order = strcmp((*first)->name, (*second)->name);
    return order ? order : (int)(*first - *second);
}

/* The user's before the managed ones, and else as they were written. */
static int compare_strength(const void *a, const void *b) {
    const struct person_setting *const *first = a, *const *second = b;
    int order = (*first)->is_managed - (*second)->is_managed;
    return order ? order : (int)(*first - *second);
}

/* The first place in by_name that does not sort before name. */
static size_t seek(const char *name) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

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
    count = (size_t)(next - person_settings);
    by_name = xcalloc(count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        by_name[i] = &person_settings[i];
    qsort(by_name, count, sizeof(void *), compare_names);
}

void person_forget(void) {
    free(person_settings);
    free(by_name);
    person_settings = NULL;
    environment = NULL;
}

const char *person_get(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *name = xvasprintf(format, args);
    va_end(args);
    const char *value = NULL;
    for (size_t i = seek(name); i < count && streq(by_name[i]->name, name); i++)
        value = by_name[i]->value;
    return value;
}

void person_add_section(struct strv *pairs, const char *table, const char *name) {
    AUTO_FREE char *prefix = xasprintf(name ? "%s.%s." : "%s.", table, name);
    size_t first = seek(prefix), len = 0;
    while (first + len < count && has_prefix(by_name[first + len]->name, prefix))
        len++;
    AUTO_FREE const struct person_setting **found = xcalloc(len + 1, sizeof(void *));
    memcpy(found, by_name + first, len * sizeof(void *));
    qsort(found, len, sizeof(void *), compare_strength);
    for (size_t i = 0; i < len; i++)
        if (!name || streq(found[i]->section, name))
            pairs_add(pairs, found[i]->name + strlen(prefix), found[i]->value);
}

const char *person_variable(const char *name) {
    size_t len = strlen(name);
    STRV_EACH (entry, environment)
        if (has_prefix(entry, name) && entry[len] == '=')
            return entry[len + 1] ? entry + len + 1 : NULL;
    return NULL;
}
