/* kigi-ctl: the front end of the subcommands. It shows what the supervisor reports, and asks. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "ui/ctl/completion.h"
#include "ui/ctl/events.h"
#include "ui/ctl/help.h"
#include "ui/ctl/inspect.h"
#include "ui/ctl/login.h"
#include "ui/ctl/print.h"
#include "ui/ctl/question.h"
#include "ui/ctl/report.h"

struct ctl {
    struct chan *supervisor;
    bool json;
    bool reports; /* whether success calls for a JSON document, even an empty one */
    bool of_leader;
    char *shell; /* if the report is the help, to be printed as its completions */
    struct report report;
    struct question question;
};

static void print_report(struct ctl *ctl) {
    AUTO_BUF struct buf out = { 0 };
    if (ctl->shell) {
        completion_write(&ctl->report, ctl->shell, &out);
        print_raw(out.data, out.len);
    } else if (ctl->json) {
        report_as_json(&ctl->report, &out);
        print_raw(out.data, out.len);
    } else {
        report_as_text(&ctl->report, print_columns(), &out);
        print_flush(&out);
    }
    report_free(&ctl->report);
}

static bool on_setup(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    const struct strv *flags = msg_list(msg);
    /* `kigi mcp` has flags of its own, so there it comes as an operand. */
    ctl->json = pairs_get(flags, "json") || strv_has(flags, "--json");
    ctl->reports = !streq(pairs_get(flags, "command"), "sandbox log");
    if (streq(pairs_get(flags, "command"), "completions"))
        ctl->shell = xstrdup(pairs_text(flags, "operand"));
    if (ctl->shell || streq(pairs_get(flags, "command"), "help"))
        help_add_usage(&ctl->report);
    if (streq(pairs_get(flags, "command"), "version"))
        report_add(&ctl->report, "", &(struct strv){ (char *[]){ "kigi", KIGI_VERSION, NULL }, 2 });
    ctl->of_leader = streq(pairs_get(flags, "command"), "leader");
    int log = ctl->reports ? -1 : msg_fd(msg);
    if (log >= 0)
        events_print(log, ctl->json);
    return true;
}

/* The leader's facts, or the summary of a session, of which one that is ending has no state. */
static void add_leader_row(struct report *report, const char *section, const struct strv *row) {
    AUTO_STRV struct strv brief = { 0 };
    if (*section == '\0')
        report_add(report, "", row);
    for (const char *const *name = WORDS("session", "state", "clients", "cwd", "title");
         *name && pairs_get(row, "state"); name++)
        pairs_add(&brief, *name, pairs_text(row, *name));
    report_add(report, "sessions", &brief);
}

static bool on_row(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    const char *section = msg_text(msg);
    if (ctl->of_leader)
        add_leader_row(&ctl->report, section, msg_list(msg));
    else if (streq(section, "setting"))
        inspect_add(&ctl->report, msg_list(msg));
    else if (streq(section, "subcommand"))
        help_add_subcommand(&ctl->report, msg_list(msg));
    else if (streq(section, "flags"))
        help_add_flags(&ctl->report, msg_list(msg));
    else
        report_add(&ctl->report, section, msg_list(msg));
    return true;
}

static bool on_output(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    struct bytes text = msg_bytes(msg);
    ctl->reports = false;
    print_raw(text.data, text.len);
    return true;
}

/* Text keeps its place among the other messages; JSON is one document, at the end. */
static void catch_up(struct ctl *ctl) {
    if (!ctl->json)
        print_report(ctl);
}

static bool on_notice(void *context, struct msg *msg) {
    const char *prefix = msg_num(msg) == NOTICE_WARNING ? "warning: " : "";
    AUTO_FREE char *notice = xasprintf("%s%s", prefix, msg_text(msg));
    log_to_stderr(notice);
    return true;
}

static bool on_ask(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    catch_up(ctl);
    question_open(&ctl->question, msg);
    return true;
}

static bool on_ask_secret(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    login_ask_secret(ctl->supervisor, msg_text(msg));
    return true;
}

static bool on_ask_withdrawn(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    if (msg_num(msg) == ctl->question.id)
        question_close(&ctl->question);
    return true;
}

static bool on_exit_order(void *context, struct msg *msg) {
    struct ctl *ctl = context;
    int status = (int)msg_num(msg);
    const char *error = msg_text(msg);
    if (ctl->report.section_count > 0 || (ctl->reports && status == 0))
        print_report(ctl);
    if (*error)
        log_to_stderr(error);
    exit(status);
}

static bool ignore(void *context, struct msg *msg) {
    return true;
}

static void on_ended(void *context, const char *cause) {
    log_to_stderr(cause ? cause : "the supervisor ended without a word");
    exit(1);
}

static const struct route routes[] = {
    { SUP_UI_SETUP, ANY_STATE, on_setup },
    { SUP_ROW, ANY_STATE, on_row },
    { SUP_OUTPUT, ANY_STATE, on_output },
    { SUP_NOTICE, ANY_STATE, on_notice },
    { SUP_ASK, ANY_STATE, on_ask },
    { SUP_ASK_WITHDRAWN, ANY_STATE, on_ask_withdrawn },
    { SUP_ASK_SECRET, ANY_STATE, on_ask_secret },
    { SUP_STATUS, ANY_STATE, ignore },
    { SUP_EXIT, ANY_STATE, on_exit_order },
    { 0 },
};

int main(void) {
    static const struct peer supervisor = { "the supervisor", routes, on_ended };
    static struct ctl ctl;

    role_start("kigi-ctl", SIGKILL);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    print_start();
    confine(&(struct confinement){ .terminal = true });

    ctl.supervisor = chan_new(ROLE_FD, &supervisor, &ctl, NULL);
    for (;;) {
        struct pollfd ready[] = { { ROLE_FD, POLLIN, 0 },
            { ctl.question.open ? STDIN_FILENO : -1, POLLIN, 0 } };
        if (poll(ready, NITEMS(ready), -1) < 0 && errno != EINTR)
            fatal("poll: %m");
        if (ready[0].revents)
            chan_wait(ctl.supervisor, 0);
        else if (ready[1].revents)
            question_read(&ctl.question, ctl.supervisor);
    }
}
