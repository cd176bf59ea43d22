#include "supervisor/includes.h"

#include <dirent.h>

#define SOURCE_LIMIT (1 << 20)
#define SETTING_LIMIT 5000
#define PARSE_TIMEOUT_MS 10000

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
char **config_excuse;

void config_fault(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    if (config_excuse == NULL)
        fatal("%s", text);
    xreplace(config_excuse, *config_excuse ? *config_excuse : text);
}

struct setting *config_add(
    enum origin origin, const char *file, const char *const *key, const char *value) {
    struct setting *setting = xcalloc(1, sizeof(*setting));
    *setting = (struct setting){ .origin = origin, .value = xstrdup(value), .file = xstrdup(file) };
    strv_add_all(&setting->key, key);
    setting->name = strv_join(&setting->key, ".");
    *last_link = setting;
    last_link = &setting->next;
    return setting;
}

void config_drop(unsigned origins) {
    CONFIG_EACH (setting, origins, NULL)
        setting->origin = FROM_NOWHERE;
}

static bool on_entry(void *context, struct msg *msg) {
    const struct strv *key = msg_list(msg);
    if (++parser.count > SETTING_LIMIT) {
        config_fault("%s: the configuration has more than %d settings", parser.file, SETTING_LIMIT);
        return true;
    }
    /* A script's value names a file in the kigi home, and so is only ever a hash made here. */
    if (key->len == 0 || streq(key->item[0], "script"))
        return false;
    struct setting *setting =
        config_add(parser.origin, parser.file, strv_items(key), msg_text(msg));
    strv_add_all(&setting->detail, strv_items(msg_list(msg)));
    setting->line = msg_num(msg);
    setting->needs_no_trust = msg_num(msg);
    setting->tightens = msg_num(msg);
    return true;
}

static bool on_warning(void *context, struct msg *msg) {
    ui_notice(NOTICE_WARNING, "%s", msg_text(msg));
    return true;
}

static bool on_done(void *context, struct msg *msg) {
    const char *error = msg_text(msg);
    if (*error)
        config_fault("%s", error);
    chan_set_state(parser.child.chan, PARSER_IDLE);
    return true;
}

static void on_ended(void *context, const char *cause) {
    fatal("%s", cause ? cause : "kigi-parse ended unexpectedly");
}

static const struct route routes[] = {
    { PARSE_ENTRY, PARSER_BUSY, on_entry },
    { PARSE_WARNING, PARSER_BUSY, on_warning },
    { PARSE_DONE, PARSER_BUSY, on_done },
    { 0 },
};
static const struct peer peer = { "kigi-parse", routes, on_ended };

static struct chan *running_parser(void) {
    if (parser.child.chan == NULL)
        parser.child = child_start(&peer, NULL, false);
    return parser.child.chan;
}

void config_parse(enum origin origin, const char *format, const char *file, struct bytes text) {
    parser.origin = origin;
    parser.file = file;
    chan_set_state(running_parser(), PARSER_BUSY);
    chan_send(parser.child.chan, SUP_PARSE, TEXT(format), TEXT(file), BYTES(text.data, text.len));
    while (chan_state(parser.child.chan) == PARSER_BUSY)
        if (!chan_wait(parser.child.chan, PARSE_TIMEOUT_MS))
            fatal("%s: the parser does not answer", file);
}

void config_end_parser(void) {
    child_stop(&parser.child, false);
    parser.count = 0;
}

bool config_read_source(const char *path, struct buf *text) {
    home_note_source(path);
    if (file_read(AT_FDCWD, path, SOURCE_LIMIT, text))
        return true;
    if (errno == EFBIG)
        config_fault("%s is over the limit of 1 MiB", path);
    else if (errno != ENOENT && errno != ENOTDIR)
        config_fault("cannot read %s: %m", path);
    return false;
}

void config_list_sources(const char *directory, const char *suffix, struct strv *paths) {
    home_note_source(directory);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        fatal("cannot read %s: %m", directory);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && strcasecmp(strrchr(name, '.') ? strrchr(name, '.') : "", suffix) == 0)
            strv_adopt(paths, xasprintf("%s/%s", directory, name));
        free(entries[i]);
    }
    free(entries);
}

