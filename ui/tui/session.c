#include "ui/tui/session.h"

#include <sys/param.h>

#include "lib/json.h"
#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/question.h"

#define TITLE_LIMIT 200

static struct session *sessions;
static size_t count, capacity;
static char *title, *wanted;
static bool title_is_unsaved, ran_command, switching, in_worktree;

static char *first_line(const char *text) {
    text += strspn(text, " \t\n");
    size_t len = MIN(strcspn(text, "\n"), TITLE_LIMIT);
    while (len > 0 && (text[len] & 0xc0) == 0x80)
        len--;
    return xstrndup(text, len);
}

static void on_chosen(const char *id) {
    if (id)
        session_resume(id);
}

static void fill_picker(struct picker *picker) {
    picker->empty = "There is no other session in this directory";
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *age = session_age(&sessions[i]);
        menu_add(&picker->menu, sessions[i].title, age, sessions[i].id, NULL);
    }
}

/* A row with no id ends the list. */
static void on_listed(const struct strv *row) {
    static bool complete;
    for (; complete && count > 0; count--) {
        free(sessions[count - 1].id);
        free(sessions[count - 1].title);
    }
    complete = pairs_get(row, "id") == NULL;
    if (complete) {
        transcript.entry[0]->state = STATE_DONE;
        entry_touch(transcript.entry[0]);
        if (picker_find(on_chosen) && picker_find(on_chosen)->menu.len == 0)
            fill_picker(picker_find(on_chosen));
        return;
    }
    if (streq(pairs_get(row, "id"), pairs_get(&app.status, "session")))
        return;
    if (count == capacity)
        sessions = xreallocarray(sessions, capacity = MAX(16, capacity * 2), sizeof(*sessions));
    const char *name = pairs_text(row, "title");
    sessions[count++] = (struct session){ xstrdup(pairs_text(row, "id")),
        xstrdup(*name ? name : "(untitled)"), pairs_num(row, "time", 0) };
}

static void on_title(void *context, const struct reply *reply) {
    AUTO_JSON cJSON *saved = json_parse(reply->data.data, reply->data.len, NULL);
    if (json_int(saved, "version", 0) == 1 && json_string(saved, "title"))
        xreplace(&title, json_string(saved, "title"));
}

void session_load(void) {
    link_request(WORDS("file", "read", "title"), NO_BYTES, on_title, NULL);
}

static bool listing;

static void on_looked_up(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED && reply->data.len > 0)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
}

static void on_list_ended(void *context, const struct reply *reply) {
    listing = false;
    on_looked_up(context, reply);
}

/* The rows of two lists would be mixed. */
void session_list(void) {
    if (listing)
        return;
    listing = !streq(pairs_get(&app.status, "saved"), "false");
    if (!listing)
        on_listed(&(struct strv){ 0 });
    else
        link_request(WORDS("job", "sessions", "arg", "resumable"), NO_BYTES, on_list_ended, NULL);
}

const char *session_title(void) {
    return title ? title : "";
}

static void on_title_saved(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED && streq(pairs_get(&app.status, "saved"), "true"))
        transcript_notice(NOTICE_WARNING, "cannot save the session's title: %s", reply->data.data);
}

/* Not while the session is empty: it is then removed at exit, and should leave nothing. */
static void save_title(void) {
    AUTO_BUF struct buf text = { 0 };
    if (!title_is_unsaved || (transcript.prompts == 0 && !ran_command))
        return;
    title_is_unsaved = false;
    buf_puts(&text, "{\"version\":1,\"title\":");
    json_quote(&text, title, strlen(title));
    buf_puts(&text, "}\n");
    link_request(WORDS("file", "write", "title"), bytes_in(&text), on_title_saved, NULL);
}

void session_note_prompt(const char *text) {
    /* A command names a session only until it has a prompt. */
    if (title == NULL || (*title == '!' && transcript.prompts == 1 && app.status.len > 0)) {
        free(title);
        title = first_line(text);
        title_is_unsaved = app.status.len > 0;
    }
    save_title();
}

