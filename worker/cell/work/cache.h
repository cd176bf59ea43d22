/* The project's package caches: where they are, what lies beneath them, and their size. */
#pragma once

/* Replaces the root in the plan's sandbox with this project's directory there, or NULL. */
void cache_locate(void);
/* Before any namespace is entered: marks the caches as in use, and starts trimming the others. */
void cache_claim(void);
/* Puts the person's own caches beneath the project's, in the view at root. */
void cache_underlay(int root);
/* Once no command is left. */
void cache_release(void);
