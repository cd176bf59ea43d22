/* Checkpoints are ranked from the latest, and each object takes the rank of the first to need it.
 */
#include "worker/checkpoint/prune.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "worker/checkpoint/scan.h"
#include "worker/checkpoint/tree.h"

#define DEFAULT_DAYS 30
#define DAY_SECS 86400
#define PACK_LIMIT 64

struct root {
    struct digest digest;
    struct timespec taken;
};

static int latest_first(const void *one, const void *other) {
    const struct timespec *a = &((const struct root *)one)->taken,
                          *b = &((const struct root *)other)->taken;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static size_t list_roots(struct root **roots) {
    size_t count = 0;
    DIR *listing = fdopendir(openat(store_directory(), ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct digest digest;
        struct stat info;
        if (!digest_parse(entry->d_name, &digest) ||
            fstatat(store_directory(), entry->d_name, &info, 0) < 0)
            continue;
        if ((count & (count - 1)) == 0)
            *roots = xreallocarray(*roots, count * 2 + 1, sizeof(**roots));
        (*roots)[count++] = (struct root){ digest, info.st_mtim };
    }
    if (listing)
        closedir(listing);
    if (count > 1)
        qsort(*roots, count, sizeof(**roots), latest_first);
    return count;
}

/* Returns the bytes that no earlier rank has claimed. */
static int64_t rank_tree(const struct digest *digest, uint32_t rank) {
    AUTO_TREE struct tree tree = { 0 };
    int64_t bytes = store_rank(digest, rank);
    if (store_visit(digest))
        tree_load(&tree, digest);
    for (size_t i = 0; i < tree.len; i++) {
        const struct state *state = &tree.entry[i].state;
        bytes += state->kind == KIND_DIRECTORY ? rank_tree(&state->digest, rank)
                                               : store_rank(&state->digest, rank);
    }
    return bytes;
}

static time_t cutoff_for(const struct call *call) {
    int64_t own = pairs_num(&call->options, "checkpoints.keep_days", DEFAULT_DAYS),
            most = pairs_num(&call->options, "session.keep_days", own);
    return time(NULL) - MIN(own, most) * DAY_SECS;
}

void prune_store(const struct call *call) {
    AUTO_FREE struct root *roots = NULL;
    size_t count = list_roots(&roots), kept = 0;
    time_t cutoff = cutoff_for(call);
    int64_t limit = scan_store_limit(call), bytes = 0;
    /* A day's grace, and a quarter of the room, so that it is not due again at the next turn. */
    if (count == 0 ||
        (roots[count - 1].taken.tv_sec >= cutoff - DAY_SECS && store_bytes() <= limit &&
            store_pack_count() <= PACK_LIMIT))
        return;
    int64_t room = store_bytes() > limit ? limit / 4 * 3 : limit;
    while (kept < count && roots[kept].taken.tv_sec >= cutoff) {
        bytes += rank_tree(&roots[kept].digest, (uint32_t)kept + 1);
        if (bytes > room && kept > 0)
            break;
        kept++;
    }
    for (size_t i = kept; i < count; i++)
        store_forget(&roots[i].digest);
    store_sweep((uint32_t)kept);
}
