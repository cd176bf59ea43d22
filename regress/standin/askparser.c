/*
 * Stands in for the supervisor towards kigi-parse, and prints its answers.
 * usage: askparser FORMAT FILE | askparser edit FILE KEY [VALUE...], with / between KEY's names
 * With HOLD set, stays until standard input ends, so that the parser's memory can be searched.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/file.h"
#include "lib/role.h"

static int status = -1;

static bool on_entry(void *context, struct msg *msg) {
    AUTO_FREE char *key = strv_join(msg_list(msg), "/");
    const char *value = msg_text(msg);
    const struct strv *detail = msg_list(msg);
    int line = (int)msg_num(msg);
    if (getenv("LINES_TOO"))
        printf("%d: ", line);
    printf("%s=%s", key, value);
    PAIRS_EACH (name, text, detail)
        printf(" [%s %s]", name, text);
    putchar('\n');
    return true;
}

static bool on_warning(void *context, struct msg *msg) {
    fprintf(stderr, "warning: %s\n", msg_text(msg));
    return true;
}

static bool on_edited(void *context, struct msg *msg) {
    struct bytes contents = msg_bytes(msg);
    return file_write_fd(STDOUT_FILENO, contents.data, contents.len);
}

static bool on_done(void *context, struct msg *msg) {
    const char *error = msg_text(msg);
    status = *error != '\0';
    if (*error)
        fprintf(stderr, "error: %s\n", error);
    return true;
}

static int start_parser(void) {
    AUTO_FREE char *program = xasprintf("%s/libexec/kigi/kigi-parse", getenv("KIGI_BUILD"));
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        err(2, "socketpair");
    if (fork() == 0) {
        dup2(pair[1], ROLE_FD);
        closefrom(ROLE_FD + 1);
        execl(program, "kigi-parse", NULL);
        err(2, "%s", program);
    }
    close(pair[1]);
    return pair[0];
}

int main(int argc, char **argv) {
    static const struct route routes[] = {
        { PARSE_ENTRY, ANY_STATE, on_entry },
        { PARSE_WARNING, ANY_STATE, on_warning },
        { PARSE_EDITED, ANY_STATE, on_edited },
        { PARSE_DONE, ANY_STATE, on_done },
        { 0 },
    };
    static const struct peer peer = { "the parser", routes };
    AUTO_BUF struct buf contents = { 0 };
    AUTO_STRV struct strv key = { 0 };
    if (argc < 3 || !file_read(AT_FDCWD, argv[2], FRAME_MAX / 2, &contents))
        err(2, "no file");
    struct chan *parser = chan_new(start_parser(), &peer, NULL, NULL);
    if (argc > 3) {
        strv_split(&key, argv[3], "/");
        chan_send(parser, SUP_EDIT_SETTING, TEXT(argv[2]), BUF(&contents), LIST(&key),
            LIST_OF((const char *const *)argv + 4));
    } else {
        chan_send(parser, SUP_PARSE, TEXT(argv[1]), TEXT(argv[2]), BUF(&contents));
    }
    while (status < 0)
        if (!chan_wait(parser, -1))
            errx(3, "the parser died");
    fflush(stdout);
    while (getenv("HOLD") && getchar() != EOF)
        continue;
    chan_free(parser);
    return status;
}
