/* A question from the supervisor: shown on standard error, answered on standard input. */
#pragma once

#include "lib/chan.h"

/* Zero is none. */
struct question {
    bool open;
    int64_t id;
    struct strv choices;
    struct buf typed;
};

/* Shows a SUP_ASK. */
void question_open(struct question *question, struct msg *ask);
/* Call when standard input is readable. At the end of a line or of the input, it answers. */
void question_read(struct question *question, struct chan *supervisor);
void question_close(struct question *question);
