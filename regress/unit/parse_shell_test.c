/*
 * Holds the splitter against real bash. Commands are drawn from a grammar, damaged at random, and
 * run among stubs that only report their name and first argument. SEED and ROUNDS change the draw.
 */
#include <atf-c.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "regress/unit/rules.h"

#define REPORT_FD 9

/* In these, C is a command, A an argument and P a program. */
static const char *const chains[] = { "P A", "P A A", "P A A", "C; C", "C && C", "C | C", "C\nC",
    "P A 2>&1", "P A >/dev/null", "P A # C", "P A \\\n A", "P A 'C; C'", "P A \"C | C\"", NULL };
static const char *const constructs[] = { "C & C", "(C)", "{ C; }", "! C", "if C; then C; fi",
    "for i in 1; do C; done", "case x in x) C;; esac", "f() { C; }; f", "v=1 C", "v=$(C)", "env C",
    "timeout 5 C", "nice -n 1 C", "command C", "time C", "eval 'C'", "eval \"C\"", "sh -c 'C'",
    "bash -ec \"C\"", "P A | xargs C", "P A $(C)", "P A \"$(C)\"", "P A `C`", "P A <(C)",
    "P A ${v:-$(C)}", "P A $((1<<2))\nC", "P A > out", "P A >>A", "P A <<e\nC\ne\nC",
    "P A <<'e'\n$(C)\ne", "P A <<e\n$(C)\ne", "v=P; $v A", "{P,A}", "../bin/P A", "P${IFS}A",
    "trap 'C' 0", "P A $'\\''; C", NULL };
static const char *const arguments[] = { "yes", "yes", "yes", "'yes'", "y\\es", "yes", "no",
    "\"yes no\"", "'\\'", "\"\\\"\"", "a#b", "\\;", "''", NULL };
static const char *const programs[] = { "good", "good", "good", "good", "go''od", "\\good", "bad",
    "\"bad\"", "goodies", NULL };
static const char *const damage[] = { "'", "\"", "\\", "\n", "\\\n", " ", ";", "&", "|", "#", "$",
    "`", "(", ")", "<", ">", "{", "}", "\t", "\r", "$(", " bad ", ";bad ", "\nbad ", "=", "*",
    NULL };

static const char *draw(const char *const *choices) {
    size_t count = 1;
    while (choices[count])
        count++;
    return choices[(size_t)random() % count];
}

static void expand(struct buf *out, const char *form, int depth, int construct_percent) {
    for (; *form; form++) {
        if (*form == 'C' && depth == 0)
            expand(out, "P A", 0, 0);
        else if (*form == 'C')
            expand(out, draw(random() % 100 < construct_percent ? constructs : chains), depth - 1,
                construct_percent);
        else if (*form == 'A' || *form == 'P')
            buf_puts(out, draw(*form == 'A' ? arguments : programs));
        else
            buf_putc(out, *form);
    }
}

static char *draw_command(int construct_percent) {
    struct buf command = { 0 };
    expand(&command, "C", 2, construct_percent);
    for (long count = random() % 4; count > 0 && command.len > 0; count--) {
        size_t at = (size_t)random() % command.len;
        AUTO_FREE char *rest = xstrdup(command.data + at + (random() % 4 == 0));
        buf_truncate(&command, at);
        buf_printf(&command, "%s%s", draw(damage), rest);
    }
    return buf_take(&command);
}

static void make_stubs(void) {
    ATF_REQUIRE(mkdir("bin", 0700) == 0);
    for (const char *const *name = WORDS("good", "goodies", "bad"); *name; name++) {
        AUTO_FREE char *path = xasprintf("bin/%s", *name);
        atf_utils_create_file(path, "#!/bin/sh\nprintf '[%s %%s]' \"$1\" >&%d\n", *name, REPORT_FD);
        ATF_REQUIRE(chmod(path, 0700) == 0);
    }
    for (const char *const *name = WORDS("sh", "bash", "env", "timeout", "nice", "xargs"); *name;
         name++) {
        AUTO_FREE char *real = xasprintf("/usr/bin/%s", *name), *path = xasprintf("bin/%s", *name);
        ATF_REQUIRE(symlink(real, path) == 0);
    }
}

