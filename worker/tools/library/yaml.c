#include "worker/tools/library/yaml.h"

#include <ctype.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>
#include <yaml.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"

#define SONAME "libyaml-0.so.2"
#define DEPTH_LIMIT 12
#define KEY_LIMIT 100
#define VALUE_LIMIT 1000
#define PATIENCE_MS 10000
#define BLANKS " \t\n"
#define FUNCTIONS(each) \
    each(parser_initialize) each(parser_set_input_string) each(parser_parse) each(parser_delete) \
        each(event_delete)
#define DECLARE(name) __typeof__(yaml_##name) *(name);
#define FIND(name) library.name = find_function(handle, "yaml_" #name);

static struct { FUNCTIONS(DECLARE) } library;

/* The channel between the job and its child, and in the job the answer that is awaited. */
static struct chan *line;
static struct {
    struct strv *fields;
    char *cause;
    bool given;
} answer;

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct strv fields;
    char **cause;
};

static bool complain(struct reader *reader, yaml_mark_t at, const char *problem) {
    /* The first line is the opening mark. */
    return fail(reader->cause, "line %zu of its front matter: %s", at.line + 2, problem);
}

static bool advance(struct reader *reader) {
    library.event_delete(&reader->event);
    return library.parser_parse(&reader->parser, &reader->event) ||
        complain(reader, reader->parser.problem_mark, reader->parser.problem);
}

static char *key_below(const char *parent, const char *written) {
    struct buf key = { 0 };
    buf_printf(&key, "%s%s", parent, *parent ? "." : "");
    for (const char *at = written; *at && key.len < KEY_LIMIT; at++) {
        if (at > written && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
            buf_putc(&key, '-');
        buf_putc(&key, (char)(*at == '_' ? '-' : tolower((unsigned char)*at)));
    }
    return buf_take(&key);
}

static void add_scalar(struct reader *reader, const char *key) {
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t len = strlen(text);
    while (len > 0 && strchr(BLANKS, text[len - 1]))
        len--;
    strv_add(&reader->fields, key);
    strv_adopt(&reader->fields, xstrndup(text, len));
}

/* Reads the value that begins with the present event. */
static bool read_value(struct reader *reader, const char *key, int depth) {
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return complain(reader, reader->event.start_mark, "write the value out in place of *alias");
    if (depth > DEPTH_LIMIT || reader->fields.len / 2 > VALUE_LIMIT)
        return complain(reader, reader->event.start_mark, "it is too long, or nested too deeply");
    if (type == YAML_SCALAR_EVENT) {
        add_scalar(reader, key);
        return true;
    }
    while (advance(reader)) {
        const yaml_event_t *event = &reader->event;
        if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT)
            return true;
        bool member = type == YAML_MAPPING_START_EVENT;
        if (member && event->type != YAML_SCALAR_EVENT)
            return complain(reader, event->start_mark, "a key must be a word");
        AUTO_FREE char *inner =
            member ? key_below(key, (const char *)event->data.scalar.value) : xstrdup(key);
        if ((member && !advance(reader)) || !read_value(reader, inner, depth + 1))
            break;
    }
    return false;
}

static bool read_document(struct reader *reader) {
    do {
        if (!advance(reader))
            return false;
    } while (reader->event.type == YAML_STREAM_START_EVENT ||
        reader->event.type == YAML_DOCUMENT_START_EVENT);
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return true;
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return complain(reader, reader->event.start_mark, "expected lines of the form key: value");
    return read_value(reader, "", 0);
}

static bool on_text(void *context, struct msg *msg) {
    AUTO_FREE char *cause = NULL;
    struct bytes text = msg_bytes(msg);
    struct reader reader = { .cause = &cause };
    if (!library.parser_initialize(&reader.parser))
        fatal("there is not enough memory");
    library.parser_set_input_string(&reader.parser, (const unsigned char *)text.data, text.len);
    if (!read_document(&reader))
        strv_free(&reader.fields);
    chan_send(line, YAML_FIELDS, TEXT(cause), LIST(&reader.fields));
    strv_free(&reader.fields);
    library.event_delete(&reader.event);
    library.parser_delete(&reader.parser);
    return true;
}

static void *find_function(void *handle, const char *name) {
    void *function = handle ? dlsym(handle, name) : NULL;
    if (function == NULL)
        fatal("cannot load " SONAME "; install libyaml");
    return function;
}

static _Noreturn void serve(int socket) {
    static const struct route routes[] = { { JOB_YAML, ANY_STATE, on_text }, { 0 } };
    static const struct peer job = { "the job", routes };
    if (dup2(socket, ROLE_FD) < 0 || close_range(ROLE_FD + 1, ~0U, 0) < 0)
        _exit(1);
    role_start("yaml", SIGKILL);
    void *handle = dlopen(SONAME, RTLD_NOW);
    FUNCTIONS(FIND)
    confine(&(struct confinement){ 0 });
    line = chan_new(ROLE_FD, &job, NULL, NULL);
    while (chan_wait(line, -1))
        continue;
    _exit(0);
}

static bool on_fields(void *context, struct msg *msg) {
    const char *cause = msg_text(msg);
    xreplace(&answer.cause, *cause ? cause : NULL);
    const struct strv *fields = msg_list(msg);
    strv_add_all(answer.fields, strv_items(fields));
    answer.given = true;
    return fields->len % 2 == 0;
}

static void on_ended(void *context, const char *cause) {
    xreplace(&answer.cause, cause);
}

static void start_child(void) {
    static const struct route routes[] = { { YAML_FIELDS, ANY_STATE, on_fields }, { 0 } };
    static const struct peer child = { "the YAML parser", routes, on_ended };
    int ends[2];
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (pid = fork()) < 0)
        fatal("cannot start the YAML parser: %m");
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    line = chan_new(ends[0], &child, NULL, NULL);
}

bool yaml_read(const struct buf *text, struct strv *fields, char **cause) {
    if (line == NULL)
        start_child();
    xreplace(&answer.cause, NULL);
    answer.fields = fields;
    answer.given = false;
    chan_send(line, JOB_YAML, BUF(text));
    while (!answer.given && chan_wait(line, PATIENCE_MS))
        continue;
    if (answer.given && answer.cause == NULL)
        return true;
    /* The next file gets a new child. */
    if (!answer.given) {
        chan_free(line);
        line = NULL;
    }
    return fail(cause, "%s", answer.cause ? answer.cause : "the YAML parser failed on it");
}