void session_note_command(const char *command) {
    AUTO_FREE char *typed = xasprintf("!%s", command);
    ran_command = true;
    if (transcript.prompts == 0)
        session_note_prompt(typed);
}

void session_rename(const char *name) {
    free(title);
    title = first_line(name);
    title_is_unsaved = true;
    save_title();
    app_toast("This session is now \"%s\"", title);
}

const struct session *session_recent(size_t index) {
    return index < count ? &sessions[index] : NULL;
}

char *session_age(const struct session *session) {
    long long minutes = (time(NULL) - session->time) / 60;
    if (minutes < 60)
        return minutes < 1 ? xstrdup("just now") : xasprintf("%lldm ago", minutes);
    return minutes < 1440 ? xasprintf("%lldh ago", minutes / 60)
                          : xasprintf("%lldd ago", minutes / 1440);
}

bool session_is_switching(void) {
    return switching;
}

void session_restart(const char *how, const char *subject, const char *prompt) {
    link_request(WORDS("restart", how, app.minimal ? "minimal" : "fullscreen", subject,
                     in_worktree ? "worktree" : NULL),
        bytes_of(prompt), NULL, NULL);
    switching = true;
}

/* Returns what follows --worktree or --no-worktree. */
static const char *take_worktree_flag(const char *words) {
    AUTO_FREE char *first = xstrndup(words, strcspn(words, " \t\n"));
    in_worktree = streq(first, "--worktree");
    words += in_worktree || streq(first, "--no-worktree") ? strlen(first) : 0;
    return words + strspn(words, " \t\n");
}

static void leave(void) {
    session_restart(
        wanted ? "resume" : "new", wanted ? wanted : pairs_text(&app.status, "model"), "");
}

static void leave_for(const char *id) {
    xreplace(&wanted, id);
    in_worktree &= id == NULL;
    if (turn_is_running() && !pairs_get(&app.flags, "leader"))
        question_confirm("Leave this session?",
            "The turn that is running will be cancelled. You can resume the session later.",
            "Leave", leave);
    else
        leave();
}

void session_new(const char *flag) {
    if (*take_worktree_flag(flag ? flag : ""))
        app_toast("Use it as: /new [--worktree]");
    else
        leave_for(NULL);
}

static void on_found_chosen(const char *id) {
    if (id)
        leave_for(id);
}

void session_resume(const char *id) {
    const struct session *found = NULL;
    size_t matches = 0;
    if (*id == '\0') {
        picker_open("Resume a session", on_chosen)->empty = "Looking…";
        session_list();
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (has_prefix(sessions[i].id, id) || strcasecmp(sessions[i].title, id) == 0)
            found = matches++ ? found : &sessions[i];
    if (matches == 1) {
        leave_for(found->id);
    } else if (matches > 1) {
        transcript_notice(
            NOTICE_ERROR, "more than one session here is called \"%s\"; /resume lists them", id);
    } else {
        AUTO_FREE char *heading = xasprintf("Sessions with \"%s\"", id);
        picker_open(heading, on_found_chosen)->empty = "No other session here has these words";
        link_request(
            WORDS("job", "sessions", "arg", "search", "arg", id), NO_BYTES, on_looked_up, NULL);
    }
}

void session_on_found(const struct strv *row) {
    struct picker *picker = picker_find(on_found_chosen);
    const char *id = pairs_get(row, "id");
    if (pairs_get(row, "time"))
        on_listed(row);
    else if (picker && id && !streq(id, pairs_get(&app.status, "session")))
        menu_add(&picker->menu, pairs_text(row, "title"), pairs_text(row, "match"), id, NULL);
}

void session_fork(const char *directive) {
    if (turn_is_running())
        app_toast("/fork must wait until the turn is over");
    else if (transcript.prompts == 0 || !streq(pairs_get(&app.status, "saved"), "true"))
        app_toast("There is no saved conversation to fork");
    else
        session_restart("fork", pairs_text(&app.status, "session"), take_worktree_flag(directive));
}

void session_quit(const char *unused) {
    chan_send(supervisor, UI_QUIT, NUM(0));
}
