#include "supervisor/includes.h"

#define SCRIPT_LIMIT (16 << 20)
#define SHOWN_LIMIT (1 << 20)
#define SCRIPT_KEY "\"key\":[\"script\"]"

enum effect {
    LOOSENS = 1,  /* part of what is trusted */
    TIGHTENS = 2, /* held from the moment it is seen */
    GUARDS = 4,   /* held once it is trusted */
};

/*
 * An item is a setting as one line of JSON, with its file relative to the root. Lists are sorted.
 */
static struct {
    struct strv present, loosening; /* in the files now */
    struct strv held, removed;      /* for this root; the latter are in the files no more */
    char hash[HASH_TEXT_SIZE];
    char accepted[HASH_TEXT_SIZE]; /* in this process, in case that cannot be saved */
    bool trusted, recalled;
} state;
static const struct strv none;

/*
 * The parser may misjudge a setting, just as it may leave one out: without LOOSENS it stays
 * untrusted. A held guard comes back as trusted, so what is a guard is decided here alone.
 */
static unsigned effect_of(const struct setting *setting) {
    if ((streq(setting->name, "hook.PreToolUse") && *setting->value) ||
        (streq(setting->name, "script") && pairs_get(&setting->detail, "guard")))
        return LOOSENS | GUARDS;
    return (setting->needs_no_trust ? 0 : LOOSENS) | (setting->tightens ? TIGHTENS : 0);
}

static int compare(const void *item, const void *element) {
    return strcmp(item, *(char *const *)element);
}

static bool among(const struct strv *sorted, const char *item) {
    return bsearch(item, strv_items(sorted), sorted->len, sizeof(char *), compare) != NULL;
}

/* Lists the project's own settings that have the effect always, or once trusted. */
static void list_items(struct strv *items, unsigned always, unsigned once_trusted) {
    strv_free(items);
    CONFIG_EACH (setting, FROM_PROJECT_FILES, NULL) {
        if (setting->held ||
            !(effect_of(setting) & (always | (setting->origin == FROM_PROJECT ? once_trusted : 0))))
            continue;
        AUTO_JSON cJSON *json = cJSON_CreateObject();
        struct buf item = { 0 };
        const char *file = setting->file + strlen(project_root());
        cJSON_AddStringToObject(json, "file", file + (*file == '/'));
        json_add_strings(json, "key", &setting->key);
        cJSON_AddStringToObject(json, "value", setting->value);
        json_add_strings(json, "detail", &setting->detail);
        json_print(&item, json);
        strv_adopt(items, buf_take(&item));
    }
    strv_sort(items);
}

static bool read_script(const char *hash, struct buf *content) {
    AUTO_FREE char *copy = xasprintf("%s/projects/scripts/%s", launch.kigi_home, hash);
    CONFIG_EACH (script, FROM_PROJECT_FILES, "script")
        if (streq(script->value, hash) && !script->held) {
            buf_add(content, script->content.data, script->content.len);
            return true;
        }
    return file_read(AT_FDCWD, copy, SCRIPT_LIMIT, content);
}

/* Puts a held item back in force. Returns whether it concerns this workspace. */
static bool restore(const char *item, const char *root) {
    AUTO_JSON cJSON *json = json_parse(item, strlen(item), NULL);
    AUTO_STRV struct strv key = { 0 }, detail = { 0 };
    json_strings(json, "key", &key);
    json_strings(json, "detail", &detail);
    const char *guard = pairs_get(&detail, "guard");
    AUTO_FREE char *file = path_normal(json_text(json, "file"), root, "/"),
                   *owner = path_normal(guard ? guard : file, root, "/"),
                   *base = config_base(&(struct setting){ .origin = FROM_PROJECT, .file = owner });
    if (!path_within(launch.workspace, base))
        return false;
    /* Even a version that was once approved does not replace a guard's script unasked. */
    CONFIG_EACH (other, guard ? FROM_PROJECT : 0, "script")
        other->origin = streq(other->file, file) ? FROM_UNTRUSTED : FROM_PROJECT;

    struct setting *setting =
        config_add(FROM_UNTRUSTED, file, strv_items(&key), json_text(json, "value"));
    strv_add_all(&setting->detail, strv_items(&detail));
    setting->held = true;
    setting->origin = effect_of(setting) & GUARDS ? FROM_PROJECT : FROM_UNTRUSTED;
    if (guard && !read_script(setting->value, &setting->content)) {
        ui_notice(NOTICE_WARNING, "the approved copy of %s is lost: %m", file);
        buf_puts(&setting->content, "#!/bin/sh\nexit 127\n");
    }
    return true;
}

/* Every ancestor counts, since a tool can move the root by making a repository. */
static void restore_others(const char *directory) {
    AUTO_FREE char *parent = path_normal("..", directory, "/");
    AUTO_STRV struct strv held = { 0 };
    if (!streq(directory, "/"))
        restore_others(parent);
    if (!streq(directory, project_root()))
        store_recall(directory, "held", &held);
    STRV_EACH (item, &held)
        restore(item, directory);
}

static void hold(const struct strv *items, const struct strv *released) {
    AUTO_STRV struct strv add = { 0 }, remove = { 0 }, before = state.held;
    state.held = none;
    STRV_EACH (item, &before)
        if (among(released, item))
            pairs_add(&remove, "held", item);
        else
            strv_add(&state.held, item);
    STRV_EACH (item, items)
        if (!among(&before, item)) {
            pairs_add(&add, "held", item);
            strv_add(&state.held, item);
        }
    strv_sort(&state.held);
    if (add.len + remove.len > 0)
        store_amend(project_root(), strv_items(&remove), strv_items(&add));
}

