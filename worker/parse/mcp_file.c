/*
 * ~/.claude.json also holds histories and credentials, often many megabytes of them, and it is read
 * before the first request. So it is skimmed for the servers, and only those are parsed.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/text.h"
#include "worker/parse/mcp.h"

#define FILE_LIMIT (1U << 20)
#define SKIM_LIMIT (64 << 20)
#define ZEROS (MAP_PRIVATE | MAP_ANONYMOUS)
#define BLANKS " \t\r\n"

enum level { LEVEL_TOP, LEVEL_PROJECTS, LEVEL_PROJECT };

struct skim {
    const char *at, *file, *workspace;
    struct buf *out;
};

static struct {
    char *text;
    size_t size;
} mapped;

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
        /* Not strcspn(), whose set-up costs more than these few bytes. */
        while (
            *text && *text != '"' && *text != '{' && *text != '}' && *text != '[' && *text != ']')
            text++;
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
        bool keeps =
            !enters && (has_prefix(key, "\"mcpServers\"") || has_prefix(key, "\"disabledMcp"));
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

/* A file that is cut short while it is mapped then reads as if it ended there. */
static void on_cut_short(int number) {
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-*): on Linux this is a bare system call. */
    if (mmap(mapped.text, mapped.size, PROT_READ, ZEROS | MAP_FIXED, -1, 0) == MAP_FAILED)
        _exit(1);
}

/* Mapped, since copying and wiping it would take most of the time. A NUL follows the text. */
static const char *skim_file(struct skim *skim, int fd) {
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0 || size > SKIM_LIMIT)
        return size > 0 ? "it is not a file of at most 64 MiB" : NULL;
    mapped.size = (size_t)size + 1;
    mapped.text = mmap(NULL, mapped.size, PROT_READ, ZEROS, -1, 0);
    if (mapped.text == MAP_FAILED ||
        mmap(mapped.text, (size_t)size, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, fd, 0) ==
            MAP_FAILED)
        return strerror(errno);
    signal(SIGBUS, on_cut_short);
    skim->at = mapped.text + strspn(mapped.text, BLANKS TEXT_BOM);
    bool sound = *skim->at == '\0' || (*skim->at == '{' && skim_object(skim, LEVEL_TOP));
    signal(SIGBUS, SIG_DFL);
    munmap(mapped.text, mapped.size);
    return sound ? NULL : "it is not valid JSON";
}

void mcp_load_file(struct reading *reading, const char *workspace, int fd, struct buf *out) {
    struct skim skim = { NULL, reading->file, workspace, out };
    const char *fault = has_suffix(reading->file, "/.claude.json") ? skim_file(&skim, fd)
        : file_read_fd(fd, FILE_LIMIT, out)                        ? NULL
                                                                   : strerror(errno);
    if (fault == NULL)
        return;
    reading_complain(
        reading, &(struct node){ 0 }, false, "its MCP servers are left out: %s", fault);
    buf_free(out);
}
