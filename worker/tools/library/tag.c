#include "worker/tools/library/tag.h"

#include "policy/glob.h"
#include "worker/cell/trail.h"
#include "worker/tools/library/plugin.h"
#include "worker/tools/library/source.h"

static bool make_tag(struct call *call, const char *root, const char *tag, char **cause) {
    AUTO_FREE char *said = NULL, *ref = xasprintf("refs/tags/%s", tag);
    bool force = call_flag(call, "force"), push = call_flag(call, "push");
    if (!source_git(call, root, WORDS("check-ref-format", ref), &said))
        return fail(cause, "git allows no tag named %s; change \"version\" in plugin.json", tag);
    if (!source_git(call, root, WORDS("status", "--porcelain", "--", "."), &said))
        return fail(cause, "cannot tag %s: %s", root, said);
    if (*said && !force)
        return fail(cause, "commit these changes first, or give --force:\n%s", said);
    if (!force && source_git(call, root, WORDS("show-ref", "--verify", "-q", ref), &said))
        return fail(cause, "%s exists; raise \"version\" in plugin.json, or give --force", tag);
    if (call_flag(call, "dry-run")) {
        buf_printf(&call->text, "Would tag %s%s.\n", tag, push ? ", and push it to origin" : "");
        return true;
    }
    if (!source_git(call, root, WORDS("tag", "-f", "-a", "-m", tag, tag), &said))
        return fail(cause, "cannot tag %s: %s", root, said);
    if (push &&
        !source_git(call, root, WORDS("push", "-q", "origin", ref, force ? "-f" : NULL), &said))
        return fail(cause, "tagged %s, but cannot push it: %s", tag, said);
    buf_printf(&call->text, "Tagged %s%s.\n", tag, push ? ", and pushed it to origin" : "");
    return true;
}

bool tag_release(struct call *call, const char *directory, char **cause) {
    AUTO_FREE char *path = path_normal(directory, call->cell->workspace, call->cell->home);
    struct plugin *plugin = plugin_open(call, path, path_name(path), NULL);
    const char *version = json_text(plugin->manifest, "version");
    AUTO_FREE char *tag = xasprintf("v%s", version + (*version == 'v'));
    if (plugin->fault || *version == '\0')
        fail(cause, "cannot tag %s: %s", path,
            plugin->fault ? plugin->fault : "it needs a plugin.json with a \"version\"");
    else
        make_tag(call, plugin->root, tag, cause);
    plugin_free_all(plugin);
    return *cause == NULL;
}
