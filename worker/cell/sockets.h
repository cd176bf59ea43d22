/* The host's Unix sockets, where Landlock is too old to keep tools from connecting to them. */
#pragma once

/* To be called while the keeper is still in the host's network namespace. */
void sockets_start(void);
/* Masks those that are in sight. */
void sockets_mask(void);
