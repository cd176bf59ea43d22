#include "worker/tools/library/definition.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>

#include "worker/cell/trail.h"
#include "worker/tools/library/front.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/walk.h"
#include "worker/tools/project.h"

#define FILE_LIMIT_KIB 256
#define TOTAL_LIMIT_MIB 32
#define COUNT_LIMIT 2000
#define FAULT_LIMIT 20
#define NAME_LIMIT 64
#define DESCRIPTION_LIMIT 1536
#define BLANKS " \t\r\n"

static const char *const bundled[] = { "help", "create-skill", "check-work", NULL };
/* They drive features of Cursor itself. */
static const char *const cursors_own[] = { "shell", "canvas", "statusline", NULL };

struct finder {
    struct call *call;
    enum definition_kind kind;
    definition_found *found;
    void *context;
    void *taken; /* a tree of names */
    struct strv ignored;
    struct buf raw; /* of the latest file; kept for its room */
    size_t count, total, faults;
};

struct origin {
    const char *scope, *source;
    bool off;
    const struct plugin *plugin;
    const char *const *except; /* names in the folder to leave out */
    const char *folder;
    int opened; /* that folder, or -1 */
};

static bool read_bytes(const struct call *call, const struct origin *origin, const char *path,
    struct buf *raw, char **cause) {
    /* Few paths have a link in them, and resolving one costs a system call for each name. */
    AUTO_CLOSE int fd = path_open(
        origin->opened, path_relative(path, origin->folder), O_RDONLY | O_NONBLOCK | O_NOCTTY);
    AUTO_FREE char *real = fd >= 0 ? xstrdup(path) : path_resolve(path, "/");
    struct stat info;
    /* With the sandbox off, a link could hand any secret to the model. */
    if (real == NULL || !walk_is_markdown(real))
        return fail(cause, "it is a link, and not to a .md file");
    if (origin->plugin && !path_within(real, origin->plugin->root))
        return fail(cause, "it lies outside its plugin");
    if (call->cell->is_denied(real))
        return fail(cause, "the sandbox denies it");
    if (fd < 0 && (fd = path_open(AT_FDCWD, real, O_RDONLY | O_NONBLOCK | O_NOCTTY)) < 0)
        return errno == ENOENT ? fail(cause, "it is a link to something absent or hidden")
                               : fail(cause, "%m");
    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
        return fail(cause, "it is not a regular file");
    if (info.st_size > FILE_LIMIT_KIB << 10)
        return fail(cause, "it is over %d KiB; move some of it to other files", FILE_LIMIT_KIB);
    return file_read_fd(fd, FILE_LIMIT_KIB << 10, raw) || fail(cause, "%m");
}

static bool read_text(struct finder *finder, const struct origin *origin, const char *path,
    struct buf *text, char **cause) {
    buf_truncate(&finder->raw, 0);
    if (!read_bytes(finder->call, origin, path, &finder->raw, cause))
        return false;
    if (strlen(buf_text(&finder->raw)) != finder->raw.len)
        return fail(cause, "it is not UTF-8 text; save it as UTF-8");
    front_add_clean(text, &finder->raw);
    finder->total += text->len;
    return true;
}

/* Keeps what can be typed after a slash. */
static char *clean_name(const char *written, size_t len) {
    struct buf name = { 0 };
    for (size_t i = 0; i < len && name.len < NAME_LIMIT; i++) {
        unsigned char letter = (unsigned char)written[i];
        if (isalnum(letter) || letter == '.' || letter >= 0x80)
            buf_putc(&name, (char)tolower(letter));
        else if (name.len > 0 && name.data[name.len - 1] != '-')
            buf_putc(&name, '-');
    }
    buf_truncate(&name, name.len - has_suffix(buf_text(&name), "-"));
    return buf_take(&name);
}

static char *choose_name(const struct strv *front, const char *path, bool flat, bool by_field) {
    AUTO_FREE char *directory = path_parent(path);
    const char *name = by_field ? pairs_text(front, "name") : "";
    if (*name == '\0' && flat)
        return clean_name(path_name(path), strlen(path_name(path)) - strlen(".md"));
    name = *name ? name : path_name(directory);
    return clean_name(name, strlen(name));
}

/* The first paragraph that is no heading, or else the first heading. */
static char *first_paragraph(const char *body) {
    const char *at = body;
    while (*at == '#') {
        at += strcspn(at, "\n");
        at += strspn(at, BLANKS);
    }
    at = *at ? at : body + strspn(body, "# ");
    const char *end = strstr(at, "\n\n");
    return xstrndup(at, end ? (size_t)(end - at) : strlen(at));
}

