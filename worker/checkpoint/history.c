/* Only envelopes and the first bytes of bodies are looked at, but for the few records that count.
 */
#include "worker/checkpoint/history.h"

#include <stdio.h>

#include "lib/json.h"
#include "lib/log.h"
#include "worker/checkpoint/tree.h"

#define SEQUENCE_MARK "{\"seq\":"
#define EVENT(name) "\"kind\":\"authority\",\"body\":{\"event\":\"" name "\""
#define STARTED(tool) EVENT("call_started") ",\"tool\":\"" tool "\""
#define PROMPT_MARK "\"kind\":\"display\",\"body\":{\"sessionUpdate\":\"user_message_chunk\""

struct reader {
    struct history *history;
    size_t turn; /* the latest one's place, from 1 */
    bool in_turn;
};

static struct moment *add(struct history *history, enum moment_kind kind, const char *line) {
    if ((history->len & (history->len - 1)) == 0)
        history->moment =
            xreallocarray(history->moment, history->len * 2 + 1, sizeof(struct moment));
    history->moment[history->len] =
        (struct moment){ kind, strtoll(line + strlen(SEQUENCE_MARK), NULL, 10) };
    return &history->moment[history->len++];
}

static cJSON *parse_body(const char *kind) {
    const char *body = strchr(kind, '{');
    return json_parse(body, strlen(body) - strlen("}\n"), NULL);
}

static void read_state(struct history *history, const char *line, const char *kind) {
    AUTO_JSON cJSON *body = parse_body(kind);
    struct moment *moment = add(history,
        has_prefix(kind, EVENT("rewound"))            ? MOMENT_REWIND
            : streq(json_text(body, "when"), "after") ? MOMENT_AFTER
                                                      : MOMENT_BEFORE,
        line);
    moment->has_tree = digest_parse(json_text(body, "tree"), &moment->tree);
    moment->back_to = strtoll(json_text(body, "to"), NULL, 10);
    digest_parse(json_text(body, "from"), &moment->from);
}

static void read_into_turn(struct moment *turn, const char *kind) {
    bool is_prompt = has_prefix(kind, PROMPT_MARK) && is_empty(turn->prompt);
    if (!is_prompt && !has_prefix(kind, EVENT("receipt")))
        return;
    AUTO_JSON cJSON *body = parse_body(kind);
    if (is_prompt)
        xreplace(&turn->prompt, json_text(json_get(body, "content"), "text"));
    turn->edited += streq(json_text(body, "kind"), "edited");
    if (streq(json_text(body, "kind"), "unlisted"))
        turn->edited += strtoul(json_text(body, "what"), NULL, 10);
}

static void read_line(struct reader *reader, const char *line) {
    struct history *history = reader->history;
    /* The first kind on a line is the envelope's. A torn last line has no end. */
    const char *kind = strstr(line, "\"kind\":");
    if (kind == NULL || !has_prefix(line, SEQUENCE_MARK) || !has_suffix(line, "}\n"))
        return;
    if (has_prefix(kind, EVENT("turn_started"))) {
        add(history, MOMENT_TURN, line);
        reader->turn = history->len;
        reader->in_turn = true;
    } else if (has_prefix(kind, EVENT("turn_ended"))) {
        reader->in_turn = false;
    } else if (has_prefix(kind, EVENT("checkpoint")) || has_prefix(kind, EVENT("rewound"))) {
        read_state(history, line, kind);
    } else if (has_prefix(kind, EVENT("call_started"))) {
        if (!has_prefix(kind, STARTED("read_file")) && !has_prefix(kind, STARTED("list_dir")) &&
            !has_prefix(kind, STARTED("grep")))
            add(history, MOMENT_WRITE, line);
    } else if (reader->in_turn) {
        read_into_turn(&history->moment[reader->turn - 1], kind);
    }
}

/* As the supervisor does: from the end, each rewind passes over the records since its target. */
static void number_prompts(struct history *history) {
    int64_t below = INT64_MAX;
    for (size_t i = history->len; i-- > 0;) {
        struct moment *moment = &history->moment[i];
        if (moment->sequence >= below)
            continue;
        below = moment->back_to > 0 ? moment->back_to : below;
        moment->number = moment->prompt != NULL;
    }
    for (size_t i = 0; i < history->len; i++)
        if (history->moment[i].number)
            history->moment[i].number = ++history->prompts;
}

void history_read(struct history *history, const char *session) {
    AUTO_FREE char *path = xasprintf("%s/journal.jsonl", session), *line = NULL;
    struct reader reader = { history };
    FILE *journal = fopen(path, "re");
    if (journal == NULL)
        fatal("cannot read %s: %m", path);
    for (size_t capacity = 0; getline(&line, &capacity, journal) > 0;)
        read_line(&reader, line);
    fclose(journal);
    number_prompts(history);
}

const struct moment *history_prompt(const struct history *history, const char *number) {
    char *end = NULL;
    size_t wanted = strtoul(number, &end, 10);
    if (history->prompts == 0)
        fatal("this session has no prompt yet");
    for (size_t i = 0; i < history->len && wanted > 0 && *end == '\0'; i++)
        if (history->moment[i].number == wanted)
            return &history->moment[i];
    fatal("there is no prompt \"%.40s\": give a number from 1 to %zu", number, history->prompts);
}

const struct moment *history_last_rewind(const struct history *history) {
    for (size_t i = history->len; i-- > 0;)
        if (history->moment[i].kind == MOMENT_REWIND)
            return &history->moment[i];
    return NULL;
}

/* A turn that ends before its checkpoint does has written nothing, so the next one stands in. */
enum finding history_files_at(
    const struct history *history, const struct moment *turn, struct digest *tree) {
    bool written = false;
    for (const struct moment *at = turn + 1; at < history->moment + history->len; at++) {
        if (written && (at->kind == MOMENT_TURN || at->kind == MOMENT_REWIND))
            break;
        written |= at->kind == MOMENT_WRITE;
        if (at->has_tree) {
            *tree = at->kind == MOMENT_REWIND ? at->from : at->tree;
            return FOUND_TREE;
        }
    }
    return written ? FOUND_NOTHING : FOUND_UNCHANGED;
}

static void add_differences(
    const struct digest *from, const struct digest *to, struct strv *paths) {
    AUTO_CHANGES struct changes changes = { 0 };
    if (from && store_keeps(from) && store_keeps(to))
        changes_find(&changes, from, to);
    for (size_t i = 0; i < changes.len; i++)
        if (change_is_edit(&changes.change[i]))
            strv_add(paths, changes.change[i].path);
}

void history_outside_edits(const struct history *history, const struct moment *since,
    const struct digest *now, struct strv *paths) {
    const struct digest *last = NULL;
    for (const struct moment *at = since; at < history->moment + history->len; at++) {
        if (!at->has_tree)
            continue;
        if (at->kind != MOMENT_AFTER)
            add_differences(last, at->kind == MOMENT_REWIND ? &at->from : &at->tree, paths);
        last = &at->tree;
    }
    add_differences(last, now, paths);
    strv_sort(paths);
}
