#include "lib/includes.h"

void cleanup_pointer(void *pointer_address) {
    free(*(void **)pointer_address);
}

void cleanup_fd(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static void *allocated(void *memory) {
    fatal_if(memory == NULL, "out of memory");
    return memory;
}

void *xcalloc(size_t count, size_t size) {
    return allocated(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size) {
    return allocated(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text) {
    return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t len) {
    return allocated(strndup(text, len));
}

char *xvasprintf(const char *format, va_list args) {
    char *text = NULL;
    return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void xreplace(char **slot, const char *text) {
    char *copy = text ? xstrdup(text) : NULL;
    free(*slot);
    *slot = copy;
}

bool fail(char **cause, const char *format, ...) {
    va_list args;
    va_start(args, format);
    *cause = xvasprintf(format, args);
    va_end(args);
    return false;
}

const char *either(const char *first, const char *second) {
    return first ? first : second;
}

bool streq(const char *a, const char *b) {
    return a && b && *a == *b && strcmp(a, b) == 0;
}

bool is_empty(const char *text) {
    return text == NULL || *text == '\0';
}

bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool has_suffix(const char *text, const char *suffix) {
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && streq(text + len - suffix_len, suffix);
}

int word_index(const char *const *words, const char *word) {
    for (int i = 0; words[i]; i++)
        if (streq(words[i], word))
            return i;
    return -1;
}

bool path_within(const char *path, const char *directory) {
    size_t len = streq(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, len) == 0 && (path[len] == '/' || path[len] == '\0');
}

int64_t monotonic_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
