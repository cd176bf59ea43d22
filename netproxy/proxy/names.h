/*
 * The cell's name server. It gives every name a loopback address of its own and asks nobody, so a
 * lookup tells the outside nothing. The policy applies when a program connects to that address.
 */
#pragma once

#include "lib/buf.h"
#include "policy/host.h"

/* Appends the reply to a DNS query, or nothing if it deserves none. */
void names_answer(struct bytes query, struct buf *reply);
/* Answers what waits on a datagram socket. */
void names_serve(int fd);
/* Whether a name could have this IPv4 address, in host order. */
bool names_cover(uint32_t address);
/* The name that was given the address, or NULL. */
const char *names_find(uint32_t address);
