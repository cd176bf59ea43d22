#include "supervisor/trust.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "supervisor/audit.h"
#include "supervisor/config.h"
#include "supervisor/home.h"
#include "supervisor/launch.h"
#include "supervisor/project.h"
#include "supervisor/store.h"
#include "supervisor/ui.h"

#define SCRIPT_LIMIT (16 << 20)

enum effect {
	LOOSENS = 1,  /* part of what is trusted */
	TIGHTENS = 2, /* held from the moment it is seen */
	GUARDS = 4,   /* held once it is trusted */
};

/* The first row that matches decides. A NULL value matches any. */
static const struct {
	const char *name, *value;
	unsigned effect;
} effects[] = {
	{ "permission.deny", NULL, TIGHTENS },
	{ "permission.ask", NULL, TIGHTENS },
	{ "permission.mode", "dontAsk", TIGHTENS },
	{ "sandbox.deny", NULL, TIGHTENS },
	{ "sandbox.profile", "strict", TIGHTENS },
	{ "sandbox.profile", "read-only", TIGHTENS },
	{ "sandbox.profile", NULL, LOOSENS | TIGHTENS },
	{ "*.network", "deny", TIGHTENS },
	{ "*.network", "allowlist", LOOSENS | TIGHTENS },
	{ "profiles.*.deny", NULL, TIGHTENS },
	{ "profiles.*.restrict_network", "true", TIGHTENS },
	{ "profiles.*.extends", NULL, LOOSENS | TIGHTENS },
	{ "profiles.*.read_only", NULL, LOOSENS | TIGHTENS },
	{ "hook.PreToolUse", NULL, LOOSENS | GUARDS },
	{ "script", NULL, LOOSENS | GUARDS },
	{ "*", NULL, LOOSENS },
};

/* An item is a setting as one line of JSON, with its file relative to the root. */
static struct {
	struct strv present, loosening, holdable; /* in the files now */
	struct strv removed;                      /* held for this root, but in the files no more */
	char hash[HASH_TEXT_SIZE];
	char accepted[HASH_TEXT_SIZE]; /* in this process, in case that cannot be saved */
	bool trusted;
} state;

static unsigned effect_of(const struct setting *setting)
{
	size_t i = 0;
	while (fnmatch(effects[i].name, setting->name, 0) != 0 ||
	    (effects[i].value && !streq(effects[i].value, setting->value)))
		i++;
	return *setting->value ? effects[i].effect : 0;
}

static char *item_from(const struct setting *setting)
{
	AUTO_JSON cJSON *json = cJSON_CreateObject();
	struct buf item = { 0 };
	const char *file = setting->file + strlen(project_root());
	cJSON_AddStringToObject(json, "file", file + (*file == '/'));
	json_add_strings(json, "key", &setting->key);
	cJSON_AddStringToObject(json, "value", setting->value);
	json_add_strings(json, "detail", &setting->detail);
	json_print(&item, json);
	return buf_take(&item);
}

static char *script_path(const char *hash)
{
	return xasprintf("%s/projects/scripts/%s", launch.kigi_home, hash);
}

/* Puts a held item back in force. Returns whether it concerns this workspace. */
static bool restore(const char *item, const char *root)
{
	AUTO_JSON cJSON *json = json_parse(item, strlen(item), NULL);
	AUTO_STRV struct strv key = { 0 };
	AUTO_FREE char *file = path_normal(json_text(json, "file"), root, "/");
	json_strings(json, "key", &key);
	AUTO_FREE char *name = strv_join(&key, ".");
	bool script = streq(name, "script"), guard = script || has_prefix(name, "hook.");
	AUTO_FREE char *base =
	    config_base(&(struct setting){ .origin = FROM_PROJECT, .file = file });
	if (!script && !path_within(launch.workspace, base))
		return false;
	CONFIG_EACH (other, script ? FROM_PROJECT : 0, "script")
		if (streq(other->file, file))
			return false;

	struct setting *setting = config_add(guard ? FROM_PROJECT : FROM_UNTRUSTED, file,
	    strv_items(&key), json_text(json, "value"));
	json_strings(json, "detail", &setting->detail);
	AUTO_FREE char *copy = script_path(setting->value);
	if (script && !file_read(AT_FDCWD, copy, SCRIPT_LIMIT, &setting->content))
		fatal("cannot read %s, the approved copy of %s: %m", copy, file);
	return true;
}

