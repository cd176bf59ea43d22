/* How messages travel: as lines on standard input and output, or through kigi-ws. */
#pragma once

#include "lib/buf.h"

/* link is the socket to kigi-ws, or -1. */
void transport_start(int link);
/* message is one line without its end. It is dropped if that client has gone. */
void transport_send(int64_t client, struct buf *message);
/* Whether no more messages will come. */
bool transport_has_ended(void);
