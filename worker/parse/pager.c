#include "worker/parse/pager.h"

static void read_node(struct reading *reading, const struct node *node, const char *name) {
    AUTO_FREE char *number = xasprintf("%g", node->number);
    const char *flag = node->number != 0 ? "true" : "false";
    if (node->type == NODE_STRING || node->type == NODE_NUMBER || node->type == NODE_FLAG)
        reading_emit(reading, node, WORDS("pager", name),
            node->type == NODE_STRING     ? node->text
                : node->type == NODE_FLAG ? flag
                                          : number,
            NULL);
    for (const struct node *child = node->first; child; child = child->next) {
        AUTO_FREE char *below =
            xasprintf("%s%s%s", name, *name && *child->key ? "." : "", child->key);
        read_node(reading, child, below);
    }
}

void pager_read(struct reading *reading, const struct node *root) {
    read_node(reading, root, "");
}