void config_load_servers(const char *name) {
    AUTO_FREE char *path = path_normal(name, launch.kigi_home, launch.home);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    home_note_source(path);
    if (fd < 0)
        return;
    CONFIG_EACH (old, FROM_USER, NULL)
        if (streq(old->file, path) && has_prefix(old->name, "mcp_servers."))
            old->origin = FROM_NOWHERE;
    chan_send(running_parser(), SUP_PARSE_FROM, TEXT(launch.workspace), FD(fd));
    config_parse(FROM_USER, "mcp", path, (struct bytes){ "", 0 });
}

static void load_file(const struct source *source, const char *path) {
    AUTO_BUF struct buf text = { 0 };
    struct stat info;
    if (!config_read_source(path, &text))
        return;
    if (source->origin != FROM_USER &&
        (stat(path, &info) < 0 || info.st_uid != 0 || (info.st_mode & 022)))
        fatal("%s must be owned by root and writable by nobody else", path);
    config_parse(source->origin, source->format, path, (struct bytes){ buf_text(&text), text.len });
}

static void load_sources(unsigned origins, const char *formats) {
    for (const struct source *source = sources; source < sources + NITEMS(sources); source++) {
        if (!(source->origin & origins) || (formats && !strstr(formats, source->format)))
            continue;
        AUTO_FREE char *path = path_normal(source->path, launch.kigi_home, launch.home);
        AUTO_STRV struct strv files = { 0 };
        if (has_suffix(source->path, "/"))
            config_list_sources(path, streq(source->format, "hooks") ? ".json" : ".toml", &files);
        else if (!source->compat || config_compat(source->compat))
            strv_add(&files, path);
        STRV_EACH (file, &files)
            if (streq(source->format, "mcp"))
                config_load_servers(file);
            else
                load_file(source, file);
    }
}

void config_load_hooks(void) {
    struct setting *const *fresh = last_link;
    load_sources(FROM_USER, "hooks claude");
    for (struct setting *setting = *fresh; setting; setting = setting->next)
        setting->origin = has_prefix(setting->name, "hook.") ? FROM_USER : FROM_NOWHERE;
}

void config_load(void) {
    load_sources(FROM_ANY, NULL);
    const char *given = launch_flag("mcp-servers");
    if (given)
        config_parse(FROM_USER, "mcp", "the editor", (struct bytes){ given, strlen(given) });
    provider_preload(&parser.child);
    config_end_parser();
    no_claude_hooks = !config_compat("claude.hooks");
    no_claude_rules = !config_compat("claude.permissions");
}

static bool is_switched_off(const struct setting *setting) {
    return (has_prefix(setting->name, "hook.") ? no_claude_hooks : no_claude_rules) &&
        strstr(setting->file, "/.claude/settings");
}

struct setting *config_next(const struct setting *after, unsigned origins, const char *name) {
    struct setting *setting = after ? after->next : settings;
    while (setting &&
        (!(setting->origin & origins) || (name && !streq(setting->name, name)) ||
            is_switched_off(setting)))
        setting = setting->next;
    return setting;
}

const struct setting *config_find(unsigned origins, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *name = xvasprintf(format, args);
    va_end(args);
    const struct setting *strongest = NULL;
    CONFIG_EACH (setting, origins, name)
        strongest = setting;
    return strongest;
}

const char *config_value(const struct setting *setting) {
    return setting ? setting->value : NULL;
}

void config_values(unsigned origins, const char *name, struct strv *values) {
    CONFIG_EACH (setting, origins, name)
        if (*setting->value)
            strv_add(values, setting->value);
}

bool config_compat(const char *cell) {
    AUTO_FREE char *variable = xasprintf("KIGI_%s_ENABLED", cell);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(*letter == '.' ? '_' : toupper((unsigned char)*letter));
    const char *value =
        launch_variable(variable) ? launch_variable(variable) : config_get("compat.%s", cell);
    return !streq(value, "false") && !streq(value, "0");
}

char *config_base(const struct setting *setting) {
    if (!(setting->origin & FROM_PROJECT_FILES))
        return xstrdup(launch.workspace);
    return path_normal(
        strstr(setting->file, "/.kigi/hooks/") ? "../../.." : "../..", setting->file, "/");
}
