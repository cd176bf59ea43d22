#include "ui/acp/build.h"

#include <sys/param.h>

cJSON *build_object(const char *const *pairs, size_t count) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i + 1 < count; i += 2)
        if (pairs[i + 1])
            cJSON_AddStringToObject(object, pairs[i], pairs[i + 1]);
    return object;
}

cJSON *build_with(cJSON *object, const char *name, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, value);
    return object;
}

cJSON *build_chunk(const char *kind, const char *text) {
    return build_with(
        OBJECT("sessionUpdate", kind), "content", OBJECT("type", "text", "text", text));
}

void build_add_text(cJSON *content, const char *text) {
    cJSON_AddItemToArray(content,
        build_with(OBJECT("type", "content"), "content", OBJECT("type", "text", "text", text)));
}

void build_add_code(cJSON *content, const char *text) {
    size_t width = 3;
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        width = MAX(width, strspn(run, "`") + 1);
    AUTO_FREE char *fence = memset(xcalloc(width + 1, 1), '`', width);
    AUTO_FREE char *block =
        xasprintf("%s\n%s%s%s", fence, text, has_suffix(text, "\n") ? "" : "\n", fence);
    build_add_text(content, block);
}

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

/* Reads the lines that follow a hunk's head, and returns where they end. */
static const char *read_hunk(const char *line, struct buf *old, struct buf *new) {
    while (*line && *line != '@') {
        const char *next = next_line(line);
        size_t len = (size_t)(next - line) - 1;
        bool unterminated = *next == '\\' && len > 0;
        if (*line != '+')
            buf_add(old, line + 1, len - unterminated);
        if (*line != '-')
            buf_add(new, line + 1, len - unterminated);
        line = unterminated ? next_line(next) : next;
    }
    return line;
}

long build_add_diff(cJSON *content, const char *path, const char *unified) {
    const char *line = unified;
    while (*line && !has_prefix(line, "--- "))
        line = next_line(line);
    if (line > unified) {
        AUTO_FREE char *remark = xstrndup(unified, (size_t)(line - unified));
        build_add_text(content, remark);
    }
    bool created = has_prefix(line, "--- /dev/null\n");
    line = next_line(next_line(line));
    const char *start = strchr(line, '+');
    while (*line) {
        AUTO_BUF struct buf old = { 0 }, new = { 0 };
        line = read_hunk(next_line(line), &old, &new);
        cJSON_AddItemToArray(content,
            OBJECT("type", "diff", "path", path, "oldText", created ? NULL : buf_text(&old),
                "newText", buf_text(&new)));
    }
    return start ? strtol(start + 1, NULL, 10) : 0;
}
