#include "supervisor/includes.h"

#include <dirent.h>

enum { SOURCE_LIMIT = 1 << 20, PARSE_TIMEOUT_MS = 10000 };

enum { PARSER_IDLE = CHAN_FIRST_STATE, PARSER_BUSY = 2 };

/* From weakest to strongest. A path that ends in a slash stands for its files. */
static const struct source {
    const char *path, *format;
    enum origin origin;
    const char *compat;
} sources[] = {
    { "/etc/kigi/requirements.toml", "requirements", FROM_REQUIREMENTS },
    { "/etc/kigi/sandbox.toml", "sandbox", FROM_REQUIREMENTS },
    { "/etc/kigi/managed_config.toml", "config", FROM_MANAGED },
    { "/etc/kigi/hooks/", "hooks", FROM_MANAGED },
    { "~/.claude/settings.json", "claude", FROM_USER },
    { "~/.claude/settings.local.json", "claude", FROM_USER },
    { "requirements.toml", "misplaced", FROM_USER },
    { "managed_config.toml", "misplaced", FROM_USER },
    { "personas/", "persona", FROM_USER },
    { "roles/", "persona", FROM_USER },
    { "config.toml", "config", FROM_USER },
    { "sandbox.toml", "sandbox", FROM_USER },
    { "pager.toml", "pager", FROM_USER },
    { "lsp.json", "lsp", FROM_USER },
    { "hooks/", "hooks", FROM_USER },
    { "~/.cursor/hooks.json", "hooks", FROM_USER, "cursor.hooks" },
    { "~/.cursor/mcp.json", "mcp", FROM_USER, "cursor.mcps" },
    { "~/.claude.json", "mcp", FROM_USER, "claude.mcps" },
};

static struct setting *settings, **last_link = &settings;
static struct {
    struct child child;
    enum origin origin;
    const char *file;
    int count;
} parser;
static bool no_claude_hooks, no_claude_rules;
static struct setting *const *added; /* during a change: where its settings begin */
static const char *first_fault;

void config_begin(void) {
    added = last_link;
    first_fault = NULL;
}

void config_note_fault(const char *text) {
    fatal_if(added == NULL, "%s", text);
    first_fault = either(first_fault, text);
}

bool config_commit(void) {
    for (struct setting *each = first_fault ? *added : settings; each; each = each->next)
        each->origin = first_fault || each->replaced ? FROM_NOWHERE : each->origin;
    for (struct setting *each = settings; each; each = each->next)
        each->replaced = false;
    added = NULL;
    return first_fault == NULL || temp_set_failure(first_fault);
}

struct setting *config_add(
    enum origin origin, const char *file, const char *const *key, const char *value) {
    struct setting *setting = NEW(struct setting, origin, xstrdup(value), xstrdup(file));
    strv_add_all(&setting->key, key);
    setting->name = strv_join(&setting->key, ".");
    *last_link = setting;
    last_link = &setting->next;
    return setting;
}

static bool on_entry(void *context, struct msg *msg) {
    const struct strv *key = msg_list(msg);
    if (parser.count++ == SETTING_LIMIT)
        config_fault("%s: the configuration has more than %d settings", parser.file, SETTING_LIMIT);
    if (parser.count > SETTING_LIMIT)
        return true;
    /* A script's value names a file in the kigi home, and so is only ever a hash made here. */
    if (key->len == 0 || streq(key->item[0], "script"))
        return false;
    struct setting *entry = config_add(parser.origin, parser.file, strv_items(key), msg_text(msg));
    strv_set(&entry->detail, msg_list(msg));
    entry->line = msg_num(msg);
    entry->needs_no_trust = msg_num(msg);
    entry->tightens = msg_num(msg);
    return true;
}

static void on_remark(void *context, struct msg *msg) {
    const char *text = msg_text(msg);
    if (msg->type == PARSE_WARNING)
        ui_tell(NOTICE_WARNING, text);
    else if (*text)
        config_fault("%s", text);
}

static void on_ended(void *context, const char *cause) {
    fatal("%s", either(cause, "kigi-parse ended unexpectedly"));
}

static const struct route routes[] = { { PARSE_ENTRY, PARSER_BUSY, on_entry },
    { PARSE_WARNING, PARSER_BUSY, .take = on_remark },
    { PARSE_DONE, PARSER_BUSY, .take = on_remark, .next = PARSER_IDLE }, { 0 } };
static const struct peer peer = { "kigi-parse", routes, on_ended };

static struct chan *running_parser(void) {
    if (parser.child.chan == NULL)
        parser.child = child_start(&peer, NULL);
    return parser.child.chan;
}

void config_parse(enum origin origin, const char *format, const char *file, struct bytes text) {
    if (added && first_fault)
        return;
    parser.origin = origin;
    parser.file = file;
    chan_set_state(running_parser(), PARSER_BUSY);
    chan_send(parser.child.chan, SUP_PARSE, TEXT(format), TEXT(file), SPAN(text));
    if (!child_wait(parser.child.chan, PARSER_BUSY, PARSE_TIMEOUT_MS))
        fatal("%s: the parser does not answer", file);
}

void config_end_parser(void) {
    child_stop(&parser.child, false);
    parser.count = 0;
}

struct buf *config_read_source(const char *path) {
    struct buf *text = temp_buf();
    if (home_note_source(path) && file_read(AT_FDCWD, path, SOURCE_LIMIT, text))
        return text;
    if (errno != ENOENT && errno != ENOTDIR)
        config_fault(errno == EFBIG ? "%s is over the limit of 1 MiB" : "cannot read %s: %m", path);
    return NULL;
}