void trust_apply(void) {
    AUTO_STRV struct strv in_force = { 0 }, hashes = { 0 }, inherited = { 0 };
    /* A new worktree starts with what its main one holds, whichever branch it is on. */
    if (!state.recalled && !store_recall(project_root(), "held", &state.held))
        store_recall(project_identity(), "held", &inherited);
    state.recalled = true;
    hold(&inherited, &none);

    CONFIG_EACH (setting, FROM_PROJECT_FILES, NULL)
        setting->origin = setting->held ? FROM_NOWHERE : FROM_UNTRUSTED;
    list_items(&state.present, LOOSENS | TIGHTENS, 0);
    list_items(&state.loosening, LOOSENS, 0);
    AUTO_FREE char *content = strv_join(&state.loosening, "\n");
    hash_text(content, strlen(content), state.hash);
    store_recall(project_identity(), "trusted", &hashes);
    state.trusted = !*content || among(&hashes, state.hash) || streq(state.accepted, state.hash);
    CONFIG_EACH (setting, state.trusted ? FROM_UNTRUSTED : 0, NULL)
        setting->origin = effect_of(setting) & LOOSENS ? FROM_PROJECT : FROM_UNTRUSTED;

    list_items(&in_force, TIGHTENS, GUARDS);
    restore_others(launch.workspace);
    strv_free(&state.removed);
    STRV_EACH (item, &state.held)
        if (!among(&in_force, item) && restore(item, project_root()) &&
            !among(&state.present, item))
            strv_add(&state.removed, item);
    list_items(&in_force, TIGHTENS, GUARDS); /* less the scripts that a held one displaced */
    hold(&in_force, &none);
}

bool trust_is_pending(void) {
    return !state.trusted || state.removed.len > 0;
}

bool trust_is_skipped(const struct setting *setting) {
    return setting->origin == FROM_UNTRUSTED && !setting->held && !(effect_of(setting) & TIGHTENS);
}

static void add_change(struct strv *changes, const char *sign, const char *item, size_t *shown) {
    AUTO_JSON cJSON *json = json_parse(item, strlen(item), NULL);
    AUTO_BUF struct buf content = { 0 }, text = { 0 };
    pairs_add(changes, sign, item);
    if (!strstr(item, SCRIPT_KEY) || !read_script(json_text(json, "value"), &content) ||
        *shown + content.len > SHOWN_LIMIT)
        return;
    *shown += content.len;
    text_add_visible(&text, content.data, content.len);
    pairs_add(changes, json_text(json, "value"), buf_text(&text));
}

char *trust_difference(void) {
    AUTO_STRV struct strv accepted = { 0 }, granted = { 0 }, changes = { 0 }, facts = { 0 };
    size_t shown = 0;
    char *cause = NULL;
    if (!state.trusted)
        store_recall(project_identity(), "accepted", &accepted);
    list_items(&granted, 0, LOOSENS);
    STRV_EACH (item, &state.loosening)
        if (!among(&accepted, item) && !among(&granted, item))
            add_change(&changes, "+", item, &shown);
    STRV_EACH (item, &state.removed)
        add_change(&changes, "-", item, &shown);
    STRV_EACH (item, &accepted)
        if (!among(&state.present, item) && !among(&state.removed, item))
            add_change(&changes, "-", item, &shown);
    if (!cell_query(boundary_shell(), "difference", &changes, &facts, NULL, &cause))
        fatal("%s", cause);
    return xstrdup(pairs_text(&facts, "text"));
}

void trust_accept(void) {
    AUTO_FREE char *scripts = xasprintf("%s/projects/scripts", launch.kigi_home);
    AUTO_STRV struct strv add = { 0 };
    CONFIG_EACH (script, FROM_UNTRUSTED, "script") {
        AUTO_FREE char *copy = xasprintf("%s/%s", scripts, script->value);
        if (file_make_directories(scripts))
            file_replace(copy, buf_text(&script->content), script->content.len);
    }
    strv_add_all(&add, WORDS("directory", project_identity(), "trusted", state.hash));
    STRV_EACH (item, &state.loosening)
        pairs_add(&add, "accepted", item);
    store_amend(project_identity(), WORDS("accepted", ""), strv_items(&add));
    hold(&none, &state.removed);
    AUDIT("trust", "project", project_identity(), "hash", state.hash);
    memcpy(state.accepted, state.hash, sizeof(state.hash));
    trust_apply();
}

void trust_revoke(void) {
    AUTO_STRV struct strv guards = { 0 };
    store_amend(project_identity(),
        WORDS("trusted", "", "accepted", "", "offered", "", "allowed", "", "outside", ""), NULL);
    STRV_EACH (item, &state.held)
        if (strstr(item, SCRIPT_KEY) || strstr(item, "\"key\":[\"hook\","))
            strv_add(&guards, item);
    hold(&none, &guards);
    AUDIT("distrust", "project", project_identity());
    state.accepted[0] = '\0';
    trust_apply();
}

void trust_settle(void) {
    if (!trust_is_pending())
        return;
    AUTO_FREE char *difference = launch_flag("trust") ? NULL : trust_difference();
    AUTO_FREE char *title = xasprintf("Trust these settings of %s?", project_root());
    if (!difference || ui_confirm("trust", title, difference, "Trust them"))
        trust_accept();
    else
        ui_notice(NOTICE_WARNING,
            "this project's files are not trusted as they are: what they add (+) is "
            "skipped, and "
            "restrictions that they drop (-) still hold. Review them with `kigi "
            "trust`.\n%.2000s",
            difference);
}
