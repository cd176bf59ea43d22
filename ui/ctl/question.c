/* A question from the supervisor: shown on standard error, answered on standard input. */
#include "ui/ctl/question.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"

#define ANSWER_LIMIT 256

static bool is_yes_or_no(const struct strv *choices) {
    return choices->len == 4;
}

void question_open(struct question *question, struct msg *ask) {
    question_close(question);
    question->open = true;
    question->id = msg_num(ask);
    msg_text(ask);
    const char *title = msg_text(ask);
    struct bytes request = msg_bytes(ask);
    strv_add_all(&question->choices, strv_items(msg_list(ask)));

    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s\n\n", title);
    /* The margin sets the request apart from what kigi itself says. */
    for (size_t at = 0; at < request.len; at++) {
        if (at == 0 || request.data[at - 1] == '\n')
            buf_puts(&text, "  | ");
        buf_putc(&text, request.data[at]);
    }
    if (request.len > 0)
        buf_puts(&text, request.data[request.len - 1] == '\n' ? "\n" : "\n\n");
    if (is_yes_or_no(&question->choices)) {
        buf_printf(&text, "%s? [y/N] ", question->choices.item[1]);
    } else {
        int number = 0;
        PAIRS_EACH (id, label, &question->choices)
            buf_printf(&text, "  %d. %s\n", ++number, label);
        buf_printf(&text, "Which? [%d] ", number);
    }
    AUTO_BUF struct buf visible = { 0 };
    text_add_visible(&visible, text.data, text.len);
    file_write_fd(STDERR_FILENO, visible.data, visible.len);
}

/* A choice goes by its id or number, and "yes" is the narrowest. */
static const char *choice_for(const struct strv *choices, const char *typed) {
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, typed, " \t\r");
    if (words.len != 1)
        return "no";
    const char *word = words.item[0];
    if (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0)
        word = "1";
    int position = 0;
    PAIRS_EACH (id, label, choices) {
        AUTO_FREE char *number = xasprintf("%d", ++position);
        if (streq(word, number) || strcasecmp(word, id) == 0)
            return id;
    }
    return "no";
}

void question_read(struct question *question, struct chan *supervisor) {
    /* A byte at a time, because the next line may be for the next question. */
    char byte = '\0';
    ssize_t got = read(STDIN_FILENO, &byte, 1);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    bool sensible = got == 1 && byte != '\0' && question->typed.len < ANSWER_LIMIT;
    if (sensible && byte != '\n') {
        buf_putc(&question->typed, byte);
        return;
    }
    const char *choice =
        sensible || got == 0 ? choice_for(&question->choices, buf_text(&question->typed)) : "no";
    if (got != 1 || !isatty(STDIN_FILENO))
        file_write_fd(STDERR_FILENO, "\n", 1);
    chan_send(supervisor, UI_ANSWER, NUM(question->id), TEXT(choice), TEXT(""));
    question_close(question);
}

void question_close(struct question *question) {
    question->open = false;
    strv_free(&question->choices);
    buf_free(&question->typed);
}
