/* kigi-parse: turns configuration text into flat entries, with no access to any file. */
#include <signal.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/file.h"
#include "lib/role.h"
#include "worker/parse/edit.h"
#include "worker/parse/hooks.h"
#include "worker/parse/lsp.h"
#include "worker/parse/mcp.h"
#include "worker/parse/merge.h"
#include "worker/parse/pager.h"
#include "worker/parse/person.h"
#include "worker/parse/persona.h"
#include "worker/parse/plugin.h"
#include "worker/parse/provider.h"
#include "worker/parse/rule.h"
#include "worker/parse/settings.h"
#include "worker/parse/shell/reader.h"
#include "worker/parse/token_command.h"

/* In the order of enum format. */
static const char *const format_names[] = { "config", "requirements", "sandbox", "project",
    "claude", "hooks", "pager", "persona", "mcp", NULL };

/* The first row whose suffix a project's file has gives its format. */
static const struct {
    const char *suffix, *format;
} project_files[] = {
    { "/.kigi/config.toml", "project" },
    { "/.kigi/sandbox.toml", "sandbox" },
    { "/.kigi/lsp.json", "lsp" },
    { "/.claude/settings.json", "claude" },
    { "/.claude/settings.local.json", "claude" },
    { ".toml", "persona" },
    { "/.mcp.json", "mcp" },
    { "/.cursor/mcp.json", "mcp" },
    { "", "hooks" },
};

static struct chan *supervisor;
static struct buf answer; /* its frames so far */
static char *workspace;
static int source = -1;

/* toml++ keeps short strings and its read buffer on the stack. */
static __attribute__((noinline)) void wipe_stack(void) {
    char stack[32768];
    explicit_bzero(stack, sizeof stack);
}

static bool finish(struct reading *reading) {
    wipe_stack();
    frame_encode(&answer, NULL, PARSE_DONE, (struct field[]){ TEXT(reading->error), { 0 } });
    bool sent = file_write_fd(ROLE_FD, answer.data, answer.len);
    buf_free(&answer);
    free(reading->error);
    return sent;
}

static void read_document(struct reading *reading, const struct node *root) {
    if (reading->format == FORMAT_PAGER) {
        pager_read(reading, root);
    } else if (reading->format == FORMAT_PERSONA) {
        persona_read(reading, root);
    } else if (reading->format == FORMAT_HOOKS) {
        (plugin_is_file(reading->file) ? plugin_read : hooks_read)(reading, root);
    } else if (reading->format == FORMAT_CLAUDE) {
        settings_read(reading, root);
        hooks_read(reading, root);
        plugin_read_enabled(reading, root);
        mcp_read_disabled(reading, root);
    } else {
        settings_read(reading, root);
    }
}

static bool on_source(void *context, struct msg *msg) {
    xreplace(&workspace, msg_text(msg));
    source = msg_fd(msg);
    return true;
}

static void parse_servers(struct reading *reading, struct bytes given) {
    AUTO_BUF struct buf text = { 0 };
    bool listed = reading->file[0] != '/'; /* an editor's array */
    if (source >= 0)
        mcp_load_file(reading, workspace, source, &text);
    cleanup_fd(&source);
    source = -1;
    buf_puts(&text, listed ? "{\"mcpServers\":" : "");
    buf_add(&text, given.data, given.len);
    buf_puts(&text, listed ? "}" : "");
    AUTO_NODE struct node *root =
        reading_parse(reading, (struct bytes){ buf_text(&text), text.len });
    if (root)
        mcp_read(reading, root);
}

static const char *format_of_project_file(const char *file) {
    size_t i = 0;
    while (!has_suffix(file, project_files[i].suffix))
        i++;
    return project_files[i].format;
}

static bool on_parse(void *context, struct msg *msg) {
    const char *name = msg_text(msg), *file = msg_text(msg);
    if (streq(name, "project-file"))
        name = format_of_project_file(file);
    if (streq(name, "misplaced")) {
        struct reading reading = { FORMAT_CONFIG, file, &answer };
        reading_complain(&reading, &(struct node){ 0 }, false,
            "this has no effect outside /etc/kigi: move it there, or its rules to config.toml");
        return finish(&reading);
    }
    bool of_languages = streq(name, "lsp"); /* JSON in which a fault only warns, as with MCP */
    int format = word_index(format_names, of_languages ? "mcp" : name);
    if (format < 0)
        return false;
    struct reading reading = { 1U << format, file, &answer };
    if (reading.format == FORMAT_MCP && !of_languages) {
        parse_servers(&reading, msg_bytes(msg));
        return finish(&reading);
    }
    struct node *root = reading_parse(&reading, msg_bytes(msg));
    if (root && of_languages)
        lsp_read(&reading, root, false);
    else if (root)
        read_document(&reading, root);
    node_cleanup(&root);
    return finish(&reading);
}

static bool on_edit(void *context, struct msg *msg) {
    struct reading reading = { FORMAT_CONFIG, msg_text(msg), &answer };
    struct bytes contents = msg_bytes(msg);
    const struct strv *key = msg_list(msg);
    AUTO_BUF struct buf edited = { 0 };
    bool of_servers = key->len == 2 && streq(key->item[0], "mcp_servers");
    if (of_servers ? mcp_edit(&reading, contents, key->item[1], msg_list(msg), &edited)
                   : (merge_is_asked(key) ? merge_edit : edit_setting)(
                         &reading, contents, key, msg_list(msg), &edited))
        frame_encode(&answer, NULL, PARSE_EDITED, (struct field[]){ BUF(&edited), { 0 } });
    return finish(&reading);
}

static bool on_gather(void *context, struct msg *msg) {
    AUTO_STRV struct strv entries = { 0 };
    const struct strv *settings = msg_list(msg);
    person_take(settings, msg_list(msg));
    provider_gather(&entries);
    token_command_gather(&entries);
    person_forget();
    chan_send(supervisor, PARSE_GATHERED, LIST(&entries));
    return true;
}

static bool on_split(void *context, struct msg *msg) {
    AUTO_SCRIPT struct shell_script script;
    shell_split(msg_text(msg), &script);
    chan_send(supervisor, PARSE_SCRIPT, LIST(&script.segments), LIST(&script.families),
        LIST(&script.commands), LIST(&script.operands), LIST(&script.written),
        NUM((script.understood ? SHELL_UNDERSTOOD : 0) | (script.plain ? SHELL_PLAIN : 0) |
            (script.opaque ? SHELL_OPAQUE : 0) | (script.inspects ? SHELL_INSPECTS : 0)));
    return true;
}

static void on_rule(void *context, struct msg *msg) {
    AUTO_STRV struct strv parts = { 0 };
    const char *text = msg_text(msg);
    rule_read(text, msg_num(msg), &parts);
    chan_send(supervisor, PARSE_RULE, LIST(&parts));
}

int main(void) {
    static const struct route routes[] = {
        { SUP_SPLIT, ANY_STATE, on_split },
        { SUP_RULE, ANY_STATE, .take = on_rule },
        { SUP_PARSE_FROM, ANY_STATE, on_source },
        { SUP_PARSE, ANY_STATE, on_parse },
        { SUP_EDIT_SETTING, ANY_STATE, on_edit },
        { SUP_GATHER, ANY_STATE, on_gather },
        { 0 },
    };
    static const struct peer peer = { "the supervisor", routes };
    role_start("kigi-parse", SIGKILL);
    confine(&(struct confinement){ 0 });
    supervisor = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (chan_wait(supervisor, -1))
        continue;
    return 0;
}
