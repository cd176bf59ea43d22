/* Pointing programs at the proxy and the private directories, and git away from the masks. */
#include "worker/cell/environment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "lib/file.h"
#include "policy/glob.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/guard.h"
#include "worker/cell/identity.h"
#include "worker/cell/index.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/offer.h"
#include "worker/cell/work/setting.h"

#define GIT_INDEX_LIMIT (256U << 20)

static struct {
    size_t masks;
    bool any, tracked;
    char *top; /* the work tree whose index is loaded, while the list is being made */
    struct buf index;
} excluded;

static void set_each(struct strv *pairs, const char *const *names, const char *value) {
    for (; *names; names++)
        pairs_set(pairs, *names, value);
}

static void set_proxy(struct strv *pairs) {
    AUTO_FREE char *http = xasprintf("http://127.0.0.1:%d", PROXY_PORT);
    AUTO_FREE char *socks = xasprintf("socks5h://127.0.0.1:%d", PROXY_PORT);
    set_each(pairs, WORDS("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"), http);
    set_each(pairs, WORDS("ALL_PROXY", "all_proxy"), socks);
    set_each(pairs, WORDS("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1");
    pairs_set(pairs, "NODE_USE_ENV_PROXY", "1");
}

static char *find_work_tree(const char *path) {
    for (char *top = path_parent(path);;) {
        AUTO_FREE char *dot_git = path_join(top, ".git");
        if (access(dot_git, F_OK) == 0)
            return top;
        AUTO_FREE char *below = top;
        if (streq(below, "/"))
            return NULL;
        top = path_parent(below);
    }
}

/* Only decides whether git compares less of each file's status, so a wrong yes does no harm. */
static bool seems_tracked(const char *top, const char *relative) {
    if (!streq(excluded.top, top)) {
        AUTO_FREE char *named = gitfile_pointer(top, ".git");
        AUTO_FREE char *git = gitfile_path(named ? named : ".git", top, plan.home);
        AUTO_FREE char *path = path_join(git, "index");
        xreplace(&excluded.top, top);
        buf_free(&excluded.index);
        file_read(AT_FDCWD, path, GIT_INDEX_LIMIT, &excluded.index);
    }
    return memmem(buf_text(&excluded.index), excluded.index.len, relative, strlen(relative) + 1);
}

static void exclude(struct buf *text, const char *path) {
    AUTO_FREE char *top = find_work_tree(path);
    /* Without a repository yet, a tool's git init will most likely be at the top. */
    const char *base = top ? top : plan.sandbox.workspace;
    if (!path_within(path, base) || streq(path, base))
        return;
    const char *relative = path + strlen(base) + !streq(base, "/");
    buf_puts(text, "\n/");
    for (const char *at = relative; *at; at++) {
        if (strchr("*?[\\ ", *at))
            buf_putc(text, '\\');
        buf_add(text, *at == '\n' ? "?" : at, 1);
    }
    excluded.any = true;
    excluded.tracked = excluded.tracked || (top && seems_tracked(top, relative));
}

static void exclude_named(struct buf *text, const struct strv *paths) {
    STRV_EACH (path, paths)
        if (!path_is_pattern(path) &&
            (plan_writes(path) || path_within(path, plan.sandbox.workspace)))
            exclude(text, path);
}

/* An unreadable file makes "git add -A" fail, unless git ignores it. */
static void publish_excludes(void) {
    AUTO_BUF struct buf text = { 0 };
    buf_puts(&text, buf_text(&identity.excludes));
    STRV_EACH (path, index_masks())
        exclude(&text, path);
    exclude_named(&text, &plan.deny);
    exclude_named(&text, &plan.hidden);
    buf_putc(&text, '\n');
    xreplace(&excluded.top, NULL);
    buf_free(&excluded.index);
    if (excluded.any)
        guard_publish("git-excludes", buf_text(&text));
}

static void set_git(struct strv *pairs, const char *key, const char *value) {
    int64_t count = pairs_num(pairs, "GIT_CONFIG_COUNT", 0);
    AUTO_FREE char *key_name = xasprintf("GIT_CONFIG_KEY_%" PRId64, count);
    AUTO_FREE char *value_name = xasprintf("GIT_CONFIG_VALUE_%" PRId64, count);
    AUTO_FREE char *total = xasprintf("%" PRId64, count + 1);
    pairs_set(pairs, key_name, key);
    pairs_set(pairs, value_name, value);
    pairs_set(pairs, "GIT_CONFIG_COUNT", total);
}

static void set_confined(struct strv *pairs) {
    set_proxy(pairs);
    net_refresh(pairs);
    pairs_set(pairs, "TMPDIR", plan.temp);
    /* Even a headless Chromium needs a profile, and ~/.config is read-only. */
    pairs_set(pairs, "CHROME_CONFIG_HOME", plan.temp);
    /* No hard link leads from a cache to the workspace, and uv would warn of it each time. */
    pairs_set(pairs, "UV_LINK_MODE", "copy");
    /* The directories between the two may be the cell's own, and so another file system. */
    if (plan.repository && !streq(plan.repository, plan.sandbox.workspace))
        pairs_set(pairs, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");
    AUTO_FREE char *usual = path_join(plan.home, ".cache");
    const char *moved = pairs_get(pairs, "XDG_CACHE_HOME");
    enum place_kind kind = plan_find(moved ? moved : usual)->kind;
    if (kind != PLACE_CACHE && kind != PLACE_WRITE) {
        AUTO_FREE char *cache = path_join(plan.temp, ".cache");
        pairs_set(pairs, "XDG_CACHE_HOME", cache);
    }

    if (excluded.masks != index_masks()->len + 1) {
        excluded.masks = index_masks()->len + 1;
        publish_excludes();
    }
    if (excluded.any)
        set_git(pairs, "core.excludesFile", PLAN_OWN_DIRECTORY "/git-excludes");
    if (excluded.tracked) {
        /* A mask has the size and time of its file, but another inode. */
        set_git(pairs, "core.checkStat", "minimal");
        set_git(pairs, "core.trustCtime", "false");
    }
}

void environment_build(struct strv *entries) {
    AUTO_STRV struct strv pairs = { 0 };
    strv_add_all(&pairs, strv_items(&plan.environment));
    if (setting_flag("outside", false))
        offer_sift(&pairs);
    pairs_set(&pairs, "PWD", plan.sandbox.workspace);
    if (plan.sandbox.enabled)
        set_confined(&pairs);
    tier_set_variables(&pairs);
    PAIRS_EACH (name, value, &pairs)
        strv_adopt(entries, xasprintf("%s=%s", name, value));
}