/* Every ancestor counts, since a tool can move the root by making a repository. */
static void restore_held(const char *directory, const struct strv *in_force)
{
	AUTO_FREE char *path = store_project_path(directory),
		       *parent = path_normal("..", directory, "/");
	AUTO_STRV struct strv stored = { 0 };
	bool is_root = streq(directory, project_root());
	if (!streq(directory, "/"))
		restore_held(parent, in_force);
	store_require(path, &stored);
	PAIRS_EACH (name, item, &stored)
		if (streq(name, "held") && !(is_root && strv_has(in_force, item)) &&
		    restore(item, directory) && is_root && !strv_has(&state.present, item))
			strv_add(&state.removed, item);
}

static void add_as(
    struct strv *pairs, const char *name, const struct strv *items, const struct strv *but)
{
	STRV_EACH (item, items)
		if (but == NULL || !strv_has(but, item))
			pairs_add(pairs, name, item);
}

static void hold(const struct strv *items, const struct strv *released)
{
	AUTO_FREE char *path = store_project_path(project_root());
	AUTO_STRV struct strv stored = { 0 }, add = { 0 }, remove = { 0 }, held = { 0 };
	store_require(path, &stored);
	PAIRS_EACH (name, item, &stored)
		if (streq(name, "held"))
			strv_add(&held, item);
	add_as(&add, "held", items, &held);
	if (released)
		add_as(&remove, "held", released, NULL);
	if (add.len + remove.len > 0)
		store_change(path, strv_items(&remove), strv_items(&add));
}

static void read_present(struct strv *tightening)
{
	strv_free(&state.present);
	strv_free(&state.loosening);
	strv_free(&state.holdable);
	strv_free(&state.removed);
	CONFIG_EACH (setting, FROM_UNTRUSTED, NULL) {
		AUTO_FREE char *item = item_from(setting);
		unsigned effect = effect_of(setting);
		strv_add(&state.present, item);
		if (effect & LOOSENS)
			strv_add(&state.loosening, item);
		if (effect & TIGHTENS)
			strv_add(tightening, item);
		if (effect & (TIGHTENS | GUARDS))
			strv_add(&state.holdable, item);
	}
	AUTO_FREE char *content = strv_join(&state.loosening, "\n");
	hash_text(content, strlen(content), state.hash);
}

void trust_apply(void)
{
	AUTO_STRV struct strv tightening = { 0 }, stored = { 0 };
	AUTO_FREE char *path = store_project_path(project_identity());
	read_present(&tightening);
	store_require(path, &stored);
	state.trusted = state.loosening.len == 0 || strv_has(&stored, state.hash) ||
	    streq(state.accepted, state.hash);
	CONFIG_EACH (setting, state.trusted ? FROM_UNTRUSTED : 0, NULL)
		setting->origin = effect_of(setting) & LOOSENS ? FROM_PROJECT : FROM_UNTRUSTED;
	const struct strv *in_force = state.trusted ? &state.holdable : &tightening;
	restore_held(launch.workspace, in_force);
	hold(in_force, NULL);
}

bool trust_is_pending(void)
{
	return !state.trusted || state.removed.len > 0;
}

bool trust_is_skipped(const struct setting *setting)
{
	return setting->origin == FROM_UNTRUSTED && !(effect_of(setting) & TIGHTENS);
}

