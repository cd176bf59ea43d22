#include "ui/tui/transcript.h"

#include <sys/param.h>

#include "lib/json.h"
#include "ui/tui/app.h"
#include "ui/tui/group.h"
#include "ui/tui/offered.h"
#include "ui/tui/report.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/tasks.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/remember.h"

#define OUTPUT_LIMIT (1U << 20)
#define OUTPUT_HEAD (64U << 10)
#define LOOK_BACK 2048

struct transcript transcript;

/* Where the reply that is streaming begins, and the entry that takes its next piece. */
static int reply_start, settled;
static struct entry *streaming;

/* Whether what comes is from the journal. */
static bool is_replay(void) {
    return app.status.len == 0 || transcript.replaying;
}

static struct entry *last_entry(void) {
    return transcript.len ? transcript.entry[transcript.len - 1] : NULL;
}

struct entry *transcript_add(enum entry_kind kind) {
    if (transcript.len == transcript.capacity) {
        transcript.capacity = MAX(64, transcript.capacity * 2);
        transcript.entry =
            xreallocarray(transcript.entry, (size_t)transcript.capacity, sizeof(struct entry *));
    }
    struct entry *last = last_entry();
    struct entry *entry = xcalloc(1, sizeof(*entry));
    *entry = (struct entry){ kind, .time = is_replay() ? 0 : time(NULL),
        .attached = !last || (last->kind == kind && (kind == ENTRY_CALL || kind == ENTRY_NOTICE)) };
    if (last && entry->attached && kind == ENTRY_CALL)
        group_join(entry, last);
    return transcript.entry[transcript.len++] = entry;
}

void transcript_notice(enum notice_level level, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    struct entry *entry = transcript_add(ENTRY_NOTICE);
    entry->level = level;
    buf_puts(&entry->text, text);
}

void transcript_report(const char *markdown) {
    buf_puts(&transcript_add(ENTRY_REPORT)->text, markdown);
}

static void end_stream(void) {
    if (streaming) {
        streaming->state = STATE_DONE;
        entry_touch(streaming);
    }
    streaming = NULL;
}

static void end_reply(void) {
    end_stream();
    reply_start = transcript.len;
}

/* JSON keeps a NUL as two bytes, which are no text. */
static void add_text(struct buf *out, const char *text) {
    for (const char *nul; (nul = strstr(text, JSON_NUL)); text = nul + strlen(JSON_NUL))
        buf_printf(out, "%.*s␀", (int)(nul - text), text);
    buf_puts(out, text);
}

static void add_chunk(enum entry_kind kind, const cJSON *update) {
    /* The journal has whole messages. */
    if (streaming && (streaming->kind != kind || is_replay()))
        end_stream();
    if (streaming == NULL)
        streaming = transcript_add(kind);
    streaming->state = STATE_RUNNING;
    add_text(&streaming->text, json_text(json_get(update, "content"), "text"));
    entry_touch(streaming);
}

static void on_answer(const cJSON *update) {
    add_chunk(ENTRY_ANSWER, update);
}

static void on_thought(const cJSON *update) {
    add_chunk(ENTRY_THOUGHT, update);
}

static void on_prompt(const cJSON *update) {
    const cJSON *block = json_get(update, "content"), *resource = json_get(block, "resource");
    const char *text = json_string(block, "text"),
               *uri = json_text(resource ? resource : block, "uri");
    struct entry *entry = last_entry();
    end_reply();
    if (has_prefix(uri, SHELL_SCHEME)) {
        /* It was seen as it ran, unless that was in an earlier run. */
        if (is_replay()) {
            entry = transcript_add(ENTRY_COMMAND);
            entry->subject = xstrdup(uri + strlen(SHELL_SCHEME));
            add_text(&entry->text, json_text(resource, "text"));
        }
        return;
    }
    if (text || entry == NULL || entry->kind != ENTRY_PROMPT) {
        entry = transcript_add(ENTRY_PROMPT);
        if (transcript.prompts++ == 0)
            entry_touch(transcript.entry[0]);
    }
    AUTO_FREE char *name =
        app_short_path(has_prefix(uri, "file://") ? uri + strlen("file://") : uri);
    pairs_add(&entry->facts, "attachment", text ? NULL : *name ? name : "an image");
    add_text(&entry->text, text ? text : "");
    entry_touch(entry);
    if (text)
        turn_note_heard(text);
}

