/* A parsed TOML or JSON document, with the place of every value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define AUTO_NODE __attribute__((cleanup(node_cleanup)))
#define NODE_DEPTH_LIMIT 64

enum node_type { NODE_TABLE, NODE_ARRAY, NODE_STRING, NODE_NUMBER, NODE_FLAG, NODE_OTHER };

/* Both count from 1, and a column is a character. */
struct place {
    unsigned line, column;
};

/* Children are in the order of the file. JSON's null is left out. A NUL is kept as JSON_NUL. */
struct node {
    enum node_type type;
    char *key; /* "" for an element of an array */
    char *text;
    double number; /* 0 or 1 for a flag */
    struct place begin, end;
    struct node *first, *last, *next;
};

struct syntax_fault {
    unsigned line;
    char description[200];
};

/* Each returns the root, or NULL and the fault. The description quotes no value. */
struct node *node_from_toml(const char *data, size_t len, struct syntax_fault *fault);
struct node *node_from_json(const char *data, size_t len, struct syntax_fault *fault);

/* The first child of that name. Accepts NULL. */
const struct node *node_get(const struct node *table, const char *key);
void node_cleanup(struct node **node);

/* For the two readers. parent may be NULL. */
struct node *node_add(struct node *parent, enum node_type type, const char *key, size_t key_len);
void node_set_text(struct node *node, const char *text, size_t len);
/* free() for memory that may have held a credential. */
void node_wipe(void *memory);
