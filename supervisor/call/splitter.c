#include "supervisor/includes.h"

#define PATIENCE_MS 10000

enum { UNUSED = CHAN_FIRST_STATE, SPLITTING = 2, HAS_SPLIT = 4, READING = 8, GONE = 16 };

static struct child splitter;

static void on_script(void *context, struct msg *msg) {
    struct shell_script *script = context;
    strv_set(&script->segments, msg_list(msg));
    strv_set(&script->families, msg_list(msg));
    strv_set(&script->commands, msg_list(msg));
    strv_set(&script->operands, msg_list(msg));
    strv_set(&script->written, msg_list(msg));
    int64_t flags = msg_num(msg);
    script->understood = flags & SHELL_UNDERSTOOD;
    script->plain = (flags & SHELL_PLAIN) && script->segments.len > 0;
    script->opaque = flags & SHELL_OPAQUE;
    script->inspects = flags & SHELL_INSPECTS;
    chan_set_state(splitter.chan, script->families.len == script->segments.len ? HAS_SPLIT : GONE);
}

static void on_rule(void *parts, struct msg *msg) {
    strv_set(parts, msg_list(msg));
}

static void on_ended(void *context, const char *cause) {
    chan_set_state(splitter.chan, GONE);
}

static const struct route routes[] = { { PARSE_SCRIPT, SPLITTING, .take = on_script },
    { PARSE_RULE, READING, .take = on_rule, .next = UNUSED }, { 0 } };
static const struct peer peer = { "kigi-parse", routes, on_ended };

/* One that is late is replaced too, or its answer would be taken for that to the next text. */
static struct chan *engage(unsigned fit_states, unsigned state, void *answer) {
    if (splitter.chan == NULL || !(chan_state(splitter.chan) & fit_states)) {
        splitter_stop();
        splitter = child_start(&peer, NULL);
    }
    chan_hand_over(splitter.chan, &peer, answer);
    chan_set_state(splitter.chan, state);
    return splitter.chan;
}

bool splitter_split(const char *text, struct shell_script *script) {
    chan_send(engage(UNUSED | HAS_SPLIT, SPLITTING, script), SUP_SPLIT, TEXT(text));
    if (!child_wait(splitter.chan, SPLITTING, PATIENCE_MS) || chan_state(splitter.chan) == GONE)
        splitter_stop();
    return splitter.chan != NULL;
}

void splitter_read_rule(const char *text, bool restricts, struct strv *parts) {
    chan_send(engage(UNUSED, READING, parts), SUP_RULE, TEXT(text), NUM(restricts));
    if (!child_wait(splitter.chan, READING, PATIENCE_MS) || parts->len == 0)
        fatal("kigi-parse failed to read the rule \"%s\"", text);
}

void splitter_stop(void) {
    child_stop(&splitter, false);
}