static void on_call(const cJSON *update) {
    const cJSON *input = json_get(update, "rawInput");
    const char *kind = json_text(update, "kind"),
               *path = json_string(json_first(json_get(update, "locations")), "path");
    end_reply();
    /* The list itself is shown instead. */
    if (streq(json_string(json_get(update, "_meta"), "tool"), "todo_write"))
        return;
    struct entry *entry = transcript_add(streq(kind, "execute") ? ENTRY_COMMAND
            : streq(kind, "edit")                               ? ENTRY_EDIT
                                                                : ENTRY_CALL);
    entry->state = STATE_WAITING;
    entry->call = strtoll(json_text(update, "toolCallId"), NULL, 10);
    xreplace(&entry->title, entry->kind == ENTRY_COMMAND ? NULL : json_text(update, "title"));
    xreplace(&entry->subject,
        entry->kind == ENTRY_COMMAND         ? json_text(input, "command")
            : !path && streq(kind, "search") ? "."
                                             : path);
}

/* The entry of a call, which is about to change, or NULL. */
static struct entry *touch_call(int64_t call) {
    for (int i = transcript.len - 1; call > 0 && i >= MAX(0, transcript.len - LOOK_BACK); i--) {
        struct entry *entry = transcript.entry[i];
        if (entry->call == call) {
            entry_touch(entry);
            return entry;
        }
        if (entry->call > 0 && entry->call < call)
            break;
    }
    return NULL;
}

static void on_result(const cJSON *update) {
    struct entry *entry = touch_call(strtoll(json_text(update, "toolCallId"), NULL, 10));
    const char *text =
        json_text(json_get(json_first(json_get(update, "content")), "content"), "text");
    if (entry == NULL)
        return;
    bool failed = !streq(json_string(update, "status"), "completed");
    enum entry_state ending = (enum entry_state)pairs_num(&entry->facts, "ending", STATE_FAILED);
    entry->state = !failed ? STATE_DONE : MAX(ending, STATE_FAILED);
    group_touch(entry);
    /* A cancelled call keeps what it had printed; its result only says that it was cancelled. */
    if (entry->state == STATE_CANCELLED)
        return;
    buf_truncate(&entry->text, 0);
    add_text(&entry->text, text);
}

static void on_plan(const cJSON *update) {
    struct entry *entry = transcript_add(ENTRY_PLAN);
    strv_free(&transcript.plan);
    JSON_EACH (item, json_get(update, "entries")) {
        const char *status = json_text(item, "status"), *content = json_text(item, "content");
        pairs_add(&transcript.plan, status, content);
        buf_printf(&entry->text, "- [%c] %s\n", streq(status, "completed") ? 'x' : ' ', content);
    }
    strv_add_all(&entry->facts, strv_items(&transcript.plan));
}

static void on_usage(const cJSON *update) {
    end_reply();
    transcript.used = json_int(update, "used", 0);
    transcript.window = json_int(update, "size", 0);
}

static void on_note(const cJSON *update) {
    end_reply();
    transcript_notice(NOTICE_INFO, "%s", json_text(update, "text"));
}

static void on_compaction(const cJSON *update) {
    const char *status = json_text(update, "status");
    AUTO_FREE char *before = app_short_count(json_int(update, "tokensBefore", 0)),
                   *after = app_short_count(json_int(update, "tokensAfter", 0));
    end_reply();
    transcript.compacting = streq(status, "started");
    if (streq(status, "completed"))
        transcript_notice(
            NOTICE_INFO, "Compacted the conversation from about %s to %s tokens.", before, after);
    else if (streq(status, "failed") && streq(json_string(update, "trigger"), "auto"))
        transcript_notice(
            NOTICE_WARNING, "cannot compact the conversation: %s", json_text(update, "error"));
}

bool transcript_on_display(void *context, struct msg *msg) {
    static const struct {
        const char *name;
        void (*handle)(const cJSON *update);
    } updates[] = {
        { "agent_message_chunk", on_answer },
        { "agent_thought_chunk", on_thought },
        { "user_message_chunk", on_prompt },
        { "tool_call", on_call },
        { "tool_call_update", on_result },
        { "plan", on_plan },
        { "usage_update", on_usage },
        { "available_commands_update", offered_on_update },
        { "_note", on_note },
        { "_compaction", on_compaction },
        { "_schedules", tasks_on_schedules },
        { "_wake", tasks_on_wake },
        { "_context", report_on_context },
        { "_memory_note", remember_on_reworded },
    };
    struct bytes text = msg_bytes(msg);
    AUTO_JSON cJSON *update = json_parse(text.data, text.len, NULL);
    for (size_t i = 0; i < NITEMS(updates); i++)
        if (streq(json_string(update, "sessionUpdate"), updates[i].name))
            updates[i].handle(update);
    return true;
}

bool transcript_on_retry(void *context, struct msg *msg) {
    end_stream();
    for (int i = reply_start; i < transcript.len; i++) {
        struct entry *entry = transcript.entry[i];
        if (entry->kind == ENTRY_ANSWER || entry->kind == ENTRY_THOUGHT) {
            buf_free(&entry->text);
            entry_forget(entry);
        }
    }
    transcript_notice(NOTICE_WARNING, "%s", msg_text(msg));
    return true;
}

