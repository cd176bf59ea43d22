#include "worker/parse/plugin.h"

#include "worker/parse/hooks.h"
#include "worker/parse/lsp.h"
#include "worker/parse/mcp.h"

static const struct node *first_of(const struct node *root, const char *key) {
    const struct node *table = node_get(root, key);
    return table && table->type == NODE_TABLE ? table->first : NULL;
}

static void emit_value(struct reading *reading, const struct node *node, const char *const *key) {
    AUTO_FREE char *number = xasprintf("%.15g", node->number);
    if (node->type == NODE_STRING || node->type == NODE_NUMBER)
        reading_emit(reading, node, key, node->text ? node->text : number, NULL);
    else if (node->type == NODE_FLAG)
        reading_emit(reading, node, key, node->number != 0 ? "true" : "false", NULL);
}

bool plugin_is_file(const char *file) {
    return strchr(file, '/') && has_prefix(strrchr(file, '/'), "/plugin:");
}

void plugin_read(struct reading *reading, const struct node *root) {
    const struct node *digest = node_get(root, "digest");
    /* Plugins are written for Claude Code: for its default timeout, and with its further events. */
    reading->format = FORMAT_CLAUDE;
    hooks_read(reading, root);
    mcp_read_plugin(reading, node_get(root, "mcpServers"));
    lsp_read(reading, root, true);
    if (digest)
        emit_value(reading, digest, WORDS("plugin", "files"));
}

void plugin_read_enabled(struct reading *reading, const struct node *root) {
    for (const struct node *entry = first_of(root, "enabledPlugins"); entry; entry = entry->next)
        emit_value(reading, entry, WORDS("plugins", "claude", entry->key));
}