struct strv *config_list_sources(const char *directory, const char *suffix) {
    struct strv *paths = temp_list();
    AUTO_FREE struct dirent **entries = NULL;
    int count = home_note_source(directory) ? scandir(directory, &entries, NULL, alphasort) : 0;
    fatal_if(count < 0 && errno != ENOENT && errno != ENOTDIR, "cannot read %s: %m", directory);
    for (int i = 0; i < count; free(entries[i++]))
        if (fnmatch(temp_text("[!.]*%s", suffix), entries[i]->d_name, FNM_CASEFOLD) == 0)
            strv_add(paths, temp_text("%s/%s", directory, entries[i]->d_name));
    return paths;
}

void config_load_servers(const char *name) {
    const char *path = temp_path(name, launch.kigi_home);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    home_note_source(path);
    if (fd < 0)
        return;
    CONFIG_EACH (old, FROM_USER, "mcp_servers.*")
        old->origin = streq(old->file, path) ? FROM_NOWHERE : FROM_USER;
    chan_send(running_parser(), SUP_PARSE_FROM, TEXT(launch.workspace), FD(fd));
    config_parse(FROM_USER, "mcp", path, bytes_of(""));
}

static void load_file(const struct source *source, const char *path) {
    const struct buf *text = config_read_source(path);
    struct stat info;
    fatal_if(text && source->origin != FROM_USER &&
            (stat(path, &info) < 0 || info.st_uid != 0 || (info.st_mode & 022)),
        "%s must be owned by root and writable by nobody else", path);
    if (text)
        config_parse(source->origin, source->format, path, buf_bytes(text));
}

static void load_sources(unsigned origins, const char *formats) {
    for (const struct source *source = sources; source < sources + NITEMS(sources); source++) {
        const char *path = temp_path(source->path, launch.kigi_home);
        const char *suffix = streq(source->format, "hooks") ? ".json" : ".toml";
        if (!(source->origin & origins) || !matches(formats, source->format) ||
            (source->compat && !config_compat(source->compat)))
            continue;
        if (streq(source->format, "mcp"))
            config_load_servers(path);
        else if (!has_suffix(source->path, "/"))
            load_file(source, path);
        else
            STRV_EACH (file, config_list_sources(path, suffix))
                load_file(source, file);
    }
}

void config_replace_hooks(void) {
    CONFIG_EACH (old, FROM_USER, "hook.*")
        old->replaced = true;
    load_sources(FROM_USER, "@(hooks|claude)");
    for (struct setting *setting = *added; setting; setting = setting->next)
        setting->origin = has_prefix(setting->name, "hook.") ? FROM_USER : FROM_NOWHERE;
}

void config_load(void) {
    load_sources(FROM_ANY, "*");
    if (launch_flag("mcp-servers"))
        config_parse(FROM_USER, "mcp", "the editor", bytes_of(launch_flag("mcp-servers")));
    provider_preload(&parser.child);
    config_end_parser();
    no_claude_hooks = !config_compat("claude.hooks");
    no_claude_rules = !config_compat("claude.permissions");
}

static bool is_switched_off(const struct setting *setting) {
    return (has_prefix(setting->name, "hook.") ? no_claude_hooks : no_claude_rules) &&
        strstr(setting->file, "/.claude/settings");
}

struct setting *config_next(const struct setting *after, unsigned origins, const char *pattern) {
    size_t plain = strcspn(pattern, "*?[@+!\\"); /* most settings are dismissed by this alone */
    struct setting *setting = after ? after->next : settings;
    while (setting &&
        (!(setting->origin & origins) || strncmp(setting->name, pattern, plain) != 0 ||
            !matches(pattern, setting->name) || setting->replaced || is_switched_off(setting)))
        setting = setting->next;
    return setting;
}

const struct setting *config_find(unsigned origins, const char *name) {
    const struct setting *strongest = NULL;
    CONFIG_EACH (setting, origins, name[strcspn(name, "*?[(\\")] ? "*" : name)
        strongest = streq(setting->name, name) ? setting : strongest;
    return strongest;
}

const char *config_value(unsigned origins, const char *name) {
    const struct setting *setting = config_find(origins, name);
    return setting ? setting->value : NULL;
}

struct strv *config_values(unsigned origins, const char *pattern) {
    struct strv *values = temp_list();
    CONFIG_EACH (setting, origins, pattern)
        if (*setting->value)
            strv_add(values, setting->value);
    return values;
}

struct strv *config_pairs(unsigned origins, const char *pattern) {
    struct strv *pairs = temp_list();
    CONFIG_EACH (setting, origins, pattern)
        pairs_add(pairs, setting->name, setting->value);
    return pairs;
}

bool config_compat(const char *cell) {
    char *variable = temp_text("KIGI_%s_ENABLED", cell);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(*letter == '.' ? '_' : toupper((unsigned char)*letter));
    return !matches("@(false|0)", config_choose(variable, temp_text("compat.%s", cell)));
}

const char *config_base(const struct setting *setting) {
    const char *up = strstr(setting->file, "/.kigi/hooks/") ? "../../.." : "../..";
    return setting->origin & FROM_PROJECT_FILES ? temp_path(up, setting->file) : launch.workspace;
}

const char *config_place(const struct setting *setting) {
    return temp_text(setting->line ? "%s:%" PRId64 : "%s", setting->file, setting->line);
}
