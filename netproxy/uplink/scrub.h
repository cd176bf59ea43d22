/* Removes credentials from what a server echoes, also where one straddles two pieces. */
#pragma once

#include "lib/buf.h"

#define SCRUB_MARK "[redacted]"

/* Zero is a stream that has not begun. */
struct scrubber {
    size_t shortest; /* shorter secrets are left alone */
    struct buf held;
};

/* Remembers a secret, with the spellings that JSON and URLs give it. */
void scrub_learn(const char *secret);
/* Learns the value of a header line, without a scheme such as Bearer. */
void scrub_learn_header(const char *line);
/* Appends data to out, but holds back an end that may be the start of a secret. */
void scrub_feed(struct scrubber *scrubber, struct bytes data, struct buf *out);
/* Appends what was held back. */
void scrub_finish(struct scrubber *scrubber, struct buf *out);
/* A scrubbed copy of a whole text. */
char *scrub_text(const char *text);
