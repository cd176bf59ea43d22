/* The messages of the SSH agent protocol that a cell may send, and what they mean to a person. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

enum request_kind { REQUEST_REFUSED, REQUEST_LIST, REQUEST_SIGN };

/*
 * message is without its length. For a signature, appends what would be signed, and by which key.
 */
enum request_kind request_read(struct bytes message, struct buf *description);
/* Notes the comments in the agent's list of keys, so that descriptions can name them. */
void request_learn_keys(struct bytes reply);
