/* The project's package caches: where they are, what lies beneath them, and their size. */
#pragma once

/* Replaces the root in the plan's sandbox with this project's directory there, or NULL. */
void cache_locate(void);
/* Before any namespace is entered: marks the caches as in use, and starts trimming the others. */
void cache_claim(void);
/* Looks for the person's own caches, while the host's files are still in sight. */
void cache_find_underlays(void);
/* Puts them beneath the project's, unless that is done. Too slow to be part of the start. */
void cache_underlay(void);
/* Once no command is left. */
void cache_release(void);