static char *describe(const struct strv *front, const char *body) {
    const char *given = pairs_text(front, "description");
    AUTO_FREE char *text = *given ? xstrdup(given) : first_paragraph(body);
    struct buf line = { 0 };
    for (const char *at = text; *at && (line.len < DESCRIPTION_LIMIT || (*at & 0xc0) == 0x80); at++)
        if (!strchr(BLANKS, *at))
            buf_putc(&line, *at);
        else if (line.len > 0 && !strchr(BLANKS, at[1]))
            buf_putc(&line, ' ');
    return buf_take(&line);
}

static bool is_disabled(const struct finder *finder, const char *name, const char *qualified) {
    PAIRS_EACH (setting, value, &finder->call->options)
        if (finder->kind == DEFINE_SKILLS && streq(setting, "skills.disabled") &&
            (strcasecmp(value, name) == 0 || strcasecmp(value, qualified) == 0))
            return true;
    return false;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(one, other);
}

static bool is_taken(const struct finder *finder, const char *name) {
    return tfind(name, &finder->taken, compare_names) != NULL;
}

static void offer(struct finder *finder, const struct origin *origin, const char *path,
    const char *own, const struct strv *front, const char *body) {
    AUTO_FREE char *qualified = xasprintf("%s:%s", origin->scope, own),
                   *description = describe(front, body);
    if (is_taken(finder, qualified))
        return;
    AUTO_STRV struct strv fields = { 0 };
    bool off = origin->off || is_disabled(finder, own, qualified);
    strv_add_all(&fields,
        WORDS("name", is_taken(finder, own) ? qualified : own, "qualified", qualified, "source",
            origin->source, "path", path, "plugin-root", origin->plugin ? origin->plugin->root : "",
            "state", off ? "disabled" : "enabled", "description", description, "body", body));
    bool of_project =
        origin->plugin ? origin->plugin->shelf != NULL : streq(origin->source, "project");
    pairs_add(&fields, "own", of_project ? "false" : "true");
    strv_add_all(&fields, strv_items(front));
    for (const char *const *name = WORDS(own, qualified); *name && !off; name++)
        if (!is_taken(finder, *name))
            tsearch(xstrdup(*name), &finder->taken, compare_names);
    finder->found(finder->call, &fields, finder->context);
}

static bool load(
    struct finder *finder, const struct origin *origin, const char *path, bool flat, char **cause) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv front = { 0 };
    const char *body = NULL;
    if (!read_text(finder, origin, path, &text, cause) ||
        !front_parse(buf_text(&text), &front, &body, cause))
        return false;
    body += strspn(body, "\n");
    AUTO_FREE char *name = choose_name(&front, path, flat, !flat || finder->kind == DEFINE_AGENTS);
    if (*name == '\0')
        return fail(cause, "its name needs a letter or a digit");
    if (body[strspn(body, BLANKS)] == '\0' && !*pairs_text(&front, "description"))
        return fail(cause, "it is empty");
    offer(finder, origin, path, name, &front, body);
    return true;
}

static bool is_wanted(
    const struct finder *finder, const struct origin *origin, const char *path, const char *inner) {
    STRV_EACH (ignored, &finder->ignored)
        if (path_within(path, ignored))
            return false;
    AUTO_FREE char *top = xstrndup(inner, strcspn(inner, "/"));
    return !origin->except || word_index(origin->except, top) < 0;
}

static bool has_room(struct finder *finder) {
    if (finder->count < COUNT_LIMIT && finder->total > (size_t)TOTAL_LIMIT_MIB << 20)
        finder->count = COUNT_LIMIT;
    if (finder->count == COUNT_LIMIT)
        call_notice(finder->call,
            "Only the first %d skills or agents, and %d MiB of them, are loaded; list some under "
            "[skills] ignore.",
            COUNT_LIMIT, TOTAL_LIMIT_MIB);
    return finder->count++ < COUNT_LIMIT;
}

