#include "ui/tui/view/outline.h"

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/roster.h"

#define PIN_PREFIX "top:"

/* In the order in which they are listed. */
static const struct outline_state states[] = {
    { "needs-input", "blocked waiting", "●", "Needs an answer", INK_YELLOW },
    { "working", "busy running", "◐", "Working", INK_ACCENT },
    { "starting", "", "◌", "Starting", INK_MUTED },
    { "idle", "done completed", "○", "Idle", INK_MUTED },
    { "failed", "", "●", "Failed", INK_RED },
};

static struct strv pins, folded_sections;
static bool by_directory;

void outline_configure(const struct strv *settings) {
    by_directory = streq(pairs_get(settings, "dashboard.grouping"), "directory");
    PAIRS_EACH (name, value, settings)
        if (streq(name, "dashboard.pinned"))
            strv_add_once(&pins, value);
}

const struct outline_state *outline_state(const struct strv *session) {
    const struct outline_state *state = states;
    while (state < states + NITEMS(states) - 1 && !streq(state->name, pairs_get(session, "state")))
        state++;
    return state;
}

bool outline_is_waiting(const struct strv *session) {
    return session && outline_state(session) == states;
}

static char *pin_of(const struct strv *session) {
    return xasprintf(PIN_PREFIX "%s", pairs_text(session, "session"));
}

/* Its place among the pins, or one past the last. */
static int pin_rank(const struct strv *session) {
    AUTO_FREE char *pin = pin_of(session);
    int rank = word_index(strv_items(&pins), pin);
    return rank < 0 ? (int)pins.len : rank;
}

char *outline_section(const struct strv *session) {
    if (pin_rank(session) < (int)pins.len)
        return xstrdup(SECTION_MARK "Pinned");
    return xasprintf(SECTION_MARK "%s",
        by_directory ? pairs_text(session, "cwd") : outline_state(session)->label);
}

static int compare(const void *one, const void *other) {
    int64_t time = pairs_num(one, "time", 0), other_time = pairs_num(other, "time", 0);
    int order = pin_rank(one) - pin_rank(other);
    if (order == 0 && by_directory)
        order = strcmp(pairs_text(one, "cwd"), pairs_text(other, "cwd"));
    order = order ? order : (int)(outline_state(one) - outline_state(other));
    return order ? order : (time < other_time) - (time > other_time);
}

static bool matches(const struct strv *session, const char *query) {
    const struct outline_state *state = outline_state(session);
    AUTO_STRV struct strv synonyms = { 0 };
    strv_split(&synonyms, state->synonyms, " ");
    if (has_prefix(query, "s:"))
        return has_prefix(state->name, query + 2) || strv_has(&synonyms, query + 2);
    if (has_prefix(query, "a:"))
        return strcasestr(pairs_text(session, "title"), query + 2);
    return strcasestr(pairs_text(session, "title"), query) ||
        strcasestr(pairs_text(session, "cwd"), query);
}

void outline_list(const char *query, struct strv *keys) {
    if (roster.len > 0)
        qsort(roster.row, roster.len, sizeof(*roster.row), compare);
    for (size_t i = 0; i < roster.len; i++) {
        AUTO_FREE char *section = outline_section(&roster.row[i]);
        if (!matches(&roster.row[i], query))
            continue;
        strv_add_once(keys, section);
        /* A search shows every match. */
        if (*query || !outline_is_folded(section))
            strv_add(keys, pairs_text(&roster.row[i], "key"));
    }
}

static void set_member(struct strv *set, const char *word, bool member) {
    AUTO_STRV struct strv old = *set;
    *set = (struct strv){ 0 };
    STRV_EACH (other, &old)
        if (!streq(other, word))
            strv_add(set, other);
    if (member)
        strv_add(set, word);
}

bool outline_is_folded(const char *section) {
    return strv_has(&folded_sections, section);
}

void outline_fold(const char *section, bool folded) {
    set_member(&folded_sections, section, folded);
}

static void on_saved(void *context, const struct reply *reply) {
    if (reply->state == SERVICE_FAILED)
        app_toast("That could not be saved: %s", reply->data.data);
}

void outline_toggle_pin(const struct strv *session) {
    AUTO_FREE char *pin = pin_of(session);
    bool pinned = !strv_has(&pins, pin);
    if (!pairs_get(session, "session"))
        return;
    set_member(&pins, pin, pinned);
    link_request(WORDS("setting", pinned ? "+.dashboard.pinned" : "-.dashboard.pinned"),
        bytes_of(pin), on_saved, NULL);
}

void outline_toggle_grouping(void) {
    by_directory = !by_directory;
    link_request(WORDS("setting", "dashboard.grouping"),
        bytes_of(by_directory ? "directory" : "state"), on_saved, NULL);
}
