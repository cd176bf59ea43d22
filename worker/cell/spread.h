/* Putting another process on another processor than the caller, so that they work side by side. */
#pragma once

#include <sys/types.h>

#include "lib/chan.h"

/* As fork(). The child stays off its parent's processor until it ends or calls spread_end(). */
pid_t spread_fork(void);
/*
 * For the child and its own children, and only after a message from the parent, which may not have
 * moved the child before then. A second call does nothing.
 */
void spread_end(void);
/* As chan_send(), to a parent that awaits the message. It can carry no descriptor. */
void spread_send(struct chan *parent, enum msg_type type, const struct field *fields);
