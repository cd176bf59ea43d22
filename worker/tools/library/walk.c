#include "worker/tools/library/walk.h"

#include <dirent.h>
#include <sys/stat.h>

#include "worker/tools/path.h"

#define DEPTH_LIMIT 5
#define VISIT_LIMIT 10000

bool walk_is_markdown(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".md") == 0;
}

/* Fills in info for what path leads to, and notes a link. */
static bool look(struct walk *walk, const char *path, struct stat *info) {
    if (++walk->visited > VISIT_LIMIT || lstat(path, info) < 0)
        return false;
    if (S_ISLNK(info->st_mode)) {
        strv_add(&walk->links, path);
        stat(path, info);
    }
    return true;
}

static bool add_skill(struct walk *walk, const char *directory) {
    for (const char *const *name = WORDS("SKILL.md", "skill.md", "Skill.md", "SKILL.MD"); *name;
         name++) {
        AUTO_FREE char *file = path_join(directory, *name);
        if (look(walk, file, &(struct stat){ 0 })) {
            strv_add(&walk->files, file);
            return true;
        }
    }
    return false;
}

static int is_wanted(const struct dirent *entry) {
    return entry->d_name[0] != '.' &&
        word_index(WORDS("node_modules", "README.md"), entry->d_name) < 0;
}

/* type is what its directory said of it, which spares most entries a system call. */
static void descend(struct walk *walk, const char *path, unsigned char type, int depth) {
    struct stat info = { .st_mode = DTTOIF(type) };
    if (type == DT_DIR || type == DT_REG ? ++walk->visited > VISIT_LIMIT : !look(walk, path, &info))
        return;
    if (!S_ISDIR(info.st_mode)) {
        if (walk_is_markdown(path) && (depth == 0 || !walk->skills))
            strv_add(&walk->files, path);
        return;
    }
    if ((walk->skills && add_skill(walk, path)) || depth == DEPTH_LIMIT)
        return;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_wanted, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *entry = path_join(path, entries[i]->d_name);
        if (!walk->skills || entries[i]->d_type != DT_REG)
            descend(walk, entry, entries[i]->d_type, depth + 1);
        free(entries[i]);
    }
    free(entries);
}

bool walk_add(struct walk *walk, const char *path) {
    descend(walk, path, DT_UNKNOWN, 0);
    return walk->visited <= VISIT_LIMIT;
}

void walk_free(struct walk *walk) {
    strv_free(&walk->files);
    strv_free(&walk->links);
}

void walk_children(const char *directory, struct strv *children) {
    DIR *stream = opendir(directory);
    if (stream == NULL)
        return;
    AUTO_STRV struct strv found = { 0 };
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            strv_adopt(&found, path_join(directory, entry->d_name));
    closedir(stream);
    strv_sort(&found);
    strv_add_all(children, strv_items(&found));
}
