/*
 * ~/.claude.json also holds histories and credentials, often many megabytes of them, and it is read
 * before the first request. So it is skimmed for the servers, and only those are parsed.
 */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/text.h"
#include "worker/parse/mcp.h"

#define SKIM_LIMIT_MIB 64
#define READ_AHEAD 65536
#define BLANKS " \t\r\n"

enum level { LEVEL_TOP, LEVEL_PROJECTS, LEVEL_PROJECT };

struct skim {
    const char *at, *file, *workspace;
    struct buf *out;
};

/* Each of these returns the end of what starts at text, or NULL if the text ends first. */

static const char *past_string(const char *text) {
    for (const char *quote = text; (quote = strchr(quote + 1, '"'));) {
        size_t slashes = 0;
        while (quote[-1 - (ptrdiff_t)slashes] == '\\')
            slashes++;
        if (slashes % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

static const char *past_value(const char *text) {
    if (*text != '"' && *text != '{' && *text != '[')
        return text + strcspn(text, ",}");
    size_t depth = 0;
    do {
        text += strcspn(text, "\"{}[]");
        if (*text == '\0')
            return NULL;
        depth += (size_t)(*text == '{' || *text == '[') - (size_t)(*text == '}' || *text == ']');
        text = *text == '"' ? past_string(text) : text + 1;
    } while (text && depth > 0);
    return text;
}

/* Claude files a project under the top of its repository. The home directory is nobody's top. */
static bool is_this_project(const struct skim *skim, const char *key) {
    AUTO_JSON cJSON *json = json_parse(key, (size_t)(past_string(key) - key), NULL);
    const char *path = cJSON_GetStringValue(json);
    return path && *path == '/' && path_within(skim->workspace, path) &&
        (streq(path, skim->workspace) || !path_within(skim->file, path));
}

/* Copies the object at the cursor, with only the members that lead to servers. */
static bool skim_object(struct skim *skim, enum level level) {
    buf_putc(skim->out, '{');
    skim->at++;
    for (const char *comma = "";;) {
        const char *key = skim->at + strspn(skim->at, BLANKS ",");
        if (*key == '}') {
            buf_putc(skim->out, '}');
            skim->at = key + 1;
            return true;
        }
        const char *value = *key == '"' ? past_string(key) : NULL;
        if (value == NULL)
            return false;
        value += strspn(value, BLANKS ":");
        bool enters = *value == '{' &&
            (level == LEVEL_PROJECTS ? is_this_project(skim, key)
                                     : level == LEVEL_TOP && has_prefix(key, "\"projects\""));
        bool keeps = !enters && has_prefix(key, "\"mcpServers\"");
        if ((skim->at = enters ? value : past_value(value)) == NULL)
            return false;
        if (!enters && !keeps)
            continue;
        buf_puts(skim->out, comma);
        buf_add(skim->out, key, (size_t)(skim->at - key));
        comma = ",";
        if (enters && !skim_object(skim, level + 1))
            return false;
    }
}

void mcp_load_file(struct reading *reading, const char *workspace, int fd, struct buf *out) {
    const struct node top = { 0 };
    AUTO_BUF struct buf whole = { 0 };
    bool skims = has_suffix(reading->file, "/.claude.json");
    struct buf *text = skims ? &whole : out;
    /* All at once, since each growth of a buffer copies and wipes it. */
    buf_reserve(
        text, (size_t)MIN(MAX(lseek(fd, 0, SEEK_END), 0), SKIM_LIMIT_MIB << 20) + READ_AHEAD);
    lseek(fd, 0, SEEK_SET);
    if (!file_read_fd(fd, (size_t)SKIM_LIMIT_MIB << 20, text)) {
        reading_complain(reading, &top, false, "its MCP servers are left out: %s",
            errno == EFBIG ? "the file is larger than 64 MiB" : strerror(errno));
        buf_free(text);
    }
    struct skim skim = { buf_text(&whole) + strspn(buf_text(&whole), BLANKS TEXT_BOM),
        reading->file, workspace, out };
    if (*skim.at && (*skim.at != '{' || !skim_object(&skim, LEVEL_TOP))) {
        reading_complain(
            reading, &top, false, "its MCP servers are left out: it is not valid JSON");
        buf_free(out);
    }
}
