/* Walks a document, and tells a harmless unknown setting from a restriction that was mistyped. */
#include "worker/parse/settings.h"

#include <fnmatch.h>

#include "worker/parse/mcp.h"
#include "worker/parse/persona.h"
#include "worker/parse/value.h"

/* Deeper than any key of the schema. */
#define PATH_LIMIT 8
#define HEADER_NAME_CHARACTERS \
    "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

struct walk {
    struct reading *reading;
    const char *path[PATH_LIMIT];
    size_t depth;
    const struct setting *mode_setting;
    const struct node *mode_node;
    char *mode;
};

struct guess {
    char *name;
    bool guards;
};

static char *path_text(const struct walk *walk) {
    struct buf text = { 0 };
    for (size_t i = 0; i < walk->depth; i++)
        buf_printf(
            &text, strchr(walk->path[i], '.') ? "%s\"%s\"" : "%s%s", i ? "." : "", walk->path[i]);
    return buf_take(&text);
}

/* A known name in the same section. Also notes a section that holds nothing but guards. */
static void guess_sibling(const struct walk *walk, const char *key, struct guess *guess) {
    const char *section[PATH_LIMIT] = { 0 };
    memcpy(section, walk->path, (walk->depth - 1) * sizeof(*section));
    bool only_guards = walk->depth > 1, foreign = walk->reading->format == FORMAT_CLAUDE;
    for (const struct setting *setting = schema; setting->key; setting++) {
        const char *rest = schema_below(setting, section);
        if (rest == NULL || foreign != !!(setting->mask & FORMAT_CLAUDE))
            continue;
        AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "."));
        only_guards &= !!(setting->mask & SETTING_GUARDS);
        if (!word_is_near(key, name) ||
            (guess->name && word_distance(key, name) >= word_distance(key, guess->name)))
            continue;
        xreplace(&guess->name, name);
        guess->guards = setting->mask & SETTING_GUARDS;
    }
    guess->guards |= only_guards && !foreign;
}

/* The same name in another section, as when a header was forgotten. */
static const struct setting *find_misplaced(const char *key, unsigned mask) {
    for (const struct setting *setting = schema; setting->key; setting++) {
        const char *dot = strrchr(setting->key, '.');
        if (dot && streq(dot + 1, key) && (setting->mask & mask) == mask && !streq(key, "mode"))
            return setting;
    }
    return NULL;
}

static bool looks_like_guard(const struct node *node) {
    bool guard = strcasestr(node->key, "sandbox") || strcasestr(node->key, "permission") ||
        find_misplaced(node->key, SETTING_GUARDS);
    for (const struct node *child = node->first; child && !guard; child = child->next)
        guard = looks_like_guard(child);
    return guard;
}

static void complain_unknown(const struct walk *walk, const struct node *node) {
    struct reading *reading = walk->reading;
    struct guess guess = { 0 };
    guess_sibling(walk, node->key, &guess);
    AUTO_FREE char *sibling = guess.name;
    if (reading->format == FORMAT_CLAUDE && sibling == NULL)
        return;
    const struct setting *misplaced = find_misplaced(node->key, reading->format);
    bool stops = guess.guards || reading->format == FORMAT_SANDBOX || looks_like_guard(node);
    AUTO_BUF struct buf hint = { 0 };
    if (sibling || misplaced)
        buf_printf(&hint, " (did you mean \"%s\"?)", sibling ? sibling : misplaced->key);
    else if (node->type == NODE_TABLE && walk->depth == 3 && !streq(walk->path[0], "toolset"))
        buf_printf(&hint, " (a name with a dot needs quotation marks: [%s.\"%s.%s\"])",
            walk->path[0], walk->path[1], node->key);
    else if (walk->depth > 1)
        buf_printf(&hint, " in [%s%s]", walk->path[0], walk->depth > 2 ? ".*" : "");
    reading_complain(reading, node, stops, "unknown %s \"%s\"%s%s",
        node->type == NODE_TABLE ? "section" : "key", node->key, buf_text(&hint),
        stops ? "" : "; it is ignored");
}

static void complain_wrong_file(struct reading *reading, const struct setting *setting,
    const char *name, const struct node *node) {
    if (reading->format == FORMAT_PROJECT && (setting->mask & FORMAT_CONFIG)) {
        reading_complain(reading, node, false,
            "a project cannot set \"%s\", so it is ignored; it belongs in your own "
            "config.toml",
            name);
        return;
    }
    const char *home = setting->mask & FORMAT_SANDBOX ? "sandbox.toml"
        : !(setting->mask & FORMAT_CONFIG)            ? "/etc/kigi/requirements.toml"
        : reading->format == FORMAT_REQUIREMENTS      ? "managed_config.toml"
                                                      : "config.toml";
    bool stops = (setting->mask & SETTING_GUARDS) || reading->format == FORMAT_SANDBOX;
    reading_complain(reading, node, stops, "\"%s\" belongs in %s%s", name, home,
        stops ? "" : "; here it is ignored");
}

