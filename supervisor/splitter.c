#include "supervisor/includes.h"

#define SPLIT_TIMEOUT_MS 10000

static struct child splitter;
static struct shell_script *awaited;

static bool on_script(void *context, struct msg *msg) {
    if (awaited == NULL)
        return false;
    strv_set(&awaited->segments, msg_list(msg));
    strv_set(&awaited->families, msg_list(msg));
    strv_set(&awaited->commands, msg_list(msg));
    strv_set(&awaited->operands, msg_list(msg));
    strv_set(&awaited->written, msg_list(msg));
    if (awaited->families.len != awaited->segments.len)
        return false;
    int64_t flags = msg_num(msg);
    awaited->understood = flags & SHELL_UNDERSTOOD;
    awaited->plain = (flags & SHELL_PLAIN) && awaited->segments.len > 0;
    awaited->opaque = flags & SHELL_OPAQUE;
    awaited->inspects = flags & SHELL_INSPECTS;
    awaited = NULL;
    return true;
}

static void on_ended(void *context, const char *cause) {
    splitter_stop();
}

bool splitter_split(const char *text, struct shell_script *script) {
    static const struct route routes[] = { { PARSE_SCRIPT, ANY_STATE, on_script }, { 0 } };
    static const struct peer peer = { "kigi-parse", routes, on_ended };
    if (splitter.chan == NULL)
        splitter = child_start(&peer, NULL);
    awaited = script;
    chan_send(splitter.chan, SUP_SPLIT, TEXT(text));
    while (awaited && chan_wait(splitter.chan, SPLIT_TIMEOUT_MS))
        continue;
    if (awaited == NULL)
        return true;
    /* A late answer must not be taken for that to the next text. */
    splitter_stop();
    return false;
}

void splitter_stop(void) {
    child_stop(&splitter, false);
}
