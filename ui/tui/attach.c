#include "ui/tui/attach.h"

#include <ctype.h>
#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/chip.h"
#include "ui/tui/link.h"
#include "ui/tui/transcript.h"

#define MENTION_LIMIT 50

static struct {
    cJSON *blocks;
    attach_done *done;
    char *text;
    const char *rest; /* of the text, after the mention being read */
    char *path, *range;
    char *failure; /* of reading it as a file */
    struct strv seen;
} job;

void attach_add_resource(cJSON *blocks, const char *uri, const char *text) {
    cJSON *block = cJSON_CreateObject();
    cJSON_AddStringToObject(block, "type", "resource");
    cJSON *resource = cJSON_AddObjectToObject(block, "resource");
    cJSON_AddStringToObject(resource, "uri", uri);
    cJSON_AddStringToObject(resource, "text", text);
    cJSON_AddItemToArray(blocks, block);
}

/* Moves on to the next mention, and stores its path and its range. */
static bool find_mention(void) {
    const char *at = job.rest;
    while (
        (at = strchr(at, '@')) && at > job.text && !isspace((unsigned char)at[-1]) && at[-1] != '(')
        at++;
    if (at == NULL)
        return false;
    at += 1 + (at[1] == '!');
    bool quoted = *at == '"' && strchr(at + 1, '"');
    size_t len = strcspn(at += quoted, quoted ? "\"" : " \t\n:");
    job.rest = at + len + quoted;
    while (!quoted && len > 1 && strchr(".,;?!)'", at[len - 1]))
        len--;
    bool ranged = *job.rest == ':' && isdigit((unsigned char)job.rest[1]);
    free(job.path);
    free(job.range);
    job.path = xstrndup(at, len);
    job.range = xstrndup(job.rest, ranged ? 1 + strspn(job.rest + 1, "0123456789-") : 0);
    return true;
}

static void read_next(void);

static void on_read(void *context, const struct reply *reply) {
    bool absolute = *job.path == '/' || *job.path == '~';
    AUTO_FREE char *uri = xasprintf("file://%s%s%s%s",
        absolute ? "" : pairs_text(&app.status, "cwd"), absolute ? "" : "/", job.path, job.range);
    if (reply->state == SERVICE_FAILED && job.failure == NULL) {
        job.failure = xstrdup(reply->data.data);
        link_request(
            WORDS("job", "list_dir", "target_directory", job.path), NO_BYTES, on_read, NULL);
        return;
    }
    if (reply->state == SERVICE_DONE && *reply->name)
        chip_add_image_block(job.blocks, reply->name, reply->data);
    else if (reply->state == SERVICE_DONE)
        attach_add_resource(job.blocks, uri, reply->data.data);
    else if (strpbrk(job.path, "./") || *job.range) /* else it may be a handle or a decorator */
        transcript_notice(NOTICE_WARNING, "@%s is not attached: %s", job.path, job.failure);
    read_next();
}

static void read_next(void) {
    xreplace(&job.failure, NULL);
    while (job.seen.len < MENTION_LIMIT && find_mention()) {
        AUTO_FREE char *mention = xasprintf("%s%s", job.path, job.range);
        if (*job.path == '\0' || strv_has(&job.seen, mention))
            continue;
        strv_add(&job.seen, mention);
        char *end = NULL;
        long first = strtol(job.range + !!*job.range, &end, 10),
             last = *end ? strtol(end + 1, NULL, 10) : first;
        first = MIN(first, INT32_MAX);
        last = MIN(last, INT32_MAX);
        AUTO_FREE char *offset = xasprintf("%ld", last > 0 ? MIN(first, last) : first),
                       *limit = xasprintf("%ld", last > 0 ? labs(last - first) + 1 : 0);
        link_request(
            WORDS("job", "read_file", "target_file", job.path, "offset", offset, "limit", limit),
            NO_BYTES, on_read, NULL);
        return;
    }
    if (job.seen.len == MENTION_LIMIT && find_mention())
        transcript_notice(NOTICE_WARNING, "only the first %d files are attached", MENTION_LIMIT);
    strv_free(&job.seen);
    job.done(job.blocks);
}

/* What was pasted is expanded only now, so that nothing in it attaches a file. */
void attach_prepare(const char *text, attach_done *done) {
    AUTO_BUF struct buf whole = { 0 };
    cJSON *block = cJSON_CreateObject();
    chip_expand(&whole, text);
    cJSON_AddStringToObject(block, "type", "text");
    cJSON_AddStringToObject(block, "text", buf_text(&whole));
    job.blocks = cJSON_CreateArray();
    cJSON_AddItemToArray(job.blocks, block);
    chip_add_blocks(job.blocks, text);
    job.done = done;
    xreplace(&job.text, text);
    job.rest = job.text;
    read_next();
}
