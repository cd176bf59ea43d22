#include "supervisor/includes.h"

/* Each uses one of its members. */
struct temp {
    struct temp *below;
    char *text;
    cJSON *json;
    struct sandbox *sandbox;
    struct buf buf;
    struct strv list;
} * temp_top;
const char *last_failure = "";

void *temp_set_failure(const char *cause) {
    last_failure = cause;
    return NULL;
}

void require(bool succeeded) {
    fatal_if(!succeeded, "%s", last_failure);
}

static struct temp *push(void) {
    struct temp *pushed = xcalloc(1, sizeof(*pushed));
    pushed->below = temp_top;
    return temp_top = pushed;
}

char *temp(char *text) {
    return push()->text = text;
}

char *temp_until(const char *text, const char *stops) {
    return temp(xstrndup(text, strcspn(text, stops)));
}

char *temp_hash(struct bytes data) {
    return hash_text(data.data, data.len, temp(xcalloc(HASH_TEXT_SIZE, 1)));
}

struct buf *temp_buf(void) {
    return &push()->buf;
}

struct strv *temp_list(void) {
    return &push()->list;
}

struct strv *temp_words(const char *const *words) {
    strv_add_all(&push()->list, words);
    return &temp_top->list;
}

struct strv *temp_split(const char *text, const char *separators) {
    struct strv *pieces = temp_list();
    strv_split(pieces, either(text, ""), separators);
    return pieces;
}

cJSON *temp_json(cJSON *json) {
    return push()->json = json;
}

struct sandbox *temp_sandbox(const struct sandbox *from) {
    struct sandbox *sandbox = push()->sandbox = xcalloc(1, sizeof(*sandbox));
    if (from)
        sandbox_copy(sandbox, from);
    return sandbox;
}

void temp_release(const struct temp *mark) {
    for (last_failure = ""; temp_top != mark;) {
        AUTO_FREE struct temp *popped = temp_top;
        temp_top = popped->below;
        if (popped->text)
            explicit_bzero(popped->text, strlen(popped->text));
        if (popped->sandbox)
            sandbox_free(popped->sandbox);
        free(popped->text);
        free(popped->sandbox);
        cJSON_Delete(popped->json);
        buf_free(&popped->buf);
        strv_free(&popped->list);
    }
}