static void describe(struct buf *out, char sign, const char *item)
{
	AUTO_JSON cJSON *json = json_parse(item, strlen(item), NULL);
	AUTO_STRV struct strv key = { 0 }, detail = { 0 };
	json_strings(json, "key", &key);
	json_strings(json, "detail", &detail);
	AUTO_FREE char *name = strv_join(&key, "."),
		       *file = path_normal(json_text(json, "file"), project_root(), "/");
	buf_printf(out, "%c %s: %s = ", sign, json_text(json, "file"), name);
	json_print(out, json_get(json, "value"));
	PAIRS_EACH (field, value, &detail) {
		buf_printf(out, " %s=", field);
		json_quote(out, value, strlen(value));
	}
	buf_putc(out, '\n');
	CONFIG_EACH (script, sign == '+' && streq(name, "script") ? FROM_UNTRUSTED : 0, "script") {
		AUTO_STRV struct strv lines = { 0 };
		if (streq(script->file, file))
			strv_split(&lines, buf_text(&script->content), "\r\n");
		STRV_EACH (line, &lines)
			buf_printf(out, "+     %s\n", line);
	}
}

char *trust_difference(void)
{
	AUTO_STRV struct strv stored = { 0 };
	AUTO_FREE char *path = store_project_path(project_identity());
	struct buf lines = { 0 };
	store_require(path, &stored);
	STRV_EACH (item, &state.removed)
		describe(&lines, '-', item);
	PAIRS_EACH (name, item, &stored)
		if (!state.trusted && streq(name, "accepted") && !strv_has(&state.present, item) &&
		    !strv_has(&state.removed, item))
			describe(&lines, '-', item);
	AUTO_STRV struct strv accepted = { 0 };
	PAIRS_EACH (name, item, &stored)
		if (streq(name, "accepted"))
			strv_add(&accepted, item);
	STRV_EACH (item, &state.loosening)
		if (!state.trusted && !strv_has(&accepted, item))
			describe(&lines, '+', item);
	return buf_take(&lines);
}

/* Drops what was restored, and decides again about what the files held. */
static void reapply(void)
{
	size_t count = 0;
	CONFIG_EACH (setting, FROM_PROJECT | FROM_UNTRUSTED, NULL)
		setting->origin = count++ < state.present.len ? FROM_UNTRUSTED : FROM_PROJECT;
	config_drop(FROM_PROJECT);
	trust_apply();
}

void trust_accept(void)
{
	AUTO_FREE char *path = store_project_path(project_identity()), *scripts = script_path("");
	AUTO_STRV struct strv add = { 0 };
	CONFIG_EACH (script, FROM_UNTRUSTED, "script") {
		AUTO_FREE char *copy = script_path(script->value);
		if (file_make_directories(scripts))
			file_replace(copy, buf_text(&script->content), script->content.len);
	}
	strv_add_all(&add, WORDS("directory", project_identity(), "trusted", state.hash));
	add_as(&add, "accepted", &state.loosening, NULL);
	store_change(path, WORDS("accepted", ""), strv_items(&add));
	hold(&state.holdable, &state.removed);
	AUDIT("trust", "project", project_identity(), "hash", state.hash);
	memcpy(state.accepted, state.hash, sizeof(state.hash));
	reapply();
}

void trust_revoke(void)
{
	AUTO_FREE char *path = store_project_path(project_identity()),
		       *held = store_project_path(project_root());
	store_change(path, WORDS("trusted", "", "accepted", ""), NULL);
	AUTO_STRV struct strv guards = { 0 };
	CONFIG_EACH (setting, FROM_PROJECT, NULL) {
		AUTO_FREE char *item =
		    path_within(setting->file, project_root()) ? item_from(setting) : NULL;
		pairs_add(&guards, "held", effect_of(setting) & GUARDS ? item : NULL);
	}
	store_change(held, strv_items(&guards), NULL);
	AUDIT("distrust", "project", project_identity());
	state.accepted[0] = '\0';
	reapply();
}

void trust_settle(void)
{
	if (!trust_is_pending())
		return;
	AUTO_FREE char *difference = trust_difference();
	AUTO_FREE char *title = xasprintf("Trust these settings of %s?", project_root());
	if (launch_flag("trust") || ui_confirm("trust", title, difference, "Trust them"))
		trust_accept();
	else
		ui_notice(NOTICE_WARNING,
		    "this project's files are not trusted as they are: what they add (+) is "
		    "skipped, and "
		    "restrictions that they drop (-) still hold. Review them with `kigi "
		    "trust`.\n%.2000s",
		    difference);
}
