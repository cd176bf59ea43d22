/*
 * The cell's listeners. The keeper holds them and reads nothing from them. They go to the proxy at
 * the first client of any, so a session that never connects starts no proxy.
 */
#pragma once

#include "lib/chan.h"

/* Names the channel to the supervisor. */
void door_start(struct event_base *base, struct chan *to);
/* Takes fd, which serves a port or a LISTEN_ value. */
void door_add(int port, int fd);
/* Serves SUP_PROXY_ENDED: the next client has them handed over again. */
void door_take_back(void);
