#include "supervisor/includes.h"

enum { SCRIPT_LIMIT = 16 << 20, SHOWN_LIMIT = 1 << 20 };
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
    return sorted && bsearch(item, strv_items(sorted), sorted->len, sizeof(char *), compare);
}

/* The project's own settings that have the effect always, or once trusted. */
static struct strv *list_items(unsigned always, unsigned once_trusted) {
    struct strv *items = temp_list();
    CONFIG_EACH (setting, FROM_PROJECT_FILES, "*") {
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
    return items;
}

static const char *copy_path(const char *hash) {
    return temp_text("%s/projects/scripts/%s", launch.kigi_home, hash);
}

static bool read_script(const char *hash, struct buf *content) {
    CONFIG_EACH (script, FROM_PROJECT_FILES, "script")
        if (streq(script->value, hash) && !script->held) {
            buf_add(content, script->content.data, script->content.len);
            return true;
        }
    return file_read(AT_FDCWD, copy_path(hash), SCRIPT_LIMIT, content);
}

/* Puts a held item back in force. Returns whether it concerns this workspace. */
static bool restore(const char *item, const char *root) {
    AUTO_JSON cJSON *json = json_parse(item, strlen(item), NULL);
    AUTO_STRV struct strv key = { 0 }, detail = { 0 };
    json_strings(json, "key", &key);
    json_strings(json, "detail", &detail);
    const char *guard = pairs_get(&detail, "guard");
    char *file = temp(path_normal(json_text(json, "file"), root, "/"));
    char *owner = temp(path_normal(either(guard, file), root, "/"));
    if (!path_within(launch.workspace, config_base(&(struct setting){ FROM_PROJECT, 0, owner })))
        return false;
    /* Even a version that was once approved does not replace a guard's script unasked. */
    CONFIG_EACH (other, guard ? FROM_PROJECT : 0, "script")
        other->origin = streq(other->file, file) ? FROM_UNTRUSTED : FROM_PROJECT;

    struct setting *setting =
        config_add(FROM_UNTRUSTED, file, strv_items(&key), json_text(json, "value"));
    strv_set(&setting->detail, &detail);
    setting->held = true;
    setting->origin = effect_of(setting) & GUARDS ? FROM_PROJECT : FROM_UNTRUSTED;
    if (guard && !read_script(setting->value, &setting->content)) {
        ui_warn("the approved copy of %s is lost: %m", file);
        buf_puts(&setting->content, "#!/bin/sh\nexit 127\n");
    }
    return true;
}

/* Every ancestor counts, since a tool can move the root by making a repository. */
static void restore_others(const char *directory) {
    if (!streq(directory, "/"))
        restore_others(temp_path("..", directory));
    STRV_EACH (item, streq(directory, project_root()) ? NULL : store_recall(directory, "held"))
        restore(item, directory);
}

static void hold(const struct strv *items, const struct strv *released) {
    struct strv *add = temp_list(), *remove = temp_list(), *held = temp_list();
    STRV_EACH (item, &state.held)
        if (among(released, item))
            pairs_add(remove, "held", item);
        else
            strv_add(held, item);
    STRV_EACH (item, items)
        pairs_add(add, "held", among(&state.held, item) ? NULL : item);
    strv_sort(strv_set(&state.held, strv_append(held, pairs_values(add, "held"))));
    if (add->len + remove->len > 0)
        store_amend(project_root(), remove, add);
}

void trust_apply(void) {
    /* A new worktree starts with what its main one holds, whichever branch it is on. */
    if (!state.recalled && access(store_project_path(project_root()), F_OK) < 0)
        hold(store_recall(project_identity(), "held"), NULL);
    else if (!state.recalled)
        strv_set(&state.held, store_recall(project_root(), "held"));
    state.recalled = true;

    CONFIG_EACH (setting, FROM_PROJECT_FILES, "*")
        setting->origin = setting->held ? FROM_NOWHERE : FROM_UNTRUSTED;
    strv_set(&state.present, list_items(LOOSENS | TIGHTENS, 0));
    const char *content = temp(strv_join(strv_set(&state.loosening, list_items(LOOSENS, 0)), "\n"));
    hash_text(content, strlen(content), state.hash);
    state.trusted = among(store_recall(project_identity(), "trusted"), state.hash) || !*content ||
        streq(state.accepted, state.hash);
    CONFIG_EACH (setting, state.trusted ? FROM_UNTRUSTED : 0, "*")
        setting->origin = effect_of(setting) & LOOSENS ? FROM_PROJECT : FROM_UNTRUSTED;

    const struct strv *in_force = list_items(TIGHTENS, GUARDS);
    restore_others(launch.workspace);
    strv_free(&state.removed);
    STRV_EACH (item, &state.held)
        if (!among(in_force, item) && restore(item, project_root()) && !among(&state.present, item))
            strv_add(&state.removed, item);
    hold(list_items(TIGHTENS, GUARDS), NULL); /* less the scripts that a held one displaced */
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

const char *trust_difference(void) {
    struct strv *accepted = state.trusted ? NULL : store_recall(project_identity(), "accepted");
    struct strv *granted = list_items(0, LOOSENS), *changes = temp_list();
    size_t shown = 0;
    STRV_EACH (item, &state.loosening)
        if (!among(accepted, item) && !among(granted, item))
            add_change(changes, "+", item, &shown);
    STRV_EACH (item, &state.removed)
        add_change(changes, "-", item, &shown);
    STRV_EACH (item, accepted)
        if (!among(&state.present, item) && !among(&state.removed, item))
            add_change(changes, "-", item, &shown);
    return pairs_text(cell_require("difference", changes), "text");
}

void trust_accept(void) {
    CONFIG_EACH (script, FROM_UNTRUSTED, "script")
        if (file_make_directories(home_path("projects/scripts")))
            file_replace(copy_path(script->value), buf_text(&script->content), script->content.len);
    struct strv *add = PAIRS("directory", project_identity(), "trusted", state.hash);
    pairs_add_each(add, "accepted", &state.loosening);
    store_amend(project_identity(), PAIRS("accepted", ""), add);
    hold(NULL, &state.removed);
    AUDIT("trust", "project", project_identity(), "hash", state.hash);
    memcpy(state.accepted, state.hash, sizeof(state.hash));
    trust_apply();
}

void trust_revoke(void) {
    struct strv *guards = temp_list();
    store_amend(project_identity(),
        PAIRS("trusted", "", "accepted", "", "offered", "", "allowed", "", "outside", ""), NULL);
    STRV_EACH (item, &state.held)
        if (strstr(item, SCRIPT_KEY) || strstr(item, "\"key\":[\"hook\","))
            strv_add(guards, item);
    hold(NULL, guards);
    AUDIT("distrust", "project", project_identity());
    state.accepted[0] = '\0';
    trust_apply();
}

void trust_settle(void) {
    if (!trust_is_pending())
        return;
    const char *difference = launch_flag("trust") ? NULL : trust_difference();
    const char *title = temp_text("Trust these settings of %s?", project_root());
    if (!difference || ui_confirm("trust", title, difference, "Trust them"))
        trust_accept();
    else
        ui_warn(
            "this project's files are not trusted as they are: what they add (+) is skipped, and "
            "restrictions that they drop (-) still hold. Review them with `kigi trust`.\n%.2000s",
            difference);
}
