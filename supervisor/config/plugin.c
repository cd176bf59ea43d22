#include "supervisor/includes.h"

#include <ftw.h>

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
    if (!cell || (!managing && !cell_gather(cell, "plugins", NULL, temp_list(), add_settings)))
        config_fault("%s", last_failure);
    config_end_parser();
}

/* After a fault the earlier settings stay, since one that went missing may be a guard. */
bool plugin_reload(bool with_hooks) {
    config_begin();
    CONFIG_EACH (setting, FROM_USER, "*")
        setting->replaced = strstr(setting->file, "/plugin:");
    if (with_hooks)
        config_replace_hooks();
    plugin_load(boundary_cell(false));
    const char *fault = config_commit() ? NULL : last_failure;
    subagent_stop_all();
    mcp_renew(false);
    return fault == NULL || temp_set_failure(fault);
}

struct chan *plugin_start(struct job *job) {
    const struct strv *needs = cell_query(boundary_cell(false), "plugin_needs", job->arguments);
    if (needs == NULL)
        return NULL;
    struct strv *grants = temp_list();
    PAIRS_EACH (what, grant, needs)
        pairs_add(grants, grant, what);
    offer.job = *job;
    offer.chan = cell_job(annex_cell("plugins", grants, 0), job);
    chan_set_state(offer.chan, PLUGIN_STATE);
    return offer.chan;
}

/* Only tries them, so that no plugin is installed that would stop the next launch. */
void plugin_on_settings(void *errand, struct msg *msg) {
    config_begin();
    config_parse(FROM_NOWHERE, "hooks", MSG_TEXT(msg, 0), msg->field[1].bytes);
    config_end_parser();
    if (!config_commit())
        offer.job.peer->ended(errand, last_failure);
}

/* It makes plain files in a new directory, so there is no link to follow. */
static bool write_files(const char *top) {
    size_t at = 0;
    PAIRS_EACH (name, form, &offer.files) {
        const char *path = temp(path_normal(name, top, "/")), *parent = temp_path("..", path);
        size_t len = strtoul(form + (*form == 'x'), NULL, 10);
        int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode = *form == 'x' ? 0700 : 0600;
        bool sound = path_within(parent, top) && len <= offer.bytes.len - at;
        AUTO_CLOSE int fd = sound && file_make_directories(parent) ? open(path, flags, mode) : -1;
        if (fd < 0 || !file_write_fd(fd, buf_text(&offer.bytes) + at, len))
            return false;
        at += len;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    return remove(path);
}

/* Leaves what it replaces under either name. NFS cannot exchange two, and takes two steps. */
static bool put_in_place(const char *new, const char *old) {
    if (offer.files.len == 0)
        return rename(offer.path, old) == 0;
    AUTO_CLOSE int written = write_files(new) ? open(new, O_RDONLY | O_CLOEXEC) : -1;
    return written >= 0 && syncfs(written) == 0 &&
        (renameat2(AT_FDCWD, new, AT_FDCWD, offer.path, RENAME_EXCHANGE) == 0 ||
            ((rename(offer.path, old) == 0 || errno == ENOENT) && rename(new, offer.path) == 0));
}

static void on_answer(void *errand, const char *choice, const char *reason) {
    const char *old = temp_text("%s/plugins/.old-%08x", launch.kigi_home, arc4random());
    const char *new = temp_text("%s.new", old);
    bool changed = streq(choice, "no") || errand != offer.job.context
        ? failure("nothing was changed") != NULL
        : put_in_place(new, old) || failure("cannot write %s: %m", offer.path);
    if (changed)
        AUDIT("plugin", "subject", offer.path, "change", offer.files.len ? "installed" : "removed");
    else
        rename(old, offer.path);
    nftw(new, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    nftw(old, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (changed && plugin_reload(false))
        chan_send(offer.chan, SUP_COMMIT);
    else
        offer.job.peer->ended(errand, last_failure);
}

bool plugin_on_install(void *errand, struct msg *msg) {
    const char *name = msg_text(msg), *title = msg_text(msg), *yes = msg_text(msg);
    struct bytes shown = msg_bytes(msg), bytes = msg->field[5].bytes;
    if (errand != offer.job.context || strchr(".", *name) || strchr(name, '/'))
        return false;
    ui_withdraw(errand);
    xreplace(&offer.path, temp_text("%s/plugins/%s", launch.kigi_home, name));
    strv_set(&offer.files, msg_list(msg));
    buf_free(&offer.bytes);
    buf_add(&offer.bytes, bytes.data, bytes.len);
    if (managing && launch_flag(offer.files.len ? "trust" : "yes"))
        on_answer(errand, "yes", "");
    else
        ui_ask("plugin", title, shown, WORDS("yes", yes), on_answer, errand);
    return true;
}

bool plugin_switch(const struct strv *words) {
    const char *kind = words->item[0], *name = words->item[2];
    bool off = streq(words->item[1], "disable");
    if (!revise_own(WORDS(off ? "+" : "-", kind, "disabled"), WORDS(name)))
        return false;
    CONFIG_EACH (entry, FROM_USER, temp_text("%s.disabled", kind))
        xreplace(&entry->value, streq(entry->value, name) ? "" : entry->value);
    config_add(FROM_USER, "this session", WORDS(kind, "disabled"), off ? name : "");
    if (streq(kind, "hooks"))
        subagent_stop_all();
    return !streq(kind, "plugins") || plugin_reload(false);
}

void plugin_subcommand(void) {
    managing = true;
    boundary_survey();
    boundary_choose();
    errand_run("plugin");
    /* The job has checked the words, and that there is such a plugin. */
    if (launch.operands.len == 2 && has_suffix(launch.operands.item[0], "able"))
        require(plugin_switch(strv_append(temp_words(WORDS("plugins")), &launch.operands)));
}