static void note_mode(
    struct walk *walk, const struct setting *setting, const struct node *node, const char *text) {
    if (setting->type == TYPE_YOLO && walk->reading->format == FORMAT_REQUIREMENTS) {
        if (streq(text, "false"))
            reading_emit(
                walk->reading, node, WORDS("ui", "disable_bypass_permissions_mode"), "true", NULL);
        return;
    }
    if (walk->mode_setting && walk->mode_setting < setting)
        return;
    if (setting->type == TYPE_YOLO)
        text = streq(text, "true") ? "bypassPermissions" : "default";
    walk->mode_setting = setting;
    walk->mode_node = node;
    xreplace(&walk->mode, text);
}

static bool names_credential(const char *header) {
    return fnmatch("*@(auth|authorization|key|token|secret|cookie|password)", header,
               FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void read_value(
    struct walk *walk, const struct setting *setting, const char *name, const struct node *node) {
    struct reading *reading = walk->reading;
    AUTO_STRV struct strv texts = { 0 };
    if (has_suffix(setting->key, "headers.*") &&
        (!*node->key || node->key[strspn(node->key, HEADER_NAME_CHARACTERS)])) {
        reading_complain(reading, node, true,
            "a header's name cannot hold a space or a colon; write { \"Name\" = \"value\" "
            "}");
        return;
    }
    if (!value_check(reading, setting, name, node, &texts))
        return;
    if (setting->type == TYPE_MODE || setting->type == TYPE_YOLO) {
        note_mode(walk, setting, node, texts.item[0]);
        return;
    }
    /* The defaults go to every provider, and a credential is for one: the company's. */
    if (streq(setting->key, "models.extra_headers.*") && names_credential(node->key)) {
        reading_emit(
            reading, node, WORDS("company", "extra_headers", node->key), texts.item[0], NULL);
        return;
    }
    const struct node *item = node->first;
    for (size_t i = 0; i < texts.len; i++, item = item ? item->next : NULL) {
        if (reading->format != FORMAT_CLAUDE)
            reading_emit(reading, item ? item : node, walk->path, texts.item[i], NULL);
        else if (item)
            value_send_claude_rule(reading, item, node->key);
    }
}

static void start_profile(struct walk *walk, const struct node *profile) {
    AUTO_FREE char *builtin =
        word_choose("workspace read-only strict devbox off", profile->key, NULL);
    if (builtin || *profile->key == '\0')
        reading_complain(walk->reading, profile, true,
            "the built-in profile \"%s\" cannot be redefined; choose another name and use "
            "extends",
            builtin ? builtin : "");
    else if (node_get(profile, "extends") == NULL)
        reading_emit(
            walk->reading, profile, WORDS("profiles", profile->key, "extends"), "workspace", NULL);
}

static void read_table(struct walk *walk, const struct node *table);

static void read_member(struct walk *walk, const struct node *node) {
    struct reading *reading = walk->reading;
    const struct setting *setting = schema_find(walk->path, reading->format);
    if (setting == NULL) {
        complain_unknown(walk, node);
        return;
    }
    AUTO_FREE char *name = path_text(walk);
    bool section = *schema_below(setting, walk->path);
    if (section && node->type == NODE_TABLE) {
        if (reading->format == FORMAT_SANDBOX && walk->depth == 2 &&
            (setting->mask & FORMAT_SANDBOX))
            start_profile(walk, node);
        read_table(walk, node);
    } else if (!(setting->mask & reading->format)) {
        complain_wrong_file(reading, setting, name, node);
    } else if (section) {
        reading_complain(reading, node, true, "\"%s\" must be a section, with settings such as %s",
            name, setting->key);
    } else if (setting->type == TYPE_ABSENT) {
        reading_complain(reading, node, false, "\"%s\" has no effect; %s", name, setting->help);
    } else if (setting->type == TYPE_NEVER) {
        if (node->type == NODE_FLAG && node->number != 0)
            reading_complain(
                reading, node, false, "\"%s\" is ignored: kigi does not %s", name, setting->help);
    } else if (setting->type == TYPE_CONTRACT) {
        persona_send_contract(reading, walk->path, node);
    } else if (setting->type == TYPE_RULES) {
        value_send_rules(reading, node);
    } else if (setting->type == TYPE_SERVERS) {
        mcp_read_table(reading, node);
    } else {
        read_value(walk, setting, name, node);
    }
}

static void read_table(struct walk *walk, const struct node *table) {
    size_t level = walk->depth++;
    for (const struct node *node = table->first; node && !walk->reading->error; node = node->next) {
        walk->path[level] = node->key;
        read_member(walk, node);
    }
    walk->path[--walk->depth] = NULL;
}

void settings_read(struct reading *reading, const struct node *root) {
    struct walk walk = { .reading = reading };
    read_table(&walk, root);
    if (walk.mode)
        reading_emit(reading, walk.mode_node, WORDS("permission", "mode"), walk.mode, NULL);
    free(walk.mode);
}
