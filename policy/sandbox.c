#include "policy/sandbox.h"

#include <sys/param.h>

const char *const network_names[] = { "deny", "allowlist", "allow", NULL };
static const char *const read_names[] = { "system", "but-secrets", "but-kigi", NULL };
static const char *const write_names[] = { "temp", "workspace", "but-kigi", NULL };
static const char *const truth_names[] = { "false", "true", NULL };

static const struct sandbox builtins[] = {
    { "workspace", READ_BUT_SECRETS, WRITE_WORKSPACE, NETWORK_ALLOWLIST, true },
    { "read-only", READ_BUT_SECRETS, WRITE_TEMP, NETWORK_DENY, true },
    { "strict", READ_SYSTEM, WRITE_WORKSPACE, NETWORK_DENY, true },
    { "devbox", READ_BUT_KIGI, WRITE_BUT_KIGI, NETWORK_ALLOW, true },
    { "off", READ_BUT_KIGI, WRITE_BUT_KIGI, NETWORK_ALLOW, false },
};

enum member_type { FLAG, SCOPE, STRING, STRINGS };

#define MEMBER(name) #name, offsetof(struct sandbox, name)
static const struct member {
    const char *name;
    size_t offset;
    enum member_type type;
    const char *const *names;
} members[] = {
    { MEMBER(enabled), FLAG, truth_names },
    { MEMBER(profile), STRING },
    { MEMBER(reads), SCOPE, read_names },
    { MEMBER(writes), SCOPE, write_names },
    { MEMBER(network), SCOPE, network_names },
    { MEMBER(read_only), STRINGS },
    { MEMBER(read_write), STRINGS },
    { MEMBER(protect), STRINGS },
    { MEMBER(deny), STRINGS },
    { MEMBER(hosts), STRINGS },
    { MEMBER(planning), FLAG, truth_names },
    { MEMBER(inspect_only), FLAG, truth_names },
    { MEMBER(workspace), STRING },
    { MEMBER(home), STRING },
    { MEMBER(kigi_home), STRING },
    { MEMBER(cache), STRING },
    { MEMBER(sealed), STRINGS },
    { MEMBER(secret), STRINGS },
    { MEMBER(settings), STRINGS },
    { 0 },
};

bool sandbox_set_builtin(struct sandbox *sandbox, const char *name) {
    for (size_t i = 0; i < NITEMS(builtins); i++)
        if (streq(builtins[i].profile, name)) {
            sandbox_copy(sandbox, &builtins[i]);
            return true;
        }
    return false;
}

void sandbox_narrow(struct sandbox *sandbox, const struct sandbox *limit) {
    sandbox->reads = MIN(sandbox->reads, limit->reads);
    sandbox->writes = MIN(sandbox->writes, limit->writes);
    sandbox->network = MIN(sandbox->network, limit->network);
}

static bool includes(const struct strv *all, const struct strv *some) {
    STRV_EACH (item, some)
        if (!strv_has(all, item))
            return false;
    return true;
}

/* More is sealed once the person's hooks have been read again. */
static bool seals_as_much(const struct sandbox *narrow, const struct sandbox *wide) {
    STRV_EACH (path, &wide->sealed)
        if (!strv_has(&narrow->sealed, path) && !path_within(path, wide->kigi_home))
            return false;
    return true;
}

bool sandbox_covers(const struct sandbox *wide, const struct sandbox *narrow) {
    if (!wide->enabled || !narrow->enabled)
        return !wide->enabled;
    return wide->planning <= narrow->planning && wide->reads >= narrow->reads &&
        wide->writes >= narrow->writes && includes(&wide->read_only, &narrow->read_only) &&
        includes(&wide->settings, &narrow->settings) && seals_as_much(narrow, wide) &&
        includes(&wide->read_write, &narrow->read_write) &&
        includes(&narrow->protect, &wide->protect) && includes(&narrow->deny, &wide->deny);
}

void sandbox_to_pairs(const struct sandbox *sandbox, struct strv *pairs) {
    for (const struct member *member = members; member->name; member++) {
        const void *slot = (const char *)sandbox + member->offset;
        if (member->type == FLAG)
            pairs_add(pairs, member->name, member->names[*(const bool *)slot]);
        else if (member->type == SCOPE)
            pairs_add(pairs, member->name, member->names[*(const unsigned *)slot]);
        else if (member->type == STRING)
            pairs_add(pairs, member->name, *(char *const *)slot);
        else
            STRV_EACH (item, slot)
                pairs_add(pairs, member->name, item);
    }
}

bool sandbox_from_pairs(struct sandbox *sandbox, const struct strv *pairs) {
    PAIRS_EACH (name, value, pairs) {
        const struct member *member = members;
        while (member->name && !streq(member->name, name))
            member++;
        int index = member->names ? word_index(member->names, value) : 0;
        void *slot = (char *)sandbox + member->offset;
        if (member->name == NULL || index < 0)
            return false;
        if (member->type == FLAG)
            *(bool *)slot = index;
        else if (member->type == SCOPE)
            *(unsigned *)slot = (unsigned)index;
        else if (member->type == STRING)
            xreplace(slot, value);
        else
            strv_add(slot, value);
    }
    return sandbox->profile && pairs_get(pairs, "enabled");
}

void sandbox_copy(struct sandbox *to, const struct sandbox *from) {
    AUTO_STRV struct strv pairs = { 0 };
    sandbox_to_pairs(from, &pairs);
    sandbox_free(to);
    sandbox_from_pairs(to, &pairs);
}

void sandbox_free(struct sandbox *sandbox) {
    for (const struct member *member = members; member->name; member++) {
        void *slot = (char *)sandbox + member->offset;
        if (member->type == STRING)
            free(*(char **)slot);
        else if (member->type == STRINGS)
            strv_free(slot);
    }
    *sandbox = (struct sandbox){ 0 };
}
