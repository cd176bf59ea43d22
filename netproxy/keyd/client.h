/* One connection, from the check of who made it to the end of its uplink. */
#pragma once

struct event_base;

/* Takes the socket. Nothing is ever read from it here. */
void client_admit(struct event_base *base, int socket);
