#include "lib/includes.h"

const char *const *strv_items(const struct strv *list) {
    static const char *const none[] = { NULL };
    return list && list->item ? (const char *const *)list->item : none;
}

void strv_adopt(struct strv *list, char *text) {
    /* The capacity is implied: it doubles whenever the length reaches a power of two. */
    if ((list->len & (list->len - 1)) == 0)
        list->item = xreallocarray(list->item, list->len * 2 + 2, sizeof(char *));
    list->item[list->len++] = text;
    list->item[list->len] = NULL;
}

void strv_add(struct strv *list, const char *text) {
    strv_adopt(list, xstrdup(text));
}

void strv_add_once(struct strv *list, const char *text) {
    if (!strv_has(list, text))
        strv_add(list, text);
}

void strv_add_all(struct strv *list, const char *const *words) {
    while (*words)
        strv_add(list, *words++);
}

void strv_split(struct strv *list, const char *text, const char *separators) {
    while (*(text += strspn(text, separators))) {
        size_t len = strcspn(text, separators);
        strv_adopt(list, xstrndup(text, len));
        text += len;
    }
}

bool strv_has(const struct strv *list, const char *text) {
    return word_index(strv_items(list), text) >= 0;
}

static int compare_items(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list) {
    if (list->len > 1)
        qsort(list->item, list->len, sizeof(char *), compare_items);
}

char *strv_join(const struct strv *list, const char *separator) {
    struct buf joined = { 0 };
    for (size_t i = 0; i < list->len; i++)
        buf_printf(&joined, "%s%s", i ? separator : "", list->item[i]);
    return buf_take(&joined);
}

void strv_free(struct strv *list) {
    for (size_t i = 0; i < list->len; i++) {
        explicit_bzero(list->item[i], strlen(list->item[i]));
        free(list->item[i]);
    }
    free(list->item);
    *list = (struct strv){ 0 };
}

void pairs_add(struct strv *pairs, const char *name, const char *value) {
    if (value)
        strv_add_all(pairs, WORDS(name, value));
}

void pairs_add_num(struct strv *pairs, const char *name, int64_t value) {
    strv_add(pairs, name);
    strv_adopt(pairs, xasprintf("%" PRId64, value));
}

static char **find_value(const struct strv *pairs, const char *name) {
    for (size_t i = 0; pairs && i + 1 < pairs->len; i += 2)
        if (streq(pairs->item[i], name))
            return &pairs->item[i + 1];
    return NULL;
}

void pairs_set(struct strv *pairs, const char *name, const char *value) {
    char **slot = find_value(pairs, name);
    if (slot)
        xreplace(slot, value);
    else
        pairs_add(pairs, name, value);
}

const char *pairs_get(const struct strv *pairs, const char *name) {
    char **slot = find_value(pairs, name);
    return slot ? *slot : NULL;
}

const char *pairs_text(const struct strv *pairs, const char *name) {
    return either(pairs_get(pairs, name), "");
}

int64_t pairs_num(const struct strv *pairs, const char *name, int64_t fallback) {
    const char *value = pairs_text(pairs, name);
    return *value ? strtoll(value, NULL, 10) : fallback;
}