/* What runs, in place of what the agent announced. */
void transcript_start_call(int64_t call, const char *subject, struct bytes diff) {
    struct entry *entry = touch_call(call);
    if (entry == NULL)
        return;
    xreplace(&entry->subject, subject);
    buf_truncate(&entry->diff, 0);
    buf_add(&entry->diff, diff.data, diff.len);
    entry->state = STATE_RUNNING;
}

bool transcript_on_call_started(void *context, struct msg *msg) {
    int64_t call = msg_num(msg);
    msg_text(msg);
    const char *subject = msg_text(msg);
    transcript_start_call(call, subject, msg_bytes(msg));
    return true;
}

void transcript_add_output(struct entry *entry, struct bytes output) {
    struct buf *text = &entry->text;
    buf_add(text, output.data, output.len);
    if (text->len > OUTPUT_LIMIT) {
        AUTO_BUF struct buf tail = { 0 };
        buf_add(&tail, text->data + text->len - OUTPUT_LIMIT / 2, OUTPUT_LIMIT / 2);
        buf_truncate(text, OUTPUT_HEAD);
        buf_puts(text, "\n[…]\n");
        buf_add(text, tail.data, tail.len);
    }
    entry_touch(entry);
}

bool transcript_on_call_output(void *context, struct msg *msg) {
    struct entry *entry = touch_call(msg_num(msg));
    if (entry)
        transcript_add_output(entry, msg_bytes(msg));
    return true;
}

/* The entry finishes when its result comes, which follows. */
void transcript_end_call(int64_t call, const char *outcome) {
    struct entry *entry = touch_call(call);
    int ending = word_index(WORDS("refused", "cancelled"), outcome);
    if (entry && ending >= 0)
        pairs_add_num(&entry->facts, "ending", STATE_REFUSED + ending);
}

bool transcript_on_call_ended(void *context, struct msg *msg) {
    int64_t call = msg_num(msg);
    transcript_end_call(call, msg_text(msg));
    return true;
}

/* The entries are emptied rather than freed, since a view may still show one. */
void transcript_start_over(void) {
    transcript_settle();
    while (transcript.len > 1) {
        struct entry *entry = transcript.entry[--transcript.len];
        buf_free(&entry->text);
        buf_free(&entry->diff);
        entry_forget(entry);
    }
    reply_start = settled = transcript.len;
    strv_free(&transcript.plan);
    transcript.used = transcript.prompts = 0;
    transcript.replaying = true;
    entry_touch(transcript.entry[0]);
    scrollback_start_over();
}

void transcript_settle(void) {
    end_reply();
    for (; settled < transcript.len; settled++) {
        struct entry *entry = transcript.entry[settled];
        if (entry->call && !entry_is_finished(entry)) {
            entry->state = STATE_CANCELLED;
            entry_touch(entry);
        }
    }
}

void transcript_restyle(void) {
    for (int i = 0; i < transcript.len; i++)
        entry_forget(transcript.entry[i]);
}

const struct entry *transcript_running(void) {
    for (int i = transcript.len - 1; i >= MAX(0, transcript.len - LOOK_BACK); i--)
        if (transcript.entry[i]->state == STATE_RUNNING &&
            transcript.entry[i]->kind != ENTRY_WELCOME)
            return transcript.entry[i];
    return NULL;
}

static void add_fenced(struct buf *out, const char *language, const char *text) {
    AUTO_BUF struct buf fence = { 0 };
    buf_puts(&fence, "```");
    for (const char *at = text; (at = strstr(at, fence.data));)
        buf_putc(&fence, '`');
    buf_printf(out, "%s%s\n%s%s%s\n\n", fence.data, language, text,
        has_suffix(text, "\n") ? "" : "\n", fence.data);
}

void transcript_to_markdown(struct buf *out) {
    bool model_speaks = false;
    for (int i = 0; i < transcript.len; i++) {
        const struct entry *entry = transcript.entry[i];
        bool by_model = entry->call || entry->kind == ENTRY_ANSWER || entry->kind == ENTRY_PLAN;
        if (entry->kind == ENTRY_PROMPT || (by_model && !model_speaks))
            buf_puts(out, (model_speaks = by_model) ? "## kigi\n\n" : "## You\n\n");
        if (entry->kind == ENTRY_COMMAND) {
            AUTO_FREE char *session = xasprintf("$ %s\n%s", entry->subject, buf_text(&entry->text));
            add_fenced(out, "console", session);
        } else if (entry->call) {
            buf_printf(
                out, "**%s**%s\n\n", entry->title, entry->state == STATE_DONE ? "" : " (not done)");
            if (entry->kind == ENTRY_EDIT && entry->state == STATE_DONE)
                add_fenced(out, "diff", buf_text(&entry->diff));
        } else if ((by_model || entry->kind == ENTRY_PROMPT) && entry->text.len > 0) {
            buf_printf(out, "%s\n\n", entry->text.data);
        }
    }
}
