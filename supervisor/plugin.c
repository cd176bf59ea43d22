#include "supervisor/includes.h"

#include <ftw.h>

#define SHELVED (FROM_USER << 8) /* out of sight, and not yet dropped */

/* The latest job, and what it offers. That is held here from the question to the answer. */
static struct {
    struct job job;
    struct chan *chan;
    char *path;
    struct strv files;
    struct buf bytes;
} offer;
static bool managing; /* as a subcommand, which a faulty plugin must not stop */

static void add_settings(const char *path, struct bytes text) {
    config_parse(FROM_USER, "hooks", path, text);
}

void plugin_load(struct cell *cell) {
    AUTO_FREE char *cause = NULL;
    if (cell && !managing && !cell_query(cell, "plugins", NULL, NULL, add_settings, &cause))
        config_fault("%s", cause);
    config_end_parser();
}

static bool is_reloaded(const struct setting *setting, bool with_hooks) {
    return setting->origin == FROM_USER &&
        (strstr(setting->file, "/plugin:") || (with_hooks && has_prefix(setting->name, "hook.")));
}

/* After a fault the earlier settings stay, since one that went missing may be a guard. */
bool plugin_reload(bool with_hooks, char **cause) {
    CONFIG_EACH (setting, FROM_USER, NULL)
        setting->origin = is_reloaded(setting, with_hooks) ? SHELVED : FROM_USER;
    config_excuse = cause;
    if (with_hooks)
        config_load_hooks();
    plugin_load(boundary_cell(false, cause));
    config_excuse = NULL;
    CONFIG_EACH (setting, *cause ? FROM_USER | SHELVED : 0, NULL)
        setting->origin = is_reloaded(setting, with_hooks) ? SHELVED : FROM_USER;
    config_drop(SHELVED);
    subagent_stop_all();
    mcp_renew(false);
    return *cause == NULL;
}

struct chan *plugin_start(struct job *job, char **cause) {
    AUTO_STRV struct strv needs = { 0 }, grants = { 0 };
    struct cell *cell = boundary_cell(false, cause);
    if (!cell || !cell_query(cell, "plugin_needs", job->arguments, &needs, NULL, cause))
        return NULL;
    PAIRS_EACH (what, grant, &needs)
        pairs_add(&grants, grant, what);
    offer.job = *job;
    if ((offer.chan = job_in_cell(job, annex_cell("plugins", &grants, 0, cause))))
        chan_set_state(offer.chan, PLUGIN_STATE);
    return offer.chan;
}

/* Only tries them, so that no plugin is installed that would stop the next launch. */
bool plugin_on_settings(void *errand, struct msg *msg) {
    AUTO_FREE char *cause = NULL;
    config_excuse = &cause;
    config_parse(FROM_NOWHERE, "hooks", msg->field[0].bytes.data, msg->field[1].bytes);
    config_excuse = NULL;
    config_end_parser();
    config_drop(FROM_NOWHERE);
    if (cause)
        offer.job.peer->ended(errand, cause);
    return true;
}

/* It makes plain files in a new directory, so there is no link to follow. */
static bool write_files(const char *top) {
    size_t at = 0;
    PAIRS_EACH (name, form, &offer.files) {
        AUTO_FREE char *path = path_normal(name, top, "/"), *parent = path_normal("..", path, "/");
        size_t len = strtoul(form + (*form == 'x'), NULL, 10);
        if (!path_within(parent, top) || len > offer.bytes.len - at ||
            !file_make_directories(parent))
            return false;
        AUTO_CLOSE int fd =
            open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, *form == 'x' ? 0700 : 0600);
        if (fd < 0 || !file_write_fd(fd, buf_text(&offer.bytes) + at, len))
            return false;
        at += len;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    return remove(path);
}

/* Leaves what it replaces under either name. NFS cannot exchange two, so there it takes two steps.
 */
static bool put_in_place(const char *new, const char *old) {
    if (offer.files.len == 0)
        return rename(offer.path, old) == 0;
    AUTO_CLOSE int written = write_files(new) ? open(new, O_RDONLY | O_CLOEXEC) : -1;
    return written >= 0 && syncfs(written) == 0 &&
        (renameat2(AT_FDCWD, new, AT_FDCWD, offer.path, RENAME_EXCHANGE) == 0 ||
            ((rename(offer.path, old) == 0 || errno == ENOENT) && rename(new, offer.path) == 0));
}

static void on_answer(void *errand, const char *choice, const char *reason) {
    AUTO_FREE char *cause = NULL,
                   *old = xasprintf("%s/plugins/.old-%08x", launch.kigi_home, arc4random()),
                   *new = xasprintf("%s.new", old);
    if (streq(choice, "no") || errand != offer.job.context)
        fail(&cause, "nothing was changed");
    else if (!put_in_place(new, old))
        fail(&cause, "cannot write %s: %m", offer.path);
    else
        AUDIT("plugin", "subject", offer.path, "change", offer.files.len ? "installed" : "removed");
    if (cause)
        rename(old, offer.path);
    nftw(new, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    nftw(old, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (cause || !plugin_reload(false, &cause))
        offer.job.peer->ended(errand, cause);
    else
        chan_send(offer.chan, SUP_COMMIT);
}

bool plugin_on_install(void *errand, struct msg *msg) {
    const char *name = msg_text(msg), *title = msg_text(msg), *yes = msg_text(msg);
    struct bytes shown = msg_bytes(msg), bytes = msg->field[5].bytes;
    if (errand != offer.job.context || strchr(".", *name) || strchr(name, '/'))
        return false;
    ui_withdraw(errand);
    free(offer.path);
    strv_free(&offer.files);
    buf_free(&offer.bytes);
    offer.path = xasprintf("%s/plugins/%s", launch.kigi_home, name);
    strv_add_all(&offer.files, strv_items(msg_list(msg)));
    buf_add(&offer.bytes, bytes.data, bytes.len);
    if (managing && launch_flag(offer.files.len ? "trust" : "yes"))
        on_answer(errand, "yes", "");
    else
        ui_ask("plugin", title, shown, WORDS("yes", yes), on_answer, errand);
    return true;
}

bool plugin_switch(const struct strv *words, char **reply) {
    const char *const *key = WORDS(words->item[0], "disabled"), *name = words->item[2];
    AUTO_FREE char *setting = xasprintf("%s.disabled", key[0]);
    bool off = streq(words->item[1], "disable");
    AUTO_FREE char *text =
        revise_text(NULL, NULL, WORDS(off ? "+" : "-", key[0], key[1]), WORDS(name), reply);
    if (!revise_save(text, reply))
        return false;
    CONFIG_EACH (entry, FROM_USER, setting)
        xreplace(&entry->value, streq(entry->value, name) ? "" : entry->value);
    config_add(FROM_USER, "this session", key, off ? name : "");
    if (streq(key[0], "hooks"))
        subagent_stop_all();
    return !streq(key[0], "plugins") || plugin_reload(false, reply);
}

int plugin_subcommand(void) {
    AUTO_STRV struct strv words = { 0 };
    AUTO_FREE char *cause = NULL;
    managing = true;
    boundary_survey();
    boundary_choose();
    errand_run("plugin");
    /* The job has checked the words, and that there is such a plugin. */
    strv_add(&words, "plugins");
    strv_add_all(&words, strv_items(&launch.operands));
    if (words.len == 3 && has_suffix(words.item[1], "able") && !plugin_switch(&words, &cause))
        fatal("%s", cause);
    return 0;
}
