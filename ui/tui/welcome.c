#include "ui/tui/welcome.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/session.h"
#include "ui/tui/text/markdown.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/picker.h"

#define RECENT 5
#define WIDEST 76

static const char setup_text[] = "kigi needs a model: a provider's API key, your organisation's "
                                 "sign-in, or a server of your own.\n\n"
                                 "**A chat subscription cannot be used.** ChatGPT Plus, Claude "
                                 "Pro, SuperGrok and the like work only in "
                                 "their vendors' own programs. An API key is billed separately.";

static const char first_steps[] =
    "Describe a task, or ask about the code.\n"
    "`/auto` stops the questions about whatever the sandbox confines.\n"
    "`/docs` opens the manual.";

/* Asked in order, and saved only when all have been answered. */
struct step {
    const char *setting, *title, *explanation, *initial;
};

static const struct step local_steps[] = {
    { "platforms.local.base_url", "The address of your server",
        "Ollama listens on port 11434, llama.cpp on 8080, LM Studio on 1234 and vLLM on 8000.",
        "http://127.0.0.1:11434/v1" },
    { 0 },
};
static const struct step organisation_steps[] = {
    { "endpoints.models_base_url", "Your organisation's model gateway",
        "Your administrator has this address and the next two answers.", "https://" },
    { "kigi_com_config.oidc.issuer", "Its identity provider", "The OpenID Connect issuer.",
        "https://" },
    { "kigi_com_config.oidc.client_id", "The client id", "As kigi is registered there.", "" },
    { 0 },
};

static const struct step *steps;
static struct strv answers;
static size_t saved;

static void draw_recent(struct sheet *sheet, int width) {
    const struct session *session = NULL;
    sheet_add(sheet);
    struct row *heading = sheet_add(sheet);
    row_puts(heading, STYLE(INK_TEXT, BOLD), "Recent sessions");
    row_puts(heading, MUTED, " · Ctrl+S resumes one");
    for (size_t i = 0; i < RECENT && (session = session_recent(i)); i++) {
        AUTO_FREE char *age = session_age(session);
        struct row *row = sheet_add(sheet);
        row_printf(row, MUTED, "%-10s", age);
        row_puts(row, PLAIN, session->title);
        row_clip(row, width);
        row->target = TARGET_SESSION;
        row->index = (int)i;
    }
}

void welcome_draw(struct sheet *sheet, int width) {
    AUTO_FREE char *directory = app_short_path(pairs_text(&app.status, "cwd"));
    const char *name = "kigi " KIGI_VERSION;
    const char *const *logo = WORDS("█   ▀     ▀", "█▄▀ █ █▀█ █", "█ █ █ ▀▀█ █", "      ▀▀▀  ");
    const char *const *beside =
        WORDS("", name, app.setting_up ? "A coding agent that works in a sandbox" : directory, "");
    for (int i = 0; logo[i]; i++) {
        struct row *row = sheet_add(sheet);
        row_printf(row, STYLE(INK_ACCENT), "%s   ", logo[i]);
        row_puts(row, i == 1 ? STYLE(INK_TEXT, BOLD) : MUTED, beside[i]);
        row_clip(row, width);
    }
    if (app.setting_up) {
        sheet_add(sheet);
        markdown_render(sheet, bytes_of(setup_text), MIN(width, WIDEST), PLAIN);
    } else if (transcript.prompts == 0 && session_recent(0)) {
        draw_recent(sheet, MIN(width, WIDEST));
    } else if (transcript.prompts == 0 && transcript.entry[0]->state == STATE_DONE) {
        sheet_add(sheet);
        markdown_render(sheet, bytes_of(first_steps), width, MUTED);
    }
}

static void start_session(const char *first_prompt) {
    session_restart("new", "", first_prompt ? first_prompt : "");
}

static void save_next(void *context, const struct reply *reply) {
    if (reply && reply->state == SERVICE_FAILED) {
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
        welcome_begin_setup();
    } else if (steps[saved].setting == NULL) {
        start_session(steps == organisation_steps ? "/login" : pairs_get(&app.flags, "operand"));
    } else {
        link_request(
            WORDS("setting", steps[saved].setting), bytes_of(answers.item[saved]), save_next, NULL);
        saved++;
    }
}

static void ask_next(const char *answer);

static void ask(const char *initial) {
    view_ask_line(
        steps[answers.len].title, steps[answers.len].explanation, initial, false, ask_next);
}

static void ask_next(const char *answer) {
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, answer ? answer : "", " \t\n");
    bool is_address = *steps[answers.len].initial;
    const char *word = words.len == 1 ? words.item[0] : "";
    if (answer == NULL) {
        welcome_begin_setup();
    } else if (*word == '\0' ||
        (is_address &&
            (!has_prefix(word, "http") || !strstr(word, "://") || has_suffix(word, "://")))) {
        app_toast(is_address ? "That is not an address that begins with http:// or https://"
                             : "That is not one word");
        ask(answer);
    } else {
        strv_add(&answers, word);
        if (steps[answers.len].setting)
            ask(steps[answers.len].initial);
        else
            save_next(NULL, NULL);
    }
}

static void on_way_chosen(const char *way) {
    if (way == NULL || streq(way, "quit")) {
        session_quit(NULL);
    } else if (streq(way, "demo")) {
        session_restart("demo", "", "");
    } else if (streq(way, "key")) {
        link_request(WORDS("login", "--api-key"), NO_BYTES, NULL, NULL);
    } else {
        steps = streq(way, "local") ? local_steps : organisation_steps;
        strv_free(&answers);
        saved = 0;
        ask(steps->initial);
    }
}

void welcome_begin_setup(void) {
    struct picker *picker = picker_open("Choose a model", on_way_chosen);
    picker->view.hints = "↑↓\tmove\tEnter\tchoose\tEsc\tquit";
    menu_add(&picker->menu, "Paste an API key", "Anthropic, OpenAI, xAI, Google and others", "key",
        NULL);
    menu_add(&picker->menu, "Sign in", "Your organisation's gateway, in the browser",
        "organisation", NULL);
    menu_add(
        &picker->menu, "Use a local server", "Ollama, llama.cpp, LM Studio, vLLM", "local", NULL);
    if (!is_empty(getenv("KIGI_DEMO")))
        menu_add(&picker->menu, "Try the demonstration", "A scripted model; real tools and sandbox",
            "demo", NULL);
    menu_add(&picker->menu, "Quit", NULL, "quit", NULL);
}

void welcome_on_signed_in(bool succeeded) {
    if (succeeded)
        start_session(pairs_get(&app.flags, "operand"));
    else
        welcome_begin_setup();
}