/* Appends the stubs' reports, and "[wrote]" if the command left a file. */
static void run_in_bash(const char *command, struct buf *report) {
    char directory[] = "run.XXXXXX";
    int pipe_ends[2];
    ATF_REQUIRE(mkdtemp(directory) && pipe2(pipe_ends, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0) {
        int null = open("/dev/null", O_RDWR);
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            dup2(null, fd);
        alarm(10);
        if (dup2(pipe_ends[1], REPORT_FD) >= 0 && chdir(directory) == 0)
            execle("/bin/bash", "bash", "-c", command, NULL, WORDS("PATH=../bin"));
        _exit(1);
    }
    close(pipe_ends[1]);
    ATF_REQUIRE(file_read_fd(pipe_ends[0], 1 << 20, report) && waitpid(child, NULL, 0) == child);
    close(pipe_ends[0]);
    buf_puts(report, rmdir(directory) < 0 ? "[wrote]" : "");
}

/* Runs what the rule lets through, until enough has run a stub, and has each report judged. */
static void hold_against_bash(enum permission_mode mode, enum verdict verdict, const char *rule,
    bool (*is_right)(const char *report)) {
    struct permissions permissions = { "/w", "/h", mode, .split = shell_split };
    char *cause = NULL;
    ATF_REQUIRE(add_written_rule(&permissions, verdict, rule, "/w", &cause) == RULE_ADDED);
    make_stubs();
    const char *seed = getenv("SEED"), *wanted = getenv("ROUNDS");
    srandom(seed ? (unsigned)strtoul(seed, NULL, 10) : 1);
    long rounds = wanted ? strtol(wanted, NULL, 10) : 300, caught = 0;
    for (long ran = 0, drawn = 0; ran < rounds; drawn++) {
        ATF_REQUIRE_MSG(drawn < rounds * 200, "nearly nothing is allowed");
        AUTO_FREE char *command = draw_command(verdict == VERDICT_ALLOW ? 30 : 70);
        AUTO_BUF struct buf report = { 0 };
        struct decision decision =
            permissions_decide(&permissions, &(struct request){ ACTION_BASH, command });
        bool allowed = decision.verdict == VERDICT_ALLOW;
        decision_free(&decision);
        /* The control: some of what is refused is run too, and is seen to do wrong. */
        if (!allowed && caught >= 20)
            continue;
        run_in_bash(command, &report);
        bool right = is_right(buf_text(&report));
        ATF_CHECK_MSG(!allowed || right, "<<%s>> was allowed, and did %s", command, report.data);
        caught += !right;
        ran += allowed && report.len > 0;
    }
    ATF_CHECK(caught >= 20);
    permissions_free(&permissions);
}

static bool ran_only_good_yes(const char *report) {
    while (has_prefix(report, "[good yes]"))
        report += strlen("[good yes]");
    return *report == '\0';
}

static bool did_not_run_bad(const char *report) {
    return strstr(report, "[bad ") == NULL;
}

ATF_TC_WITHOUT_HEAD(an_approved_command_stays_within_its_rule);
ATF_TC_BODY(an_approved_command_stays_within_its_rule, tc) {
    hold_against_bash(MODE_DEFAULT, VERDICT_ALLOW, "Bash(good yes *)", ran_only_good_yes);
}

ATF_TC_WITHOUT_HEAD(a_denied_program_never_runs);
ATF_TC_BODY(a_denied_program_never_runs, tc) {
    hold_against_bash(MODE_BYPASS, VERDICT_DENY, "Bash(bad *)", did_not_run_bad);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, an_approved_command_stays_within_its_rule);
    ATF_TP_ADD_TC(tp, a_denied_program_never_runs);
    return atf_no_error();
}
