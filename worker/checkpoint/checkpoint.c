/* The checkpoint at a turn's start, and the one at its end that makes the receipt. */
#include "worker/checkpoint/checkpoint.h"

#include <sys/param.h>
#include <unistd.h>

#include "worker/checkpoint/prune.h"
#include "worker/checkpoint/scan.h"
#include "worker/checkpoint/tree.h"

#define RECEIPT_PATHS 500

const char *checkpoint_session(struct call *call) {
    const char *session = pairs_get(&call->options, "session");
    if (session == NULL)
        call_fail(call, "only a saved session has checkpoints");
    return session;
}

char *checkpoint_restoring_mark(struct call *call) {
    return xasprintf("restoring.%s", strrchr(checkpoint_session(call), '/') + 1);
}

/* The journal says that it was done, since it is written first. */
static void report_torn_rewind(struct call *call) {
    AUTO_FREE char *mark = checkpoint_restoring_mark(call);
    if (unlinkat(store_directory(), mark, 0) == 0)
        chan_send(call->chan, JOB_NOTICE,
            TEXT("the last rewind was interrupted, so only some files may be restored: undo it, "
                 "and rewind again"));
}

void checkpoint_operands(const struct call *call, struct strv *operands) {
    bool skip = pairs_get(&call->arguments, "resume") != NULL;
    PAIRS_EACH (name, value, &call->arguments) {
        if (streq(name, "arg") && !skip)
            strv_split(operands, value, " \t\n");
        skip &= !streq(name, "arg");
    }
}

static void send_receipt(struct call *call, const struct digest *since, const struct digest *now) {
    AUTO_CHANGES struct changes changes = { 0 };
    size_t count = 0;
    changes_find(&changes, since, now);
    for (size_t i = 0; i < changes.len; i++) {
        if (!change_is_edit(&changes.change[i]) || ++count > RECEIPT_PATHS)
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", call->cell->workspace, changes.change[i].path);
        chan_send(call->chan, JOB_FACT, TEXT("edited"), TEXT(path));
    }
    AUTO_FREE char *rest = xasprintf("%zu", count - MIN(count, RECEIPT_PATHS));
    if (count > RECEIPT_PATHS)
        chan_send(call->chan, JOB_FACT, TEXT("unlisted"), TEXT(rest));
}

void checkpoint_run(struct call *call) {
    struct digest since, now;
    bool compares = digest_parse(pairs_text(&call->arguments, "since"), &since);
    store_open(checkpoint_session(call));
    report_torn_rewind(call);
    scan_workspace(call, compares ? &since : NULL, &now);
    if (compares)
        send_receipt(call, &since, &now);
    digest_print(&now, call->hash);
    /* Pruning is done while the model thinks, and no call waits for it. */
    call_report(call, 0);
    if (!compares)
        prune_store(call);
    store_close();
}