static void load_folder(
    struct finder *finder, const struct origin *origin, const char *folder, bool flat) {
    struct walk walk = { .skills = !flat };
    if (!walk_add(&walk, folder))
        call_notice(finder->call, "%s holds too many files; only some were looked at.", folder);
    AUTO_CLOSE int opened = walk.files.len ? path_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY) : -1;
    STRV_EACH (path, &walk.files) {
        AUTO_FREE char *cause = NULL, *group = NULL;
        const char *inner = path_relative(path, folder);
        if (!is_wanted(finder, origin, path, inner) || !has_room(finder))
            continue;
        /* Commands of one name in two folders are told apart by the folders. */
        struct origin own = *origin;
        if (flat && !origin->plugin && strchr(inner, '/'))
            group = clean_name(inner, (size_t)(path_name(inner) - inner));
        own.scope = group ? group : origin->scope;
        own.folder = folder;
        own.opened = opened;
        if (!load(finder, &own, path, flat, &cause) && !origin->off &&
            ++finder->faults <= FAULT_LIMIT)
            call_notice(finder->call, "Skipped %s: %s.", path, cause);
    }
    walk_free(&walk);
    buf_free(&finder->raw);
}

static const char *const *folders_of(const struct finder *finder) {
    static const char *const skills[] = { "skills", "commands", NULL },
                             *const agents[] = { "agents", NULL };
    return finder->kind == DEFINE_SKILLS ? skills : agents;
}

static void load_shelves(struct finder *finder, const char *level, const char *scope) {
    for (const struct shelf *shelf = shelves; shelf->name; shelf++) {
        AUTO_FREE char *inside = path_join(shelf->name, "");
        if (level && project_is_users(finder->call, level, inside))
            continue;
        for (const char *const *name = folders_of(finder); *name; name++) {
            AUTO_FREE char *folder = shelf_folder(shelf, level, *name);
            AUTO_FREE char *compat =
                shelf->vendor ? xasprintf("%s.%s", shelf->vendor, *folders_of(finder)) : NULL;
            bool skills = streq(*name, "skills");
            struct origin origin = { scope, level ? "project" : "user",
                .off = !call_compat(finder->call, compat),
                .except = skills && !level && shelf == shelves ? bundled
                    : streq(shelf->vendor, "cursor")           ? cursors_own
                                                               : NULL };
            if (folder)
                load_folder(finder, &origin, folder, !skills);
        }
    }
}

static void load_plugin(struct finder *finder, const struct plugin *plugin) {
    AUTO_FREE char *source = xasprintf("plugin: %s", plugin->name);
    for (const char *const *name = folders_of(finder); *name; name++) {
        AUTO_STRV struct strv paths = { 0 };
        plugin_paths(plugin, *name, *name, &paths);
        STRV_EACH (path, &paths)
            load_folder(finder, &(struct origin){ plugin->name, source, .plugin = plugin }, path,
                !streq(*name, "skills"));
    }
}

static void load_other_skills(struct finder *finder) {
    AUTO_STRV struct strv paths = { 0 };
    AUTO_FREE char *own = shelf_folder(shelves, NULL, "skills");
    shelf_configured("skills.paths", &paths);
    STRV_EACH (path, &paths)
        load_folder(finder, &(struct origin){ "user", "config" }, path, false);
    for (const char *const *name = bundled; *name; name++) {
        AUTO_FREE char *directory = path_join(own, *name);
        load_folder(finder, &(struct origin){ "user", "bundled" }, directory, false);
    }
}

void definition_find_all(
    struct call *call, enum definition_kind kind, definition_found *found, void *context) {
    struct finder finder = { call, kind, found, context };
    AUTO_FREE char *root = project_root(call);
    AUTO_STRV struct strv levels = { 0 };
    shelf_configured("skills.ignore", &finder.ignored);
    path_descend(root, call->cell->workspace, &levels);
    for (size_t i = levels.len; i-- > 0;)
        load_shelves(&finder, levels.item[i], i == levels.len - 1 ? "local" : "repo");
    load_shelves(&finder, NULL, "user");
    if (kind == DEFINE_SKILLS)
        load_other_skills(&finder);
    struct plugin *plugins = plugin_find_all(call, PLUGINS_ALL);
    for (const struct plugin *plugin = plugins; plugin; plugin = plugin->next)
        if (streq(plugin->state, "enabled"))
            load_plugin(&finder, plugin);
    plugin_free_all(plugins);
    tdestroy(finder.taken, free);
    strv_free(&finder.ignored);
}

size_t definition_find_in(struct call *call, const struct plugin *plugin, enum definition_kind kind,
    definition_found *found, void *context) {
    struct finder finder = { call, kind, found, context };
    load_plugin(&finder, plugin);
    tdestroy(finder.taken, free);
    return finder.faults;
}
