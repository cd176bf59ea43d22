#include "ui/tui/agents.h"

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/viewer.h"

#define MARK "subagent "
#define ID_LENGTH 36

static struct buf exported;

static void on_listed(void *title, const struct reply *reply) {
    if (reply->state == SERVICE_DONE)
        viewer_open_markdown(title, reply->data.data);
    else if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
}

void agents_show(const char *unused) {
    static char title[] = "Agents";
    link_request(WORDS("job", "agent-types"), NO_BYTES, on_listed, title);
}

void agents_show_personas(const char *unused) {
    static char title[] = "Personas";
    link_request(WORDS("job", "agent-types", "personas", "true"), NO_BYTES, on_listed, title);
}

/* removed is the name of a worktree that may now be deleted, or NULL. */
static void on_managed(void *removed, const struct reply *reply) {
    if (reply->state == SERVICE_PART)
        return;
    size_t len = reply->data.len - has_suffix(reply->data.data, "\n");
    if (len > 0)
        transcript_notice(reply->state == SERVICE_DONE ? NOTICE_INFO : NOTICE_ERROR, "%.*s",
            (int)len, reply->data.data);
    if (removed && reply->state == SERVICE_DONE)
        link_request(WORDS("job", "worktree-discard", "arg", removed), NO_BYTES, on_managed, NULL);
    free(removed);
    complete_forget_files();
}

void agents_manage_worktrees(const char *words) {
    AUTO_STRV struct strv given = { 0 }, request = { 0 };
    strv_split(&given, words, " \t\n");
    strv_add_all(&request, WORDS("job", "worktree", "as-text", "true"));
    STRV_EACH (word, &given)
        pairs_add(&request, "arg", word);
    bool removes = given.len == 2 && streq(given.item[0], "remove");
    link_request(
        strv_items(&request), NO_BYTES, on_managed, removes ? xstrdup(given.item[1]) : NULL);
}

bool agents_open_transcript(const struct entry *entry) {
    const char *text = buf_text(&entry->text);
    if (!has_prefix(text, MARK) || strspn(text + strlen(MARK), "0123456789abcdef-") != ID_LENGTH)
        return false;
    AUTO_FREE char *id = xstrndup(text + strlen(MARK), ID_LENGTH);
    link_command(WORDS("sessions", "export", id));
    return true;
}

bool agents_on_output(void *context, struct msg *msg) {
    struct bytes piece = msg_bytes(msg);
    buf_add(&exported, piece.data, piece.len);
    return true;
}

void agents_on_exported(void) {
    if (exported.len > 0)
        viewer_open_markdown("Subagent", exported.data);
    buf_free(&exported);
}
