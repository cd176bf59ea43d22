/* An entry is its kind, its mode in two bytes with the high one first, its digest, and its name. */
#include "worker/checkpoint/tree.h"

#include <sys/param.h>

#include "lib/log.h"
#include "lib/text.h"

#define HEAD_SIZE (3 + sizeof(struct digest))

const char *kind_excuse(enum kind kind) {
    switch (kind) {
    case KIND_IGNORED:
        return "ignored";
    case KIND_HIDDEN:
        return "hidden or unreadable";
    case KIND_LARGE:
        return "too large";
    case KIND_SPECIAL:
        return "not a regular file";
    default:
        return NULL;
    }
}

void tree_add(struct buf *text, const char *name, const struct state *state) {
    buf_add(text, (uint8_t[]){ state->kind, state->mode >> 8, state->mode & 0xff }, 3);
    buf_add(text, &state->digest, sizeof(state->digest));
    buf_add(text, name, strlen(name) + 1);
}

bool tree_load(struct tree *tree, const struct digest *digest) {
    if (!store_get(digest, &tree->text))
        return false;
    tree->entry = xreallocarray(NULL, tree->text.len / HEAD_SIZE + 1, sizeof(*tree->entry));
    for (size_t at = 0; at + HEAD_SIZE < tree->text.len;) {
        const uint8_t *head = (const uint8_t *)tree->text.data + at;
        struct tree_entry *entry = &tree->entry[tree->len++];
        *entry = (struct tree_entry){ tree->text.data + at + HEAD_SIZE,
            { head[0], (unsigned)head[1] << 8 | head[2] } };
        memcpy(&entry->state.digest, head + 3, sizeof(entry->state.digest));
        at += HEAD_SIZE + strlen(entry->name) + 1;
    }
    return true;
}

static int compare_name(const void *name, const void *entry) {
    return strcmp(name, ((const struct tree_entry *)entry)->name);
}

const struct state *tree_find(const struct tree *tree, const char *name) {
    const struct tree_entry *found = tree->len
        ? bsearch(name, tree->entry, tree->len, sizeof(*tree->entry), compare_name)
        : NULL;
    return found ? &found->state : NULL;
}

void tree_free(struct tree *tree) {
    buf_free(&tree->text);
    free(tree->entry);
}

static void compare_directories(
    struct changes *changes, const char *path, const struct state *from, const struct state *to);

static void compare(struct changes *changes, const char *directory, const char *name,
    const struct state *from, const struct state *to) {
    if (from->kind == to->kind && from->mode == to->mode &&
        digest_equal(&from->digest, &to->digest))
        return;
    if (changes->len == changes->capacity) {
        changes->capacity = MAX(64, changes->capacity * 2);
        changes->change = xreallocarray(changes->change, changes->capacity, sizeof(struct change));
    }
    size_t index = changes->len++;
    char *path = xasprintf("%s%s%s", directory, *directory ? "/" : "", name);
    changes->change[index] = (struct change){ path, *from, *to };
    if (!change_excuse(&changes->change[index]))
        compare_directories(changes, path, from, to);
    changes->change[index].below = changes->len - index - 1;
}

static const struct state *unlisted_state(const struct tree *tree) {
    static const struct state absent;
    const struct state *unseen = tree_find(tree, TREE_UNSEEN);
    return unseen ? unseen : &absent;
}

/* What is no directory counts as an empty one. */
static void compare_directories(
    struct changes *changes, const char *path, const struct state *from, const struct state *to) {
    AUTO_TREE struct tree old = { 0 }, new = { 0 };
    if ((from->kind == KIND_DIRECTORY && !tree_load(&old, &from->digest)) ||
        (to->kind == KIND_DIRECTORY && !tree_load(&new, &to->digest)))
        fatal("the checkpoint is damaged at \"./%s\"", path);
    for (size_t i = 0, j = 0; i < old.len || j < new.len;) {
        int order = i == old.len ? 1
            : j == new.len       ? -1
                                 : strcmp(old.entry[i].name, new.entry[j].name);
        const char *name = order <= 0 ? old.entry[i].name : new.entry[j].name;
        const struct state *before = order <= 0 ? &old.entry[i++].state : unlisted_state(&old),
                           *after = order >= 0 ? &new.entry[j++].state : unlisted_state(&new);
        if (!streq(name, TREE_UNSEEN))
            compare(changes, path, name, before, after);
    }
}

void changes_find(struct changes *changes, const struct digest *from, const struct digest *to) {
    if (!digest_equal(from, to))
        compare_directories(changes, "", &(struct state){ KIND_DIRECTORY, 0, *from },
            &(struct state){ KIND_DIRECTORY, 0, *to });
}

void changes_free(struct changes *changes) {
    for (size_t i = 0; i < changes->len; i++)
        free(changes->change[i].path);
    free(changes->change);
    *changes = (struct changes){ 0 };
}

const char *change_excuse(const struct change *change) {
    const char *excuse = kind_excuse(change->from.kind);
    return excuse ? excuse : kind_excuse(change->to.kind);
}

bool change_is_passage(const struct change *change) {
    return change->from.kind == KIND_DIRECTORY && change->to.kind == KIND_DIRECTORY &&
        change->from.mode == change->to.mode;
}

bool change_is_edit(const struct change *change) {
    enum kind from = change->from.kind, to = change->to.kind;
    if (from == KIND_FILE || from == KIND_LINK || to == KIND_FILE || to == KIND_LINK ||
        from == KIND_LARGE || to == KIND_LARGE)
        return true;
    if (from == KIND_DIRECTORY && to == KIND_DIRECTORY)
        return !change_is_passage(change);
    return (from == KIND_DIRECTORY || to == KIND_DIRECTORY) && change->below == 0;
}

void change_add_path(struct buf *out, const char *prefix, const char *path) {
    AUTO_BUF struct buf escaped = { 0 };
    size_t len = strlen(path);
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        uint32_t c = 0;
        size = text_decode(path + at, len - at, &c);
        if (size && (c == '"' || c == '\\'))
            buf_putc(&escaped, '\\');
        if (size && c >= ' ' && !text_is_deceptive(c))
            buf_add(&escaped, path + at, size);
        else
            for (size_t i = 0; i < MAX(size, 1); i++)
                buf_printf(&escaped, "\\%03o", (unsigned char)path[at + i]);
    }
    buf_printf(out, escaped.len > len ? "\"%s%s\"" : "%s%s", prefix, buf_text(&escaped));
}
