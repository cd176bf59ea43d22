#include "worker/sessions/replay.h"

#include <sys/mman.h>

#include "lib/confine.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "worker/sessions/records.h"
#include "worker/sessions/request.h"

#define PIECE_SIZE 65536

static struct strv open_calls;
static struct buf piece;
static int part = -1;
static size_t part_size, part_limit;

static struct totals read_journal(void (*visit)(const struct entry *entry)) {
    return records_each(request.journal, request.words.item[0], visit);
}

/* A process that was confined for anything else cannot do this again, and so ends. */
static void confine_once(void) {
    static bool confined;
    if (!confined)
        confine(&(struct confinement){ .calls = "memfd_create" });
    confined = true;
}

static void close_call(const char *call) {
    struct strv still_open = { 0 };
    STRV_EACH (other, &open_calls)
        if (!streq(other, call))
            strv_add(&still_open, other);
    strv_free(&open_calls);
    open_calls = still_open;
}

static void note_facts(const struct entry *entry) {
    /* Of a long session's many events, few need parsing. */
    if (entry->kind != ENTRY_AUTHORITY ||
        (entry->call == 0 && !has_prefix(entry->body.data, "{\"event\":\"turn_started\"")))
        return;
    AUTO_JSON cJSON *body = json_parse(entry->body.data, entry->body.len, NULL);
    AUTO_FREE char *call = xasprintf("%lld", (long long)entry->call);
    const char *event = json_text(body, "event"), *path = json_text(body, "path");
    if (streq(event, "turn_started") && json_string(body, "model"))
        pairs_set(&request.facts, "model", json_text(body, "model"));
    if (streq(event, "call_started"))
        strv_add(&open_calls, call);
    if (!streq(event, "call_ended"))
        return;
    if (*path == '/' && *json_text(body, "hash"))
        pairs_set(&request.facts, path, json_text(body, "hash"));
    close_call(call);
}

void replay_facts(void) {
    confine_once();
    struct totals totals = read_journal(note_facts);
    pairs_add_num(&request.facts, "sequence", totals.sequence);
    pairs_add_num(&request.facts, "turn", totals.turn);
    pairs_add_num(&request.facts, "whole", totals.whole);
    STRV_EACH (call, &open_calls)
        pairs_add(&request.facts, "open", call);
    strv_free(&open_calls);
}

static void write_piece(void) {
    part = part < 0 ? memfd_create("conversation", MFD_CLOEXEC) : part;
    if (part < 0 || !file_write_fd(part, piece.data, piece.len))
        fatal("cannot copy the conversation in %s: %m", request.words.item[0]);
    part_size += piece.len;
    buf_truncate(&piece, 0);
}

/* The agent parses one part while the next is copied. They double, so that there are few. */
static void send_part(int64_t last_call) {
    chan_send(request.supervisor, SUP_REPLAY, NUM(last_call), FD(part));
    cleanup_fd(&part);
    part = -1;
    part_limit = 2 * part_size;
    part_size = 0;
}

static void add_to_conversation(const struct entry *entry) {
    if (entry->kind != ENTRY_MODEL)
        return;
    buf_add(&piece, entry->body.data, entry->body.len);
    buf_putc(&piece, '\n');
    if (piece.len >= PIECE_SIZE)
        write_piece();
    if (part_size > part_limit)
        send_part(0);
}

/* A copy, because the journal itself also holds what the agent was never shown. */
void replay_conversation(void) {
    confine_once();
    part_limit = 0;
    struct totals totals = read_journal(add_to_conversation);
    write_piece();
    send_part(totals.last_call);
}

static void tell(const struct entry *entry) {
    struct field body = BYTES(entry->body.data, entry->body.len);
    if (entry->kind == ENTRY_DISPLAY)
        request_queue(SUP_DISPLAY, (struct field[]){ body, { 0 } });
    else if (entry->kind == ENTRY_AUTHORITY)
        request_queue(SUP_RECALL, (struct field[]){ NUM(entry->call), body, { 0 } });
}

void replay_story(void) {
    confine_once();
    read_journal(tell);
}
