#include "worker/sessions/story.h"

#include <fcntl.h>
#include <sys/param.h>

#include "lib/file.h"
#include "worker/sessions/shelf.h"

#define VERSION 1
#define TITLE_FILE_LIMIT 65536
#define HEADER_MARK "{\"version\":1,"
#define BODY_MARK "\"body\":"
#define DISPLAY_MARK "\"kind\":\"display\"," BODY_MARK
#define REWIND_MARK "\"kind\":\"authority\"," BODY_MARK "{\"event\":\"rewound\""
#define KIND_MARK "{\"sessionUpdate\":\""

static bool read_first_line(struct story *story, const char *directory) {
    AUTO_FREE char *path = xasprintf("%s/" JOURNAL_NAME, directory);
    return (story->file = fopen(path, "re")) &&
        setvbuf(story->file, story->buffer, _IOFBF, sizeof(story->buffer)) == 0 &&
        getline(&story->line, &story->capacity, story->file) > 0;
}

bool story_open(struct story *story, const char *directory) {
    struct stat info;
    if (!read_first_line(story, directory) || fstat(fileno(story->file), &info) < 0 ||
        info.st_size > FILE_LARGEST)
        return false;
    story->header = json_parse(story->line, strlen(story->line), NULL);
    return json_int(story->header, "version", 0) == VERSION;
}

/* Most of a journal is tool output, which this passes over without parsing it. */
static bool is_wanted(const char *body, const char *const *kinds) {
    if (kinds == NULL)
        return true;
    for (; *kinds && has_prefix(body, KIND_MARK); kinds++)
        if (has_prefix(body + strlen(KIND_MARK), *kinds) &&
            body[strlen(KIND_MARK) + strlen(*kinds)] == '"')
            return true;
    return false;
}

/* What was rewound stays in the story, so the story has to say that it was. */
static cJSON *note_rewind(const char *body, const char *end) {
    AUTO_JSON cJSON *record = json_parse(body, (size_t)(end - body), NULL);
    cJSON *note = cJSON_CreateObject();
    cJSON_AddStringToObject(note, "sessionUpdate", "_note");
    cJSON_AddStringToObject(note, "text", json_text(record, "note"));
    return note;
}

const cJSON *story_next(struct story *story, const char *const *kinds) {
    for (ssize_t len; (len = getline(&story->line, &story->capacity, story->file)) > 0;) {
        /* The first kind on a line is the envelope's. A torn last line has no end. */
        const char *kind = strstr(story->line, "\"kind\":"), *end = story->line + len - 2;
        if (kind == NULL || !streq(end, "}\n"))
            continue;
        if (kinds == NULL && has_prefix(kind, REWIND_MARK)) {
            cJSON_Delete(story->update);
            return story->update = note_rewind(strchr(kind, '{'), end);
        }
        if (!has_prefix(kind, DISPLAY_MARK))
            continue;
        const char *body = kind + strlen(DISPLAY_MARK);
        if (!is_wanted(body, kinds))
            continue;
        cJSON_Delete(story->update);
        if ((story->update = json_parse(body, (size_t)(end - body), NULL)))
            return story->update;
    }
    return NULL;
}

void story_close(struct story *story) {
    if (story->file)
        fclose(story->file);
    cJSON_Delete(story->header);
    cJSON_Delete(story->update);
    free(story->line);
}

const char *story_text(const cJSON *update) {
    return json_text(json_get(update, "content"), "text");
}

char *story_headline(const char *text) {
    text += strspn(text, " \t\r\n");
    size_t len = MIN(strcspn(text, "\r\n"), TITLE_LIMIT);
    while (len > 0 && (text[len] & 0xc0) == 0x80)
        len--;
    return xstrndup(text, len);
}

char *story_title(const char *directory) {
    AUTO_FREE char *path = xasprintf("%s/" TITLE_NAME, directory);
    AUTO_BUF struct buf text = { 0 };
    AUTO_JSON cJSON *given = file_read(AT_FDCWD, path, TITLE_FILE_LIMIT, &text)
        ? json_parse(buf_text(&text), text.len, NULL)
        : NULL;
    if (json_int(given, "version", 0) == VERSION && *json_text(given, "title"))
        return story_headline(json_text(given, "title"));

    AUTO_STORY struct story story = { 0 };
    if (!read_first_line(&story, directory) || !has_prefix(story.line, HEADER_MARK))
        return xstrdup("(damaged, or from a later kigi)");
    for (const cJSON *update; (update = story_next(&story, WORDS("user_message_chunk")));)
        if (*story_text(update))
            return story_headline(story_text(update));
    return xstrdup("(untitled)");
}
