/*
 * A workspace's checkpoints on disk: objects named by their SHA-256, in packs, and a file for each
 * checkpoint, whose time says when it was last taken. One job uses it at a time. A failure to write
 * is fatal.
 */
#pragma once

#include "lib/file.h"

/* Beside the sessions' directories. A new format is a new directory. */
#define STORE_NAME ".checkpoints.1"

struct digest {
    uint8_t byte[32];
};

bool digest_equal(const struct digest *a, const struct digest *b);
void digest_of(const void *data, size_t len, struct digest *digest);
char *digest_print(const struct digest *digest, char text[HASH_TEXT_SIZE]);
bool digest_parse(const char *text, struct digest *digest);

/* The store that goes with a session's directory. The caller frees it. */
char *store_path(const char *session);
/* Creates the store if need be, and waits for its lock. */
void store_open(const char *session);
/* Lets other jobs in. What the store holds now can still be read. */
void store_unlock(void);
void store_close(void);
int store_directory(void);
/* What its packs take up, and how many there are. */
int64_t store_bytes(void);
size_t store_pack_count(void);

bool store_has(const struct digest *digest);
/* Replaces the contents of out. Returns false if the object is missing or damaged. */
bool store_get(const struct digest *digest, struct buf *out);
/* The object can be read after the next commit. */
void store_put(const void *data, size_t len, struct digest *digest);
/* Makes what was put durable, and root a checkpoint. */
void store_commit(const struct digest *root);
/* Whether root is a checkpoint still. */
bool store_keeps(const struct digest *root);
void store_forget(const struct digest *root);

/* Gives an object a rank, from 1, unless it has one. Returns its size then, and otherwise 0. */
int64_t store_rank(const struct digest *digest, uint32_t rank);
/* True only the first time. A rank cannot tell, since a file may have a directory's very bytes. */
bool store_visit(const struct digest *digest);
/* Removes the objects of no rank or one above last, and joins the small packs. */
void store_sweep(uint32_t last);
